//! Where constants meet the device's values.
//!
//! CubeCL leaves a constant expression to rustc, and converts the result only if it is a number whose
//! type is already known. So `-0.5 * x`, `let mut best = f32::MAX` and `Vec3::Y.dot(v)` would not build.
//! Each such constant is lifted: made a value of the device, whose type rustc can still infer.
//!
//! This pass also builds array literals, and sends operators through the library's traits, since
//! CubeCL's take only two operands of one type.

use super::constness::{Variables, bindings};
use super::{arrays, assigned, bare, skip_host_code, tail};
use proc_macro2::Span;
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    BinOp, Block, Expr, ExprBinary, Local, Pat, ReturnType, Signature, Type, parse_quote,
    parse_quote_spanned,
};

pub fn lift(signature: &Signature, body: &mut Block) {
    let is_wanted =
        matches!(&signature.output, ReturnType::Type(_, kind) if !matches!(**kind, Type::Macro(_)));
    let is_intrinsic = matches!(tail(body), Some(Expr::Macro(_)));
    Lifter(Variables::of(signature)).block(body, is_wanted && !is_intrinsic);
}

/// The expression as a value of the device, whether it is a constant or not.
pub fn lifted(value: &Expr) -> Expr {
    // In a block it is no constant to CubeCL, which would leave the whole call to rustc.
    parse_quote_spanned!(at(value)=> ({ #value }).lanewise_place().lanewise_lift())
}

/// CubeCL gives its own variables the span of the code around them, which hides them if that code is
/// an argument of a `macro_rules!`. This span is at the code, and sees them.
fn at(code: &impl Spanned) -> Span {
    Span::call_site().located_at(code.span())
}

fn ungrouped(expression: &mut Expr) -> &mut Expr {
    while let Expr::Group(outer) = expression {
        *expression = (*outer.expr).clone();
    }
    expression
}

struct Lifter(Variables);

impl Lifter {
    fn scoped(&mut self, pattern: Option<(&Pat, bool)>, visit: impl FnOnce(&mut Self)) {
        let outer = self.0.0.len();
        pattern.into_iter().for_each(|(pattern, is_constant)| self.0.bind(pattern, is_constant));
        visit(self);
        self.0.0.truncate(outer);
    }

    fn block(&mut self, block: &mut Block, is_wanted: bool) {
        self.scoped(None, |this| {
            let leading = block.stmts.len() - usize::from(tail(block).is_some());
            block.stmts[..leading].iter_mut().for_each(|statement| this.visit_stmt_mut(statement));
            tail(block).into_iter().for_each(|value| this.expression(value, is_wanted));
        });
    }

    /// Whether it gives a constant, by whichever branch.
    fn ends_in_constants(&self, expression: &mut Expr) -> bool {
        let of_block =
            |block: &mut Block| tail(block).is_none_or(|end| self.ends_in_constants(end));
        match expression {
            Expr::Block(own) => of_block(&mut own.block),
            Expr::If(own) => {
                let otherwise = own.else_branch.as_mut().map(|branch| &mut *branch.1);
                self.0.is_constant(&own.cond)
                    && of_block(&mut own.then_branch)
                    && otherwise.is_none_or(|branch| self.ends_in_constants(branch))
            }
            Expr::Match(own) => {
                !self.0.is_switch(own)
                    && own.arms.iter_mut().all(|arm| self.ends_in_constants(&mut arm.body))
            }
            _ => self.0.is_constant(expression),
        }
    }

    /// `is_wanted` says that the place where the expression stands needs a value of the device.
    fn expression(&mut self, expression: &mut Expr, is_wanted: bool) {
        let is_constant = self.0.is_constant(expression);
        if is_constant && !is_wanted {
            return;
        }
        match expression {
            Expr::Paren(own) => self.expression(&mut own.expr, is_wanted),
            Expr::Group(own) => self.expression(&mut own.expr, is_wanted),
            Expr::Block(own) => self.block(&mut own.block, is_wanted),
            Expr::Tuple(own) => own.elems.iter_mut().for_each(|part| self.expression(part, true)),
            Expr::Array(own) if !own.elems.is_empty() => {
                own.elems.iter_mut().for_each(|part| self.expression(part, true));
                let (first, rest, len) =
                    (lifted(&own.elems[0]), own.elems.iter().skip(1), own.elems.len());
                *expression = parse_quote! {
                    #first.lanewise_place().lanewise_first() #(.lanewise_then(#rest))* .lanewise_array::<#len>()
                };
            }
            Expr::Repeat(own) => {
                self.expression(&mut own.expr, true);
                let (item, len) = (lifted(&own.expr), &own.len);
                *expression = parse_quote!(#item.lanewise_place().lanewise_repeat::<{ #len }>());
            }
            _ if is_constant => *expression = lifted(expression),
            Expr::If(_) | Expr::Match(_) => {
                let is_wanted = is_wanted || !self.ends_in_constants(expression);
                self.branches(expression, is_wanted);
            }
            Expr::Binary(_) => {
                let is_assignment = assigned(expression).is_some();
                let Expr::Binary(own) = expression else { return };
                self.operands(own, is_assignment);
            }
            Expr::Assign(own) => {
                self.expression(&mut own.left, false);
                self.expression(&mut own.right, true);
            }
            Expr::Index(own) => {
                self.expression(&mut own.expr, true);
                let is_wanted = !matches!(bare(&own.index), Expr::Lit(_));
                self.expression(&mut own.index, is_wanted);
            }
            Expr::MethodCall(own) => {
                let is_lifted =
                    own.method == "lanewise_place" && matches!(bare(&own.receiver), Expr::Block(_));
                self.expression(
                    &mut own.receiver,
                    is_lifted || own.method != "runtime" && !own.args.is_empty(),
                );
                own.args.iter_mut().for_each(|argument| self.expression(argument, false));
            }
            Expr::Call(own) => {
                if let Expr::Path(function) = ungrouped(&mut own.func)
                    && function.path.segments[0].ident != "$crate"
                {
                    let first = &mut function.path.segments[0].ident;
                    first.set_span(at(first));
                }
                own.args.iter_mut().for_each(|argument| self.expression(argument, false));
            }
            Expr::ForLoop(own) => {
                self.expression(&mut own.expr, false);
                let is_unrolled = |attribute: &syn::Attribute| matches!(&attribute.meta, syn::Meta::Path(name) if name.is_ident("unroll"));
                let is_constant =
                    own.attrs.iter().any(is_unrolled) || self.0.is_constant(&own.expr);
                self.scoped(Some((&own.pat, is_constant)), |this| this.block(&mut own.body, false));
            }
            Expr::Closure(own) => self.scoped(None, |this| {
                own.inputs.iter().for_each(|input| this.0.bind(input, false));
                this.expression(&mut own.body, false);
            }),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn branches(&mut self, choice: &mut Expr, is_wanted: bool) {
        match choice {
            Expr::If(own) => {
                let is_constant = self.0.is_constant(&own.cond);
                self.expression(&mut own.cond, false);
                let pattern =
                    if let Expr::Let(test) = bare(&own.cond) { Some(&*test.pat) } else { None };
                let pattern = pattern.map(|pattern| (pattern, is_constant));
                self.scoped(pattern, |this| this.block(&mut own.then_branch, is_wanted));
                own.else_branch
                    .iter_mut()
                    .for_each(|branch| self.expression(&mut branch.1, is_wanted));
            }
            Expr::Match(own) => {
                let is_constant = self.0.is_constant(&own.expr);
                self.expression(&mut own.expr, false);
                for arm in &mut own.arms {
                    self.scoped(Some((&arm.pat, is_constant)), |this| {
                        this.expression(&mut arm.body, is_wanted)
                    });
                }
            }
            _ => {}
        }
    }

    fn operands(&mut self, binary: &mut ExprBinary, is_assignment: bool) {
        use BinOp::*;
        // CubeCL converts a bare literal itself, and need not branch for a `&&` of such comparisons.
        let [left, right] =
            [&binary.left, &binary.right].map(|side| !matches!(bare(side), Expr::Lit(_)));
        let is_arithmetic = matches!(
            binary.op,
            Add(_)
                | Sub(_)
                | Mul(_)
                | Div(_)
                | Rem(_)
                | BitAnd(_)
                | BitOr(_)
                | BitXor(_)
                | Shl(_)
                | Shr(_)
        );
        self.expression(&mut binary.left, is_arithmetic || left && !is_assignment);
        self.expression(&mut binary.right, right);
        if is_arithmetic {
            let left = &binary.left;
            *binary.left = parse_quote_spanned!(at(left)=> (#left).lanewise_place());
        }
    }
}

impl VisitMut for Lifter {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        self.expression(expression, false);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.block(block, false);
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let mut is_constant = false;
        if let Some(initial) = &mut local.init {
            let is_mutable =
                bindings(&local.pat).iter().any(|binding| binding.mutability.is_some());
            // `let mut n = comptime!(0)` is CubeCL's way to declare a variable of the translation.
            let is_wanted = is_mutable && !matches!(*initial.expr, Expr::Macro(_));
            self.expression(&mut initial.expr, is_wanted);
            is_constant = self.0.is_constant(&initial.expr);
            if is_wanted {
                let value = &initial.expr;
                *initial.expr = parse_quote_spanned!(at(value)=> { #value });
            }
        }
        if let (Pat::Type(typed), false) = (&mut local.pat, is_constant) {
            arrays::map_type(&mut typed.ty);
            // CubeCL takes a pattern apart only if it has no type.
            if !matches!(*typed.pat, Pat::Ident(_) | Pat::Wild(_))
                && let Some(initial) = &mut local.init
            {
                let (kind, value) = (&typed.ty, &initial.expr);
                let named = quote!(let lanewise_typed: #kind = #value;);
                *initial.expr = parse_quote!({ #named lanewise_typed });
                local.pat = (*typed.pat).clone();
            }
        }
        self.0.bind(&local.pat, is_constant);
    }

    skip_host_code!();
}
