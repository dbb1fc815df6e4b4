//! Blocking forms of async methods, so that each is written once.

use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, Visibility, parse_quote};

pub fn add_to(mut block: ItemImpl) -> proc_macro2::TokenStream {
    let with_twin = |mut item| {
        let twin = if let ImplItem::Fn(method) = &mut item { blocking_twin(method) } else { None };
        twin.map(ImplItem::Fn).into_iter().chain([item])
    };
    block.items = block.items.into_iter().flat_map(with_twin).collect();
    block.into_token_stream()
}

/// The twin takes the documentation, and leaves a link to itself.
fn blocking_twin(method: &mut ImplItemFn) -> Option<ImplItemFn> {
    let (mut twin, name) = (method.clone(), &method.sig.ident);
    let is_public = matches!(method.vis, Visibility::Public(_));
    twin.sig.ident =
        format_ident!("{}", name.to_string().strip_suffix("_async").filter(|_| is_public)?);
    twin.sig.asyncness = None;
    let arguments = method.sig.inputs.iter().map(|argument| match argument {
        FnArg::Receiver(_) => quote!(self),
        FnArg::Typed(argument) => argument.pat.to_token_stream(),
    });
    twin.block = parse_quote!({ pollster::block_on(Self::#name(#(#arguments),*)) });
    twin.attrs.push(parse_quote!(#[cfg(not(target_family = "wasm"))]));

    let link = format!("The form of [`{0}`](Self::{0}) for browsers.", twin.sig.ident);
    method.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    method.attrs.push(parse_quote!(#[doc = #link]));
    Some(twin)
}
