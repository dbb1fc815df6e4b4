//! Loops, labelled blocks and `break`. By now every `break` has a label and no value.
//!
//! CubeCL's `break` clears a flag of the nearest loop that exists on the device, and ignores labels.
//! Its ranges step past their end before they test it, which can overflow.

use super::constants::lifted;
use super::jumps::parts;
use super::{bare, skip_host_code};
use proc_macro2::Span;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprForLoop, Ident, Label, RangeLimits, Stmt, parse_quote};

pub fn mend(body: &mut Block) {
    Mender { loops: Vec::new() }.visit_block_mut(body);
}

struct Mender {
    /// Those around the expression at hand, outermost first.
    loops: Vec<Loop>,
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
            Expr::Block(own) if own.label.is_some() => self.mend_loop(expression),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    skip_host_code!();
}

impl Mender {
    fn mend_break(&mut self, expression: &mut Expr) {
        let Expr::Break(exit) = &*expression else { return };
        let is_target =
            |outer: &Loop| outer.label.as_ref().map(|own| &own.name) == exit.label.as_ref();
        let Some(depth) = self.loops.iter().rposition(is_target) else { return };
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
        let Some(label) = parts(expression).map(|(label, _)| label.take()) else { return };
        self.loops.push(Loop { label, has_break: false, has_flag: false, ends: Vec::new() });
        visit_mut::visit_expr_mut(self, expression);
        let Loop { has_break, has_flag, ends, .. } = self.loops.pop().expect("it was pushed");

        match expression {
            Expr::ForLoop(own) => {
                // An unrolled loop does not exist on the device, so `break` is given a block that does.
                if !mend_range(own, has_break) && has_break {
                    *expression = breakable(&parse_quote!({ #own }));
                }
            }
            Expr::Block(own) if has_break => *expression = breakable(&own.block),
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

/// A block that `break` ends. It is no loop, so what comes before the `break` stays uniform.
fn breakable(block: &Block) -> Expr {
    parse_quote!(if ::lanewise::__always!() {
        let _block = ::lanewise::__block!();
        #block;
    })
}

/// Replaces the range by one that cannot overflow and is never unrolled, if it needs that.
fn mend_range(own: &mut ExprForLoop, has_break: bool) -> bool {
    if own.attrs.iter().any(|attribute| attribute.path().is_ident("unroll")) {
        return false;
    }
    let exact = |range: &Expr, even_if_plain: bool| -> Option<Expr> {
        let Expr::Range(range) = bare(range) else { return None };
        let (start, end) = (lifted(range.start.as_ref()?), lifted(range.end.as_ref()?));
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
