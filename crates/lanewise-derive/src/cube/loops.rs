//! Loops and `break`.
//!
//! CubeCL's `break` clears a flag of the nearest loop that exists on the device, and ignores labels.
//! Its ranges step past their end before they test it, which can overflow.

use super::{bare, skip_host_code};
use proc_macro2::Span;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, ExprForLoop, Ident, Label, RangeLimits, Stmt, parse_quote};

pub fn mend(body: &mut Block) -> syn::Result<()> {
    let mut mender = Mender { loops: Vec::new(), outcome: Ok(()) };
    mender.visit_block_mut(body);
    mender.outcome
}

struct Mender {
    /// Those around the expression at hand, outermost first.
    loops: Vec<Loop>,
    outcome: syn::Result<()>,
}

struct Loop {
    label: Option<Label>,
    has_break: bool,
    /// Whether an inner loop sets this one's flag, to end it.
    has_flag: bool,
    /// The depths of the outer loops that a `break` in this one ends.
    ends: Vec<usize>,
}

fn flag(depth: usize) -> Ident {
    format_ident!("lanewise_leaves_{depth}", span = Span::call_site())
}

impl VisitMut for Mender {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Break(_) => self.mend_break(expression),
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.mend_loop(expression),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    skip_host_code!();
}

impl Mender {
    fn mend_break(&mut self, expression: &mut Expr) {
        let Expr::Break(exit) = &*expression else { return };
        let is_target = |outer: &Loop| match (&exit.label, &outer.label) {
            (None, _) => true,
            (Some(wanted), own) => own.as_ref().is_some_and(|own| own.name.ident == wanted.ident),
        };
        let (Some(depth), None) = (self.loops.iter().rposition(is_target), &exit.expr) else {
            let refusal =
                "in a kernel, `break` ends a loop and gives no value: assign to a variable";
            self.outcome = Err(Error::new_spanned(exit, refusal));
            return;
        };
        let (target, crossed) = self.loops[depth..].split_first_mut().expect("it was found");
        target.has_break = true;
        *expression = parse_quote!(::lanewise::__break!());
        if !crossed.is_empty() {
            let flag = flag(depth);
            target.has_flag = true;
            *expression = parse_quote!({ #flag = true; #expression; });
        }
        for inner in crossed.iter_mut().filter(|inner| !inner.ends.contains(&depth)) {
            inner.has_break = true;
            inner.ends.push(depth);
        }
    }

    fn mend_loop(&mut self, expression: &mut Expr) {
        let label = match expression {
            Expr::ForLoop(own) => own.label.take(),
            Expr::While(own) => own.label.take(),
            Expr::Loop(own) => own.label.take(),
            _ => return,
        };
        self.loops.push(Loop { label, has_break: false, has_flag: false, ends: Vec::new() });
        visit_mut::visit_expr_mut(self, expression);
        let Loop { has_break, has_flag, ends, .. } = self.loops.pop().expect("it was pushed");

        match expression {
            Expr::ForLoop(own) => {
                // An unrolled loop does not exist on the device, so `break` is given one that does.
                if !mend_range(own, has_break) && has_break {
                    *expression = parse_quote!(loop { #own ::lanewise::__break!(); });
                }
            }
            // CubeCL would evaluate the condition once more after a `break`.
            Expr::While(own) if has_break && !matches!(*own.cond, Expr::Let(_)) => {
                let (condition, body) = (&own.cond, &own.body.stmts);
                *expression = parse_quote!(loop {
                    if !(#condition) { ::lanewise::__break!(); }
                    #(#body)*
                });
            }
            _ => {}
        }
        if has_flag || !ends.is_empty() {
            let own = has_flag.then(|| flag(self.loops.len())).into_iter();
            let exits = ends.into_iter().map(flag);
            let statements: Vec<Stmt> = parse_quote! {
                #(let mut #own = false;)*
                #expression
                #(if #exits { ::lanewise::__break!(); })*
            };
            *expression = parse_quote!({ #(#statements)* });
        }
    }
}

/// Replaces the range by one that cannot overflow and is never unrolled, if it needs that.
fn mend_range(own: &mut ExprForLoop, has_break: bool) -> bool {
    if own.attrs.iter().any(|attribute| attribute.path().is_ident("unroll")) {
        return false;
    }
    let exact = |range: &Expr, even_if_plain: bool| -> Option<Expr> {
        let Expr::Range(range) = bare(range) else { return None };
        let (start, end) = range.start.as_ref().zip(range.end.as_ref())?;
        match range.limits {
            RangeLimits::Closed(_) => {
                Some(parse_quote!(::lanewise::__support::through(#start, #end)))
            }
            _ => even_if_plain.then(|| parse_quote!(::lanewise::__support::until(#start, #end))),
        }
    };
    let mended = match bare(&own.expr) {
        Expr::MethodCall(call) if call.method == "step_by" => {
            exact(&call.receiver, true).map(|range| {
                Expr::MethodCall(syn::ExprMethodCall { receiver: range.into(), ..call.clone() })
            })
        }
        Expr::Call(call) if matches!(&*call.func, Expr::Path(name) if name.path.is_ident("range_stepped")) =>
        {
            let arguments = &call.args;
            Some(parse_quote!(::lanewise::__support::stepped(#arguments)))
        }
        range => exact(range, has_break),
    };
    mended.map(|range| *own.expr = range).is_some()
}
