//! `return`, `continue`, and `break` with a value. CubeCL has none of them.
//!
//! Each becomes a plain `break` from a labelled block, after it has left its value in a slot:
//!
//! ```text
//! if x < 0 { return 0; }        let slot = ..;
//! x * 2                   =>    'function: { if x < 0 { store(0, slot); break 'function; } store(x * 2, slot); }
//!                               slot.value()
//! ```

use super::constants::lifted;
use super::{bare, contains, skip_host_code, tail};
use proc_macro2::Span;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Ident, Label, Lifetime, ReturnType, Signature, Stmt, parse_quote};

pub fn lower(signature: &Signature, body: &mut Block) -> syn::Result<()> {
    let mut lowering = Lowering { targets: Vec::new(), names: 0, outcome: Ok(()) };
    if let Some(Stmt::Expr(Expr::Return(last), _)) = body.stmts.last() {
        let value = last.expr.clone();
        body.stmts.pop();
        body.stmts.extend(value.map(|value| Stmt::Expr(*value, None)));
    }
    if contains(&parse_quote!(#body), |inner| matches!(inner, Expr::Return(_))) {
        let label = function();
        let mut whole: Expr = parse_quote!(#label: #body);
        let has_value = matches!(signature.output, ReturnType::Type(..));
        lowering.target(&mut whole, has_value);
        body.stmts = vec![Stmt::Expr(whole, (!has_value).then(Default::default))];
    } else {
        lowering.visit_block_mut(body);
    }
    lowering.outcome
}

fn function() -> Lifetime {
    Lifetime::new("'lanewise_function", Span::call_site())
}

struct Lowering {
    /// Those around the expression at hand, outermost first.
    targets: Vec<Target>,
    names: usize,
    outcome: syn::Result<()>,
}

/// A loop or a labelled block.
struct Target {
    label: Lifetime,
    /// For a loop, the label of the block that `continue` leaves.
    round: Option<Lifetime>,
    is_continued: bool,
    slot: Ident,
    has_value: bool,
}

impl VisitMut for Lowering {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let is_mixed = mixes_values_and_jumps(expression);
        match expression {
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.target(expression, false),
            Expr::Block(own) if own.label.is_some() => self.target(expression, false),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => self.jump(expression),
            Expr::Closure(_) => {}
            // CubeCL wants a value from every branch, or from none.
            Expr::If(_) | Expr::Match(_) if is_mixed => {
                let slot = self.slot();
                expand_every_branch(expression);
                store(expression, &slot);
                visit_mut::visit_expr_mut(self, expression);
                *expression = through_slot(expression, &slot);
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    skip_host_code!();
}

impl Lowering {
    fn slot(&mut self) -> Ident {
        self.names += 1;
        format_ident!("lanewise_slot_{}", self.names, span = Span::call_site())
    }

    fn target(&mut self, expression: &mut Expr, has_value: bool) {
        let slot = self.slot();
        let named =
            |kind| Lifetime::new(&format!("'lanewise_{kind}_{}", self.names), Span::call_site());
        let Some((label, _)) = parts(expression) else { return };
        let own = || Label { name: named("loop"), colon_token: Default::default() };
        let label = label.get_or_insert_with(own).name.clone();
        let round = (!matches!(expression, Expr::Block(_))).then(|| named("round"));
        let gives_value = |inner: &Expr| matches!(inner, Expr::Break(exit) if exit.expr.is_some() && exit.label.as_ref() == Some(&label));
        if round.is_none() && (has_value || contains(expression, gives_value)) {
            let Some((_, block)) = parts(expression) else { return };
            store_tail(block, &slot);
        }

        self.targets.push(Target { label, round, is_continued: false, slot, has_value });
        visit_mut::visit_expr_mut(self, expression);
        let Target { round, is_continued, slot, has_value, .. } =
            self.targets.pop().expect("it was pushed");
        if let (true, Some((_, body))) = (is_continued, parts(expression)) {
            *body = parse_quote!({ #round: #body; });
        }
        if has_value {
            *expression = through_slot(expression, &slot);
        }
    }

    fn jump(&mut self, jump: &mut Expr) {
        let (label, mut value) = match &*jump {
            Expr::Return(own) => (Some(function()), own.expr.clone()),
            Expr::Break(own) => (own.label.clone(), own.expr.clone()),
            Expr::Continue(own) => (own.label.clone(), None),
            _ => return,
        };
        let is_target = |outer: &Target| {
            label.as_ref().map_or(outer.round.is_some(), |own| *own == outer.label)
        };
        let Some(target) = self.targets.iter_mut().rfind(|outer| is_target(outer)) else {
            self.outcome =
                Err(Error::new_spanned(jump, "no loop or block around this has that label"));
            return;
        };
        let continues = matches!(jump, Expr::Continue(_));
        target.is_continued |= continues;
        target.has_value |= value.is_some();
        let label = target.round.clone().filter(|_| continues).unwrap_or(target.label.clone());
        value.iter_mut().for_each(|value| store(value, &target.slot));
        value.iter_mut().for_each(|value| self.visit_expr_mut(value));
        let value = value.into_iter();
        *jump = parse_quote!({ #(#value;)* break #label; });
    }
}

/// The label and the body of a loop or a block.
pub fn parts(expression: &mut Expr) -> Option<(&mut Option<Label>, &mut Block)> {
    match expression {
        Expr::ForLoop(own) => Some((&mut own.label, &mut own.body)),
        Expr::While(own) => Some((&mut own.label, &mut own.body)),
        Expr::Loop(own) => Some((&mut own.label, &mut own.body)),
        Expr::Block(own) => Some((&mut own.label, &mut own.block)),
        _ => None,
    }
}

fn through_slot(statement: &Expr, slot: &Ident) -> Expr {
    parse_quote!({
        let #slot = ::lanewise::__slot!();
        #statement;
        #slot.lanewise_value()
    })
}

fn is_jump(expression: &Expr) -> bool {
    match bare(expression) {
        Expr::Macro(own) => {
            own.mac.path.segments.last().is_some_and(|last| last.ident == "__never")
        }
        other => matches!(other, Expr::Return(_) | Expr::Break(_) | Expr::Continue(_)),
    }
}

/// CubeCL drops the branch that a constant rules out, which may be the one that gives the slot its variables.
fn expand_every_branch(choice: &mut Expr) {
    if let Expr::If(own) = choice
        && !matches!(*own.cond, Expr::Let(_))
    {
        let condition = &own.cond;
        *own.cond = parse_quote!(::lanewise::__always!() && (#condition));
        own.else_branch.iter_mut().for_each(|branch| expand_every_branch(&mut branch.1));
    }
}

/// Whether some branch ends in a value and another in a jump.
fn mixes_values_and_jumps(choice: &mut Expr) -> bool {
    fn note_block(block: &mut Block, found: &mut [bool; 2]) {
        match block.stmts.last_mut() {
            Some(Stmt::Expr(end, None)) => note(end, found),
            Some(Stmt::Expr(end, Some(_))) => found[0] |= is_jump(end),
            _ => {}
        }
    }

    fn note(expression: &mut Expr, found: &mut [bool; 2]) {
        match expression {
            Expr::Block(own) if own.label.is_none() => note_block(&mut own.block, found),
            Expr::If(syn::ExprIf { then_branch, else_branch: Some((_, otherwise)), .. }) => {
                note_block(then_branch, found);
                note(otherwise, found);
            }
            Expr::Match(own) => own.arms.iter_mut().for_each(|arm| note(&mut arm.body, found)),
            Expr::If(_) | Expr::ForLoop(_) | Expr::While(_) => {}
            _ => found[usize::from(!is_jump(expression))] = true,
        }
    }

    let mut found = [false; 2];
    note(choice, &mut found);
    found == [true; 2]
}

fn store_tail(block: &mut Block, slot: &Ident) {
    if let Some(value) = tail(block) {
        store(value, slot);
    }
    if let Some(Stmt::Expr(_, end)) = block.stmts.last_mut() {
        end.get_or_insert_default();
    }
}

/// Makes each branch that has a value put it in the slot, and give none.
fn store(expression: &mut Expr, slot: &Ident) {
    let gives_value = |inner: &Expr| matches!(inner, Expr::Break(exit) if exit.expr.is_some());
    let never_ends = matches!(expression, Expr::Loop(_)) && !contains(expression, gives_value);
    match expression {
        Expr::Block(own) if own.label.is_none() => store_tail(&mut own.block, slot),
        Expr::If(own) => {
            store_tail(&mut own.then_branch, slot);
            own.else_branch.iter_mut().for_each(|branch| store(&mut branch.1, slot));
        }
        Expr::Match(own) => own.arms.iter_mut().for_each(|arm| store(&mut arm.body, slot)),
        Expr::ForLoop(_) | Expr::While(_) => *expression = parse_quote!({ #expression; }),
        _ if never_ends || is_jump(expression) => *expression = parse_quote!({ #expression; }),
        _ => {
            let value = lifted(expression);
            *expression = parse_quote!({ #value.lanewise_place().lanewise_store(#slot); });
        }
    }
}
