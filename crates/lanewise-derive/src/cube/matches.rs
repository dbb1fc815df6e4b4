//! Patterns and struct literals that CubeCL lacks or misreads.

use super::{bare, for_each_expression, has_effects};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Block, Expr, ExprAssign, ExprMatch, ExprStruct, Ident, Pat, RangeLimits, parse_quote};

/// Writes ranges and guards in a `match`, `..base` in a struct, and `(a, b) = ..` in simpler terms.
pub fn spell_out(body: &mut Block) {
    for_each_expression(body, |expression| {
        let simpler = match &*expression {
            Expr::Match(choice) => as_conditions(choice),
            Expr::Struct(literal) => as_assignments(literal),
            Expr::Assign(assignment) => one_by_one(assignment),
            _ => None,
        };
        simpler.into_iter().for_each(|simpler| *expression = simpler);
    });
}

/// CubeCL's `match` on a number takes only literals and constants, and must end in `_`.
fn as_conditions(choice: &ExprMatch) -> Option<Expr> {
    fn is_plain(pattern: &Pat) -> bool {
        match pattern {
            Pat::Or(own) => own.cases.iter().all(is_plain),
            Pat::Lit(own) => !matches!(own.lit, syn::Lit::Bool(_)),
            Pat::Ident(own) => own.ident.to_string().starts_with(char::is_uppercase),
            _ => !matches!(pattern, Pat::Range(_) | Pat::Guard(_)),
        }
    }

    if choice.arms.iter().all(|arm| is_plain(&arm.pat)) {
        return None;
    }
    let mut chain = None;
    for arm in choice.arms.iter().rev() {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(own) => (&*own.pat, Some(&own.guard)),
            pattern => (pattern, None),
        };
        let name = match pattern {
            Pat::Ident(own) if !is_plain(pattern) && own.subpat.is_none() => {
                Some(quote!(let #own = lanewise_subject;))
            }
            _ => None,
        };
        let test = if name.is_some() { parse_quote!(true) } else { test_of(pattern)? };
        let (guard, body) = (guard.into_iter(), &arm.body);
        // Rust has checked that the arms cover everything, so the last needs no test.
        chain = Some(match chain {
            None => quote!({ #name #body }),
            Some(rest) => quote!(if (#test) #(&& ({ #name #guard }))* { #name #body } else #rest),
        });
    }
    let subject = &choice.expr;
    Some(parse_quote!({ let lanewise_subject = #subject; #chain }))
}

fn test_of(pattern: &Pat) -> Option<Expr> {
    Some(match pattern {
        Pat::Wild(_) => parse_quote!(true),
        Pat::Lit(_) | Pat::Ident(_) | Pat::Path(_) => parse_quote!(lanewise_subject == #pattern),
        Pat::Or(own) => {
            let tests = own.cases.iter().map(test_of).collect::<Option<Vec<_>>>()?;
            parse_quote!(#((#tests))||*)
        }
        Pat::Range(own) => {
            let below =
                if let RangeLimits::Closed(_) = own.limits { quote!(<=) } else { quote!(<) };
            let low = own.start.iter().map(|start| quote!(lanewise_subject >= #start));
            let tests = low.chain(own.end.iter().map(|end| quote!(lanewise_subject #below #end)));
            parse_quote!(#(#tests)&&*)
        }
        _ => return None,
    })
}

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
                let (members, parts) = (fields.iter().map(|field| &field.member), fields.iter().map(|field| each(&field.expr)));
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

/// CubeCL evaluates the subject of a `match` or an `if let` on an enum once for each arm. So a
/// subject that does anything is first given a name.
pub fn mend(body: &mut Block) {
    for_each_expression(body, |expression| {
        let subject = match expression {
            // With nothing but constants in its arms, CubeCL may take the whole for a constant.
            Expr::Match(choice) if !choice.arms.iter().all(|arm| is_constant(&arm.body)) => {
                &mut *choice.expr
            }
            Expr::If(choice) => match &mut *choice.cond {
                Expr::Let(binding) => &mut *binding.expr,
                _ => return,
            },
            _ => return,
        };
        if has_effects(subject) {
            let subject = std::mem::replace(subject, parse_quote!(lanewise_subject));
            *expression = parse_quote!({
                let lanewise_subject = #subject;
                #expression
            });
        }
    });
}

fn is_constant(expression: &Expr) -> bool {
    matches!(bare(expression), Expr::Lit(_) | Expr::Path(_) | Expr::Field(_) | Expr::Macro(_))
}
