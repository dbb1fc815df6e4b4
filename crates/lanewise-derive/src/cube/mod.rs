//! The `cube` attribute: it mends a function's syntax tree, and hands it to CubeCL's attribute.
//!
//! The changes make CubeCL's reading of the function agree with Rust's. Only the device gets them:
//! the host gets the function as it was written. The library's `compile::support` has the functions
//! and macros that the changes call.

mod arithmetic;
pub mod arrays;
mod constants;
mod constness;
mod copies;
pub mod host;
mod jumps;
mod loops;
mod macros;
mod matches;
mod operators;
mod order;
mod places;
mod sugar;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ImplItem, Item, Safety, Signature, TraitItem, parse_quote};

pub fn mend(options: TokenStream, mut item: Item) -> syn::Result<TokenStream> {
    let mut on_host = TokenStream::new();
    match &mut item {
        Item::Fn(own) => {
            let original = host::function(&own.vis, &own.sig, &own.block);
            mend_function(&mut own.attrs, original, &mut own.sig, &mut own.block)?;
        }
        Item::Impl(block) => {
            let is_operator = operators::is_operator(block);
            if is_operator {
                on_host = host::implementation(block.clone());
                operators::move_to_device(block)?;
            }
            for item in &mut block.items {
                let ImplItem::Fn(own) = item else { continue };
                let original = match is_operator {
                    true => host::nothing(&own.sig),
                    false => host::function(&own.vis, &own.sig, &own.block),
                };
                sugar::name_self(&mut own.block, &block.self_ty, block.trait_.is_some());
                mend_function(&mut own.attrs, original, &mut own.sig, &mut own.block)?;
            }
        }
        Item::Trait(declaration) => {
            for item in &mut declaration.items {
                if let TraitItem::Fn(own) = item
                    && let Some(body) = &mut own.default
                {
                    let original = host::function(&syn::Visibility::Inherited, &own.sig, body);
                    mend_function(&mut own.attrs, original, &mut own.sig, body)?;
                }
            }
        }
        Item::Struct(own) => {
            let advice = "mark a struct with `#[item]`, or derive `CubeType` for it";
            return Err(syn::Error::new_spanned(&own.ident, advice));
        }
        _ => {}
    }
    Ok(quote! {
        #on_host
        #[::lanewise::cubecl::cube(#options)]
        #item
    })
}

fn mend_function(
    attributes: &mut Vec<Attribute>,
    original: Attribute,
    signature: &mut Signature,
    body: &mut Block,
) -> syn::Result<()> {
    if !matches!(signature.safety, Safety::Unsafe(_)) && macros::check_unsafe(body)? {
        attributes.push(parse_quote!(#[allow(unused_unsafe)]));
    }
    // Clippy would ask for iterators, which a kernel does not have.
    attributes
        .push(parse_quote!(#[allow(clippy::needless_range_loop, clippy::explicit_counter_loop)]));
    attributes.push(original);
    macros::refuse_host_only(body)?;
    places::mark(body);
    sugar::spell_out(body);
    matches::spell_out(signature, body);
    jumps::lower(signature, body)?;
    order::mend(signature, body);
    arithmetic::mend(body);
    matches::mend(body);
    loops::mend(body);
    copies::mend(signature, body);
    constants::lift(signature, body);
    arrays::map_signature(signature);
    let preamble: Block = parse_quote!({
        #[allow(unused_imports)]
        use ::lanewise::__support::methods::*;
        let _frame = ::lanewise::__frame!();
    });
    body.stmts.splice(..0, preamble.stmts);
    Ok(())
}

fn is_comptime(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident("comptime"))
}

/// The expression that gives a block its value.
fn tail(block: &mut Block) -> Option<&mut Expr> {
    match block.stmts.last_mut() {
        Some(syn::Stmt::Expr(value, None)) => Some(value),
        _ => None,
    }
}

/// The names of the number types.
fn is_number(name: &syn::Ident) -> bool {
    let widths = name.to_string();
    let width = widths.strip_prefix(['u', 'i', 'f']).unwrap_or_default();
    ["8", "16", "32", "64", "size"].contains(&width)
}

/// Gives `change` each expression that CubeCL translates, after those within it.
fn for_each_expression(body: &mut Block, change: impl FnMut(&mut Expr)) {
    struct Walk<F>(F);

    impl<F: FnMut(&mut Expr)> VisitMut for Walk<F> {
        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            visit_mut::visit_expr_mut(self, expression);
            self.0(expression);
        }

        skip_host_code!();
    }

    Walk(change).visit_block_mut(body);
}

/// Whether `test` holds for the expression or for one within it.
fn contains(expression: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    for_each_expression(&mut parse_quote!({ (#expression) }), |inner| found |= test(inner));
    found
}

/// Whether evaluating the expression could change a variable.
fn has_effects(expression: &Expr) -> bool {
    contains(expression, |inner| {
        matches!(inner, Expr::Call(_) | Expr::MethodCall(_)) || assigned(inner).is_some()
    })
}

/// The place that the expression assigns to.
fn assigned(expression: &Expr) -> Option<&Expr> {
    use syn::BinOp::*;
    match expression {
        Expr::Assign(assignment) => Some(&assignment.left),
        Expr::Binary(binary) => match binary.op {
            AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_)
            | BitXorAssign(_) | BitAndAssign(_) | BitOrAssign(_) | ShlAssign(_) | ShrAssign(_) => {
                Some(&binary.left)
            }
            _ => None,
        },
        _ => None,
    }
}

/// The expression within its parentheses, and within the unseen ones that `macro_rules!` adds.
fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(outer) => bare(&outer.expr),
        Expr::Group(outer) => bare(&outer.expr),
        _ => expression,
    }
}

/// The methods of a visitor that keep it out of what rustc alone evaluates.
macro_rules! skip_host_code {
    () => {
        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
        fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
        fn visit_type_mut(&mut self, _: &mut syn::Type) {}
        fn visit_path_mut(&mut self, _: &mut syn::Path) {}
        fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
        fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}
        fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
    };
}
use skip_host_code;
