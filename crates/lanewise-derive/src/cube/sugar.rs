//! Shorthands that CubeCL lacks, written out in terms that it has.

use super::{bare, for_each_expression, has_effects, skip_host_code};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::ParseStream;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, ExprAssign, ExprCall, ExprForLoop, ExprMethodCall, ExprStruct, Ident, Macro, Pat,
    Path, PathArguments, RangeLimits, Stmt, Token, Type, parse_quote,
};

pub fn spell_out(body: &mut Block) {
    Macros.visit_block_mut(body);
    for_each_expression(body, |expression| {
        let simpler = match &*expression {
            Expr::Struct(literal) => as_assignments(literal),
            Expr::Assign(assignment) => one_by_one(assignment),
            Expr::Call(call) => swap(call),
            Expr::MethodCall(call) => range_test(call),
            Expr::ForLoop(own) => forwards(own),
            _ => None,
        };
        simpler.into_iter().for_each(|simpler| *expression = simpler);
    });
}

/// Names the type in place of `Self`, which in CubeCL's methods is the twin. A trait's items can be
/// reached only through `Self`, so with `is_of_trait` those paths stay.
pub fn name_self(body: &mut Block, own: &Type, is_of_trait: bool) {
    struct Namer(Path, bool);

    impl VisitMut for Namer {
        fn visit_path_mut(&mut self, path: &mut Path) {
            if path.segments[0].ident == "Self" && (path.segments.len() == 1 || !self.1) {
                path.segments =
                    self.0.segments.iter().chain(path.segments.iter().skip(1)).cloned().collect();
                path.leading_colon = self.0.leading_colon;
            }
        }

        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    }

    if let Some(path) = with_turbofish(own) {
        Namer(path, is_of_trait).visit_block_mut(body);
    }
}

/// A type's path as an expression spells it.
pub fn with_turbofish(kind: &Type) -> Option<Path> {
    let mut path = match kind {
        Type::Group(outer) => return with_turbofish(&outer.elem),
        Type::Path(own) if own.qself.is_none() => own.path.clone(),
        _ => return None,
    };
    if let PathArguments::AngleBracketed(arguments) = &mut path.segments.last_mut()?.arguments {
        arguments.colon2_token.get_or_insert_default();
    }
    Some(path)
}

/// Writes out `matches!`, and drops the assertions that a release build would.
struct Macros;

impl VisitMut for Macros {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let is_for_debugging = |call: &Macro| {
            call.path.get_ident().is_some_and(|name| name.to_string().starts_with("debug_assert"))
        };
        block.stmts.retain(
            |statement| !matches!(statement, Stmt::Macro(own) if is_for_debugging(&own.mac)),
        );
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let as_match = |input: ParseStream| -> syn::Result<Expr> {
            let (subject, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let guard = input
                .parse::<Option<Token![if]>>()?
                .map(|_| input.parse::<Expr>())
                .transpose()?
                .into_iter();
            input.parse::<Option<Token![,]>>()?;
            Ok(parse_quote!((match #subject { #pattern #(if #guard)* => true, _ => false })))
        };
        if let Expr::Macro(own) = expression
            && own.mac.path.is_ident("matches")
            && let Ok(choice) = own.mac.parse_body_with(as_match)
        {
            *expression = choice;
        }
        visit_mut::visit_expr_mut(self, expression);
    }

    skip_host_code!();
}

/// `mem::swap(&mut a, &mut b)`.
fn swap(call: &ExprCall) -> Option<Expr> {
    let Expr::Path(function) = &*call.func else { return None };
    let names = Vec::from_iter(function.path.segments.iter().map(|part| part.ident.to_string()));
    let place = |borrow: &Expr| -> Expr {
        if let Expr::Reference(own) = borrow { (*own.expr).clone() } else { parse_quote!(*#borrow) }
    };
    let [one, other] = &Vec::from_iter(call.args.iter().map(place))[..] else { return None };
    if !names.ends_with(&["mem".into(), "swap".into()]) || has_effects(one) || has_effects(other) {
        return None;
    }
    one_by_one(&parse_quote!((#one, #other) = (#other, #one)))
}

/// A range's start and end, and whether it holds its end.
fn ends(range: &Expr) -> Option<(&Expr, &Expr, bool)> {
    let Expr::Range(range) = bare(range) else { return None };
    Some((
        range.start.as_ref()?,
        range.end.as_ref()?,
        matches!(range.limits, RangeLimits::Closed(_)),
    ))
}

/// `(a..b).contains(&x)`.
fn range_test(call: &ExprMethodCall) -> Option<Expr> {
    let (start, end, is_closed) = ends(&call.receiver).filter(|_| call.method == "contains")?;
    let Expr::Reference(item) = call.args.first()? else { return None };
    let (item, below) = (&item.expr, if is_closed { quote!(<=) } else { quote!(<) });
    Some(parse_quote!(({
        let lanewise_start = #start;
        let lanewise_end = #end;
        let lanewise_item = #item;
        lanewise_item >= lanewise_start && lanewise_item #below lanewise_end
    })))
}

/// `for i in (a..b).rev()`, as a loop that counts up.
fn forwards(own: &ExprForLoop) -> Option<Expr> {
    let Expr::MethodCall(call) = bare(&own.expr) else { return None };
    let (start, end, is_closed) = ends(&call.receiver).filter(|_| call.method == "rev")?;
    let (range, last) = match is_closed {
        true => (quote!(..=), quote!(lanewise_end)),
        false => (quote!(..), quote!(lanewise_end - 1)),
    };
    let ExprForLoop { attrs, label, pat, body, .. } = own;
    Some(parse_quote!({
        let lanewise_start = #start;
        let lanewise_end = #end;
        #(#attrs)*
        #label for lanewise_index in lanewise_start #range lanewise_end {
            let #pat = #last - (lanewise_index - lanewise_start);
            #body;
        }
    }))
}

/// `Name { field, ..base }`.
fn as_assignments(literal: &ExprStruct) -> Option<Expr> {
    let base = literal.rest.as_ref()?;
    let names = Vec::from_iter(
        (0..literal.fields.len()).map(|field| format_ident!("lanewise_field_{field}")),
    );
    let (members, values): (Vec<_>, Vec<_>) =
        literal.fields.iter().map(|field| (&field.member, &field.expr)).unzip();
    Some(parse_quote!({
        #(let #names = #values;)*
        let mut lanewise_base = #base;
        #(lanewise_base.#members = #names;)*
        lanewise_base
    }))
}

/// The parts on the left of such an assignment look like a literal's, but are places.
fn one_by_one(assignment: &ExprAssign) -> Option<Expr> {
    fn pattern(left: &Expr, places: &mut Vec<(Expr, Ident)>) -> TokenStream {
        let mut each = |part| pattern(part, places);
        match bare(left) {
            Expr::Tuple(own) => {
                let parts = own.elems.iter().map(each);
                quote!((#(#parts,)*))
            }
            Expr::Array(own) => {
                let parts = own.elems.iter().map(each);
                quote!([#(#parts),*])
            }
            Expr::Struct(ExprStruct { path, fields, .. }) => {
                let (members, parts) = (
                    fields.iter().map(|field| &field.member),
                    fields.iter().map(|field| each(&field.expr)),
                );
                quote!(#path { #(#members: #parts,)* .. })
            }
            Expr::Infer(_) => quote!(_),
            place => {
                let name = format_ident!("lanewise_part_{}", places.len());
                places.push_mut((place.clone(), name)).1.to_token_stream()
            }
        }
    }

    if !matches!(bare(&assignment.left), Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_)) {
        return None;
    }
    let (mut places, value) = (Vec::new(), &assignment.right);
    let pattern = pattern(&assignment.left, &mut places);
    let (places, names): (Vec<_>, Vec<_>) = places.into_iter().unzip();
    Some(parse_quote!({
        let #pattern = #value;
        #(#places = #names;)*
    }))
}
