//! Arithmetic that CubeCL gets wrong before it has any IR for a pass to mend.

use super::{assigned, bare, for_each_expression, is_number};
use quote::ToTokens;
use syn::{BinOp, Block, Expr, ExprUnary, Ident, UnOp, parse_quote};

pub fn mend(body: &mut Block) {
    for_each_expression(body, |expression| match expression {
        // CubeCL drops the inner cast of `a as i32 as f32`, unless it is in parentheses.
        Expr::Cast(cast) if matches!(*cast.expr, Expr::Cast(_) | Expr::Group(_)) => {
            let inner = &cast.expr;
            *cast.expr = parse_quote!((#inner));
        }
        // CubeCL's form adds the divisor first, which overflows.
        Expr::MethodCall(call) if call.method == "div_ceil" && call.args.len() == 1 => {
            call.method = Ident::new("lanewise_div_ceil", call.method.span());
        }
        Expr::Call(_) => spell_out_conversion(expression),
        _ => spell_out_update(expression),
    });
}

/// Between numbers, `u32::from(x)` is `x as u32`.
fn spell_out_conversion(expression: &mut Expr) {
    if let Expr::Call(call) = &*expression
        && let Expr::Path(function) = &*call.func
        && let [kind, name] = Vec::from_iter(&function.path.segments)[..]
        && let [number] = Vec::from_iter(&call.args)[..]
        && is_number(&kind.ident)
        && name.ident == "from"
    {
        *expression = parse_quote!(((#number) as #kind));
    }
}

/// CubeCL's form of `*total += item` moves the reference, which then cannot be used again.
fn spell_out_update(expression: &mut Expr) {
    let (Expr::Binary(update), Some(place)) = (&*expression, assigned(expression)) else { return };
    if let Expr::Unary(ExprUnary { op: UnOp::Deref(_), expr, .. }) = bare(place)
        && matches!(**expr, Expr::Path(_))
    {
        let symbol = update.op.to_token_stream().to_string().replace('=', "");
        let (operator, operand) = (syn::parse_str::<BinOp>(&symbol).ok(), &update.right);
        *expression = parse_quote!({
            let lanewise_operand = #operand;
            #place = #place #operator lanewise_operand;
        });
    }
}
