//! Evaluates operands in Rust's order, where that depends on their types.
//!
//! A macro sees no types, so it writes code that is right for each, and the translation chooses.

use super::constness::bindings;
use super::{assigned, bare, contains, for_each_expression, has_effects};
use quote::{ToTokens, format_ident};
use syn::visit::{self, Visit};
use syn::{Block, Expr, Ident, Local, Pat, PatType, Receiver, Signature, Type, UnOp, parse_quote};

pub fn mend(signature: &Signature, body: &mut Block) {
    let mut changeable = Changeable::default();
    changeable.visit_signature(signature);
    changeable.visit_block(body);
    for_each_expression(body, |expression| {
        let mended = with_receiver_first(expression, &changeable.0);
        mended
            .or_else(|| with_indices_first(expression))
            .into_iter()
            .for_each(|mended| *expression = mended);
    });
    for_each_expression(body, |expression| lend_element(expression, &changeable.0));
}

/// CubeCL lends an element by `&`, with which `rngs[i].next()` could not change it.
fn lend_element(expression: &mut Expr, changeable: &[Ident]) {
    if let Expr::MethodCall(call) = expression
        && let element @ Expr::Index(item) = &*call.receiver
        && variable(&item.expr).is_some_and(|name| changeable.contains(name))
        && !["_mut", "lanewise_place"].iter().any(|end| call.method.to_string().ends_with(end))
    {
        *call.receiver = parse_quote!(#element.lanewise_place().lanewise_element());
    }
}

/// The names of mutable variables and mutable references, in whichever scope.
#[derive(Default)]
struct Changeable(Vec<Ident>);

impl Changeable {
    fn add(&mut self, pattern: &Pat, is_reference: bool) {
        let names =
            bindings(pattern).into_iter().filter(|name| is_reference || name.mutability.is_some());
        self.0.extend(names.map(|name| name.ident.clone()));
    }
}

impl Visit<'_> for Changeable {
    fn visit_receiver(&mut self, own: &Receiver) {
        let is_mutable = own.to_token_stream().into_iter().any(|word| word.to_string() == "mut");
        self.0.extend(is_mutable.then(|| own.self_token.into()));
    }

    fn visit_pat_type(&mut self, own: &PatType) {
        self.add(&own.pat, matches!(&*own.ty, Type::Reference(kind) if kind.mutability.is_some()));
    }

    fn visit_pat(&mut self, pattern: &Pat) {
        self.add(pattern, false);
    }

    fn visit_local(&mut self, local: &Local) {
        let borrows =
            |inner: &Expr| matches!(inner, Expr::Reference(own) if own.mutability.is_some());
        self.add(
            &local.pat,
            local.init.as_ref().is_some_and(|initial| contains(&initial.expr, borrows)),
        );
        visit::visit_local(self, local);
    }
}

/// The variable that a place lies in.
fn variable(place: &Expr) -> Option<&Ident> {
    match bare(place) {
        Expr::Path(name) => name.path.get_ident(),
        Expr::Field(field) => variable(&field.base),
        Expr::Index(item) => variable(&item.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => variable(&unary.expr),
        _ => None,
    }
}

/// In `rng.state.wrapping_add(rng.next())`, the method gets the state from before its argument ran.
fn with_receiver_first(expression: &Expr, changeable: &[Ident]) -> Option<Expr> {
    let Expr::MethodCall(call) = expression else { return None };
    let name = variable(&call.receiver).filter(|name| changeable.contains(name))?;
    let is_named = |inner: &Expr| matches!(inner, Expr::Path(own) if own.path.is_ident(name));
    call.args.iter().find(|argument| has_effects(argument) && contains(argument, is_named))?;
    // The receiver gets its old value back once no argument is left to see the new one.
    let last = call.args.iter().rposition(|argument| contains(argument, is_named))?;
    let mut call = call.clone();
    // The receiver is about to be named twice, and its indices must run once.
    let (values, names) = name_indices(&mut call.receiver, has_effects);
    let (receiver, argument) = (&call.receiver, &call.args[last]);
    // To CubeCL, an element or a dereference is a temporary, which a borrow would outlive.
    let watch: Expr =
        match contains(receiver, |inner| matches!(inner, Expr::Index(_) | Expr::Unary(_))) {
            true => parse_quote!(#receiver.lanewise_place().lanewise_watch()),
            false => parse_quote!(#receiver.lanewise_borrow().lanewise_watch()),
        };
    call.args[last] = parse_quote!({
        let lanewise_argument = #argument;
        lanewise_receiver.lanewise_rewind();
        lanewise_argument
    });
    Some(parse_quote!(({
        #(let #names = #values;)*
        let lanewise_receiver = #watch;
        let lanewise_result = #call;
        lanewise_receiver.lanewise_replay();
        lanewise_result
    })))
}

/// In `a[i] += f(&mut i)`, the right side comes first for numbers, and the index for any other type.
fn with_indices_first(expression: &Expr) -> Option<Expr> {
    let (Expr::Binary(update), Some(_)) = (expression, assigned(expression)) else { return None };
    let (mut mended, mut example) = (update.clone(), (*update.left).clone());
    let (values, names) = name_indices(&mut mended.left, |index| !matches!(index, Expr::Lit(_)));
    let matters = |index| has_effects(index) || has_effects(&update.right);
    values.iter().find(|index| matters(index) && !matches!(*update.right, Expr::Lit(_)))?;
    indices(&mut example).into_iter().for_each(|index| *index = parse_quote!(0));
    Some(parse_quote!({
        if #example.lanewise_place().lanewise_is_number() {
            #update;
        } else {
            #(let #names = #values;)*
            #mended;
        }
    }))
}

/// Puts a name in place of each index that is wanted. Returns those indices, and their names.
fn name_indices(place: &mut Expr, is_wanted: fn(&Expr) -> bool) -> (Vec<Expr>, Vec<Ident>) {
    let wanted = indices(place).into_iter().filter(|index| is_wanted(index));
    let name = |(number, index): (usize, &mut Expr)| {
        let name = format_ident!("lanewise_index_{number}");
        (std::mem::replace(index, parse_quote!(#name)), name)
    };
    wanted.enumerate().map(name).unzip()
}

/// Those on the way to a place, in the order in which they are evaluated.
fn indices(place: &mut Expr) -> Vec<&mut Expr> {
    match place {
        Expr::Index(item) => {
            indices(&mut item.expr).into_iter().chain([&mut *item.index]).collect()
        }
        Expr::Field(field) => indices(&mut field.base),
        Expr::Paren(outer) => indices(&mut outer.expr),
        Expr::Group(outer) => indices(&mut outer.expr),
        _ => Vec::new(),
    }
}
