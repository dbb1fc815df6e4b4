//! Makes a copy wherever Rust makes one.
//!
//! To CubeCL a variable is a pointer, and a struct is a bundle of them. It passes them on as they
//! are, so a literal, an argument or a result would go on following the variable that it came from.

use super::{
    assigned, bare, contains, for_each_expression, has_effects, is_comptime, skip_host_code,
};
use quote::ToTokens;
use std::collections::HashSet;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, ExprMethodCall, FnArg, Ident, Local, PatIdent, Signature, Stmt, UnOp, parse_quote,
};

pub fn mend(signature: &Signature, body: &mut Block) {
    let mut mutable = Mutable::default();
    for parameter in &signature.inputs {
        if let FnArg::Typed(parameter) = parameter
            && !is_comptime(&parameter.attrs)
        {
            mutable.visit_pat(&parameter.pat);
        }
    }
    let parameters = mutable.0.clone();
    mutable.visit_block(body);
    let mut copier = Copier { mutable: mutable.0.into_iter().collect() };
    for_each_expression(body, |expression| copier.copy_operands(expression));
    copier.visit_block_mut(body);
    // CubeCL copies a `mut` parameter itself, unless it is an array.
    body.stmts.splice(
        ..0,
        parameters.iter().flat_map(|name| -> [Stmt; 2] {
            let copy = copied(&parse_quote!(#name));
            [parse_quote!(let _ = &mut #name;), parse_quote!(let mut #name = #copy;)]
        }),
    );
}

/// The names that are declared `mut`.
#[derive(Default)]
struct Mutable(Vec<Ident>);

impl Visit<'_> for Mutable {
    fn visit_pat_ident(&mut self, binding: &PatIdent) {
        self.0.extend(binding.mutability.map(|_| binding.ident.clone()));
    }
}

struct Copier {
    /// Scopes do not matter, since a needless copy does no harm.
    mutable: HashSet<Ident>,
}

fn copied(place: &Expr) -> Expr {
    let receiver: Expr = if matches!(place, Expr::Unary(_) | Expr::Group(_) | Expr::Index(_)) {
        parse_quote!((#place))
    } else {
        place.clone()
    };
    parse_quote!(#receiver.lanewise_place().lanewise_copy())
}

/// A place as its variable and the fields that lead from it.
fn steps(place: &Expr) -> Option<Vec<String>> {
    match bare(place) {
        Expr::Path(name) => Some(vec![name.path.get_ident()?.to_string()]),
        Expr::Field(field) => {
            Some([steps(&field.base)?, vec![field.member.to_token_stream().to_string()]].concat())
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => steps(&unary.expr),
        _ => None,
    }
}

impl Copier {
    /// Whether the expression's value may follow a variable. An immutable one never does, since it
    /// was given a copy. A field or an element may lie behind a reference.
    fn may_alias(&self, value: &Expr) -> bool {
        match bare(value) {
            Expr::Path(name) => name
                .path
                .get_ident()
                .is_some_and(|name| name == "self" || self.mutable.contains(name)),
            Expr::Field(_) => true,
            Expr::Index(item) => !matches!(bare(&item.index), Expr::Range(_)),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
            // These hand back their receiver.
            Expr::MethodCall(call) => call.method == "clone" || call.method == "abs",
            _ => false,
        }
    }

    fn copy(&self, value: &mut Expr) {
        if self.may_alias(value) {
            *value = copied(value);
        }
    }

    fn copy_operands(&self, expression: &mut Expr) {
        let is_assignment = assigned(expression).is_some();
        match expression {
            Expr::Call(call) => call.args.iter_mut().for_each(|argument| self.copy(argument)),
            Expr::MethodCall(call) => {
                if changes_its_receiver_first(call) {
                    self.copy(&mut call.receiver);
                }
                call.args.iter_mut().for_each(|argument| self.copy(argument));
            }
            Expr::Struct(literal) => {
                for field in literal.fields.iter_mut().filter(|field| self.may_alias(&field.expr)) {
                    field.colon_token.get_or_insert_default();
                    field.expr = copied(&field.expr);
                }
            }
            Expr::Tuple(literal) => literal.elems.iter_mut().for_each(|field| self.copy(field)),
            Expr::Array(literal) => literal.elems.iter_mut().for_each(|item| self.copy(item)),
            Expr::Repeat(literal) => self.copy(&mut literal.expr),
            Expr::ForLoop(own) => self.copy(&mut own.expr),
            Expr::Range(range) => {
                range.start.iter_mut().chain(&mut range.end).for_each(|end| self.copy(end));
            }
            Expr::Assign(assignment) => self.copy(&mut assignment.right),
            Expr::Binary(binary) if is_assignment => self.copy(&mut binary.right),
            Expr::Binary(binary) if has_effects(&binary.right) => self.copy(&mut binary.left),
            Expr::Match(choice) => choice.arms.iter_mut().for_each(|arm| self.copy(&mut arm.body)),
            Expr::Closure(closure) => self.copy(&mut closure.body),
            _ => {}
        }
    }
}

/// Whether an argument assigns to the receiver, or borrows it mutably. Rust allows that only where the
/// method takes `self` by value.
fn changes_its_receiver_first(call: &ExprMethodCall) -> bool {
    let Some(receiver) = steps(&call.receiver) else { return false };
    let overlaps = |place: &Expr| {
        steps(place).is_some_and(|place| place.iter().zip(&receiver).all(|(a, b)| a == b))
    };
    let changes = |inner: &Expr| match inner {
        Expr::Reference(borrow) => borrow.mutability.is_some() && overlaps(&borrow.expr),
        _ => assigned(inner).is_some_and(overlaps),
    };
    call.args.iter().any(|argument| contains(argument, changes))
}

impl VisitMut for Copier {
    fn visit_block_mut(&mut self, block: &mut Block) {
        visit_mut::visit_block_mut(self, block);
        if let Some(Stmt::Expr(result, None)) = block.stmts.last_mut() {
            self.copy(result);
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        visit_mut::visit_local_mut(self, local);
        let mut mutable = Mutable::default();
        mutable.visit_pat(&local.pat);
        let Some(initial) = &mut local.init else { return };
        // A new mutable array must not be the immutable one that it starts as.
        if self.may_alias(&initial.expr)
            || !mutable.0.is_empty() && matches!(*initial.expr, Expr::Path(_))
        {
            *initial.expr = copied(&initial.expr);
        }
    }

    skip_host_code!();
}
