//! Gives the host each function as it was written.
//!
//! CubeCL's attribute makes the host's function and the device's from one text, and copies other
//! attributes to both. So the mended text carries the original in an attribute, which puts it back.

use proc_macro::{Delimiter, Group, Span, TokenStream as Tokens, TokenTree};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, ItemImpl, Local, Pat, Signature, Stmt, Visibility, parse_quote};

pub(super) fn function(visibility: &Visibility, signature: &Signature, body: &Block) -> Attribute {
    let (mut signature, mut body) = (signature.clone(), body.clone());
    Plain.visit_signature_mut(&mut signature);
    Plain.visit_block_mut(&mut body);
    let name = &signature.ident;
    parse_quote!(#[::lanewise::__support::on_host(#name #visibility #signature #body)])
}

/// For a function that only the device has.
pub(super) fn nothing(signature: &Signature) -> Attribute {
    let name = &signature.ident;
    parse_quote!(#[::lanewise::__support::on_host(#name)])
}

pub(super) fn implementation(mut block: ItemImpl) -> TokenStream {
    Plain.visit_item_impl_mut(&mut block);
    block.into_token_stream()
}

/// `original` is a function's name, and then what replaces it. The device's twin of it stays.
pub fn restore(original: Tokens, function: Tokens) -> Tokens {
    let mut original = original.into_iter();
    let name = original.next().map(|name| name.to_string());
    let tokens = Vec::from_iter(function.clone());
    let word = |token: &TokenTree| matches!(token, TokenTree::Ident(_)).then(|| token.to_string());
    let mut rest = tokens.iter().skip_while(|token| word(token).is_none_or(|word| word != "fn"));
    let is_named_so = rest.nth(1).and_then(word) == name;
    // The twin of a function named `expand` has that name too, but takes a scope first.
    let first_parameter = rest.find_map(|token| match token {
        TokenTree::Group(list) if list.delimiter() == Delimiter::Parenthesis => {
            list.stream().into_iter().next()
        }
        _ => None,
    });
    let takes_scope = first_parameter.as_ref().and_then(word).is_some_and(|word| word == "scope");
    if !is_named_so || name.is_some_and(|name| name == "expand") && takes_scope {
        return located(function, &mut Span::call_site(), &mut Span::call_site());
    }
    let original = Tokens::from_iter(original);
    let is_attribute = |pair: &&[TokenTree]| matches!(pair[0], TokenTree::Punct(_));
    let attributes = tokens.chunks(2).take_while(is_attribute).flatten().cloned();
    if original.is_empty() { original } else { attributes.chain(original).collect() }
}

/// Makes rustc report errors in generated code at the user's line.
///
/// CubeCL gives the tokens that it generates the span of the attribute, and a variable's name that of its
/// declaration. Each such token gets the span of the last token that the user wrote in the same statement.
/// A statement starts at the string literal that `places::mark` put before it.
fn located(tokens: Tokens, statement: &mut Span, last: &mut Span) -> Tokens {
    let place = |span: Span| (span.line(), span.column());
    let attribute = place(Span::call_site());
    let locate = |mut token: TokenTree| {
        let mut span = token.span();
        if matches!(&token, TokenTree::Literal(text) if text.to_string().starts_with('"')) {
            *statement = span;
        }
        if place(span) == attribute || place(span) < place(*statement) {
            span = span.located_at(*last);
        } else {
            *last = span;
        }
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), located(group.stream(), statement, last)).into();
        }
        token.set_span(span);
        token
    };
    tokens.into_iter().map(locate).collect()
}

/// Takes out what only CubeCL's attribute understands.
struct Plain;

impl VisitMut for Plain {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        let helpers = ["comptime", "unroll", "define", "expr"];
        attributes.retain(|attribute| !helpers.iter().any(|name| attribute.path().is_ident(name)));
    }

    fn visit_expr_for_loop_mut(&mut self, own: &mut syn::ExprForLoop) {
        let unrolls = own.attrs.iter().find(|attribute| attribute.path().is_ident("unroll"));
        // The condition still counts as a use of its variables.
        if let Some(Ok(condition)) = unrolls.map(Attribute::parse_args::<syn::Expr>) {
            own.body.stmts.insert(0, parse_quote!(let _ = #condition;));
        }
        visit_mut::visit_expr_for_loop_mut(self, own);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let declare_type = |statement| -> Vec<Stmt> {
            let Stmt::Local(Local { pat: Pat::Macro(pattern), init: Some(value), .. }) = &statement
            else {
                return vec![statement];
            };
            let kind = if pattern.mac.path.is_ident("size") { "size" } else { "scalar" };
            let (define, name, value) =
                (format_ident!("define_{kind}"), &pattern.mac.tokens, &value.expr);
            parse_quote!(::lanewise::cubecl::#define!(#name); let _ = #value;)
        };
        block.stmts = block.stmts.drain(..).flat_map(declare_type).collect();
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
