//! The `cube` attribute: it mends a function's syntax tree, and hands it to CubeCL's attribute.
//!
//! Each change leaves the function's meaning on the host as it was, and makes CubeCL's reading of
//! it agree. The library's `compile::support` has the functions and macros that the changes call.

mod arithmetic;
mod copies;
mod loops;
mod matches;
mod places;
mod unchecked;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ImplItem, Item, Safety, Signature, TraitItem, parse_quote};

pub fn mend(options: TokenStream, mut item: Item) -> syn::Result<TokenStream> {
    match &mut item {
        Item::Fn(function) => mend_body(&mut function.attrs, &function.sig, &mut function.block)?,
        Item::Impl(block) => {
            for item in &mut block.items {
                if let ImplItem::Fn(method) = item {
                    mend_body(&mut method.attrs, &method.sig, &mut method.block)?;
                }
            }
        }
        Item::Trait(declaration) => {
            for item in &mut declaration.items {
                if let TraitItem::Fn(method) = item
                    && let Some(body) = &mut method.default
                {
                    mend_body(&mut method.attrs, &method.sig, body)?;
                }
            }
        }
        _ => {}
    }
    Ok(quote! {
        #[::lanewise::cubecl::cube(#options)]
        #item
    })
}

fn mend_body(
    attributes: &mut Vec<Attribute>,
    signature: &Signature,
    body: &mut Block,
) -> syn::Result<()> {
    if !matches!(signature.safety, Safety::Unsafe(_)) && unchecked::check(body)? {
        attributes.push(parse_quote!(#[allow(unused_unsafe)]));
    }
    places::mark(body);
    arithmetic::mend(body);
    matches::mend(body);
    loops::mend(body)?;
    copies::mend(signature, body);
    let preamble: Block = parse_quote!({
        #[allow(unused_imports)]
        use ::lanewise::__support::methods::*;
        let _frame = ::lanewise::__frame!();
    });
    body.stmts.splice(..0, preamble.stmts);
    Ok(())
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
