//! The patterns that CubeCL lacks, and the subjects that it misreads.

use super::constness::Variables;
use super::{bare, for_each_expression, has_effects, is_comptime};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Arm, Block, Expr, ExprMatch, Ident, Pat, RangeLimits, Signature, parse_quote};

/// Writes a `match` with ranges, guards, tuples or bindings as a chain of `if`.
pub fn spell_out(signature: &Signature, body: &mut Block) {
    let variables = Variables::of(signature).with_locals(body);
    for_each_expression(body, |expression| {
        let Expr::Match(choice) = expression else { return };
        if !variables.is_constant(&choice.expr) {
            drop_panics(choice);
            end_in_default(choice);
            as_conditions(choice)
                .or_else(|| pruned(choice))
                .into_iter()
                .for_each(|own| *expression = own);
        }
    });
}

/// CubeCL would panic while it translates. Where Rust would panic, any value will do.
fn drop_panics(choice: &mut ExprMatch) {
    let panics = |body: &Expr| matches!(bare(body), Expr::Macro(own) if ["unreachable", "panic"].iter().any(|name| own.mac.path.is_ident(name)));
    if let [.., before, last] = &mut choice.arms[..]
        && panics(&last.body)
        && matches!(before.pat, Pat::Lit(_) | Pat::Path(_) | Pat::Range(_) | Pat::Or(_))
    {
        before.pat = parse_quote!(_);
        choice.arms.pop();
    }
}

/// With no default arm, CubeCL writes a `return`, after which a browser takes no barrier.
fn end_in_default(choice: &mut ExprMatch) {
    if let [_, .., last] = &mut choice.arms[..]
        && matches!(last.pat, Pat::Path(_))
    {
        last.pat = parse_quote!(_);
    }
}

/// CubeCL translates every arm, even where the subject is a constant, as a variant's index is. So each
/// arm first asks whether it can be taken.
fn pruned(choice: &ExprMatch) -> Option<Expr> {
    let is_number = |pattern: &Pat| match pattern {
        Pat::Ident(own) => !own.ident.to_string().contains(char::is_lowercase),
        other => matches!(other, Pat::Lit(_)),
    };
    choice.arms.iter().any(|arm| is_number(&arm.pat)).then_some(())?;
    let mut choice = choice.clone();
    for Arm { pat, body, .. } in choice.arms.iter_mut().filter(|arm| is_number(&arm.pat)) {
        **body = parse_quote!({
            if ::lanewise::__may_be!(lanewise_number, #pat) { #body } else { ::lanewise::__never!() }
        });
    }
    let subject = std::mem::replace(&mut *choice.expr, parse_quote!(lanewise_number));
    Some(parse_quote!(({ let lanewise_number = #subject; #choice })))
}

fn is_capitalised(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// Whether CubeCL takes the pattern: it has literals and constants, and single variants.
fn is_plain(pattern: &Pat) -> bool {
    match pattern {
        Pat::Or(own) => own.cases.iter().all(|case| matches!(case, Pat::Lit(_)) && is_plain(case)),
        Pat::Lit(own) => !matches!(own.lit, syn::Lit::Bool(_)),
        Pat::Ident(own) => is_capitalised(&own.ident),
        _ => !matches!(pattern, Pat::Range(_) | Pat::Guard(_) | Pat::Tuple(_)),
    }
}

fn as_conditions(choice: &ExprMatch) -> Option<Expr> {
    if choice.arms.iter().all(|arm| is_plain(&arm.pat)) {
        return None;
    }
    let mut chain = None;
    for arm in choice.arms.iter().rev() {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(own) => (&*own.pat, Some(&own.guard)),
            pattern => (pattern, None),
        };
        let mut names = TokenStream::new();
        let test = test_of(pattern, &quote!(lanewise_subject), &mut names)?;
        let (guard, body) = (guard.into_iter(), &arm.body);
        // Rust has checked that the arms cover everything, so the last needs no test.
        chain = Some(match chain {
            None => quote!({ #names #body }),
            Some(rest) => quote!(if (#test) #(&& ({ #names #guard }))* { #names #body } else #rest),
        });
    }
    let subject = &choice.expr;
    Some(parse_quote!(({ let lanewise_subject = #subject; #chain })))
}

/// Whether the subject fits the pattern. `names` gets a `let` for each name that the pattern binds.
fn test_of(pattern: &Pat, subject: &TokenStream, names: &mut TokenStream) -> Option<Expr> {
    Some(match pattern {
        Pat::Wild(_) => parse_quote!(true),
        Pat::Paren(own) => test_of(&own.pat, subject, names)?,
        Pat::Ident(own) if !is_capitalised(&own.ident) => {
            let (mutability, name) = (own.mutability, &own.ident);
            names.extend(quote!(let #mutability #name = #subject;));
            own.subpat
                .as_ref()
                .map_or(Some(parse_quote!(true)), |inner| test_of(&inner.1, subject, names))?
        }
        Pat::Lit(_) | Pat::Ident(_) | Pat::Path(_) => parse_quote!(#subject == #pattern),
        Pat::Or(own) => {
            // Each case would bind its names to other parts.
            let mut bound = TokenStream::new();
            let tests = own
                .cases
                .iter()
                .map(|case| test_of(case, subject, &mut bound))
                .collect::<Option<Vec<_>>>()?;
            bound.is_empty().then(|| parse_quote!(#((#tests))||*))?
        }
        Pat::Tuple(own) if !own.elems.is_empty() => {
            let test = |(field, part)| {
                let field = syn::Index::from(field);
                test_of(part, &quote!(#subject.#field), names)
            };
            let tests = own.elems.iter().enumerate().map(test).collect::<Option<Vec<_>>>()?;
            parse_quote!(#((#tests))&&*)
        }
        Pat::Range(own) => {
            let below =
                if let RangeLimits::Closed(_) = own.limits { quote!(<=) } else { quote!(<) };
            let low = own.start.iter().map(|start| quote!(#subject >= #start));
            let tests = low.chain(own.end.iter().map(|end| quote!(#subject #below #end)));
            parse_quote!(#(#tests)&&*)
        }
        _ => return None,
    })
}

/// CubeCL evaluates the subject of a `match` or an `if let` on an enum once for each arm. So a
/// subject that does anything is first given a name.
pub fn mend(body: &mut Block) {
    for_each_expression(body, |expression| {
        let subject = match expression {
            Expr::Match(choice) if !is_comptime(&choice.attrs) => &mut *choice.expr,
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
