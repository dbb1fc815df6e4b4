//! `impl Add for Point` and the other operators of `std::ops`.
//!
//! The host keeps the `impl` as it is. The device's twin of the type gets the library's trait of the
//! same name, with the method as a function of both operands.

use super::sugar::with_turbofish;
use super::{arrays, is_number};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, GenericArgument, ImplItem, ItemImpl, PathArguments, Type, parse_quote};

const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

pub fn is_operator(block: &ItemImpl) -> bool {
    let last = block.trait_.as_ref().and_then(|own| own.0.segments.last());
    last.map(|last| last.ident.to_string()).is_some_and(|name| {
        BINARY.contains(&name.trim_end_matches("Assign"))
            || ["Neg", "Not", "PartialEq"].contains(&&*name)
    })
}

pub fn move_to_device(block: &mut ItemImpl) -> syn::Result<()> {
    let Some(own) = with_turbofish(&block.self_ty) else {
        return Err(Error::new_spanned(
            &block.self_ty,
            "an operator of a kernel is for a named type",
        ));
    };
    let output = block.items.iter().find_map(|item| match item {
        ImplItem::Type(output) => Some(output.ty.to_token_stream()),
        _ => None,
    });
    let names = Names { own: own.to_token_stream(), output };
    let parameters =
        Vec::from_iter(block.generics.type_params().map(|parameter| parameter.ident.clone()));
    let on_device = |kind| syn::parse2(names.spell_out(kind)).map(|kind| twin(kind, &parameters));

    for item in &mut block.items {
        match item {
            ImplItem::Type(output) => {
                output.ty = projected(syn::parse2(names.spell_out(output.ty.to_token_stream()))?)
            }
            ImplItem::Fn(method) => {
                if let Some(first @ FnArg::Receiver(_)) = method.sig.inputs.first_mut() {
                    *first = as_parameter(first.to_token_stream())?;
                }
                *method = syn::parse2(names.spell_out(method.to_token_stream()))?;
            }
            _ => {}
        }
    }

    let operator = &mut block.trait_.as_mut().expect("it is an operator").0;
    let syn::PathSegment { ident: name, arguments } =
        operator.segments.last().expect("a path has a name");
    let right = match arguments {
        PathArguments::AngleBracketed(list) => {
            list.args.first().map(GenericArgument::to_token_stream)
        }
        _ => None,
    };
    let right = on_device(right.unwrap_or(quote!(Self)))?;
    *operator = parse_quote!(::lanewise::__support::operators::#name<#right>);
    *block.self_ty = on_device(quote!(Self))?;
    Ok(())
}

/// The device's type, named outright where that can be: rustc cannot tell two `impl`s apart by projections.
fn twin(kind: Type, parameters: &[Ident]) -> Type {
    let cube = quote!(::lanewise::cubecl::prelude);
    if let Some(mut own) = with_turbofish(&kind)
        && !parameters.contains(&own.segments[0].ident)
        && let Some(last) = own.segments.last_mut()
    {
        if is_number(&last.ident) || last.ident == "bool" {
            return parse_quote!(#cube::NativeExpand<#kind>);
        }
        last.ident = format_ident!("{}Expand", last.ident);
        return parse_quote!(#own);
    }
    projected(kind)
}

fn projected(mut kind: Type) -> Type {
    arrays::map_type(&mut kind);
    parse_quote!(<#kind as ::lanewise::cubecl::prelude::CubeType>::ExpandType)
}

/// `&mut self` as `self: &mut Self`, with a name that is no keyword.
fn as_parameter(receiver: TokenStream) -> syn::Result<FnArg> {
    let mut tokens = Vec::from_iter(receiver);
    let Some(TokenTree::Ident(own)) = tokens.pop().filter(|last| last.to_string() == "self") else {
        return Err(Error::new_spanned(
            TokenStream::from_iter(tokens),
            "write `self` with no type",
        ));
    };
    let name = renamed_self(&own);
    Ok(match tokens.first() {
        Some(TokenTree::Punct(_)) => parse_quote!(#name: #(#tokens)* Self),
        _ => parse_quote!(#(#tokens)* #name: Self),
    })
}

fn renamed_self(own: &Ident) -> Ident {
    Ident::new("lanewise_self", own.span())
}

/// What `Self` and `Self::Output` stand for.
struct Names {
    own: TokenStream,
    output: Option<TokenStream>,
}

impl Names {
    fn spell_out(&self, tokens: TokenStream) -> TokenStream {
        let (tokens, mut spelled) = (Vec::from_iter(tokens), TokenStream::new());
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            let starts_path = matches!(after, [TokenTree::Punct(one), TokenTree::Punct(two), ..] if [one.as_char(), two.as_char()] == [':'; 2]);
            let names_output =
                starts_path && after.get(2).is_some_and(|name| name.to_string() == "Output");
            match (first, &self.output) {
                (TokenTree::Ident(name), Some(output)) if name == "Self" && names_output => {
                    rest = &after[3..];
                    spelled.extend(self.spell_out(output.clone()));
                }
                (TokenTree::Ident(name), _) if name == "Self" => spelled.extend(self.own.clone()),
                (TokenTree::Ident(name), _) if name == "self" && !starts_path => {
                    renamed_self(name).to_tokens(&mut spelled);
                }
                (TokenTree::Group(group), _) => {
                    let mut inner = Group::new(group.delimiter(), self.spell_out(group.stream()));
                    inner.set_span(group.span());
                    inner.to_tokens(&mut spelled);
                }
                _ => first.to_tokens(&mut spelled),
            }
        }
        spelled
    }
}
