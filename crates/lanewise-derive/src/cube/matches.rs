//! CubeCL evaluates the subject of a `match` or an `if let` on an enum once for each arm. So a
//! subject that does anything is first given a name.

use super::{bare, for_each_expression, has_effects};
use syn::{Block, Expr, parse_quote};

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
