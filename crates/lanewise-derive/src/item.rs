//! Structs as items.

use crate::cube::arrays;
use crate::cube_type::with_bound_on_fields;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Fields, ItemStruct, Path, Token};

/// All the derives that an item needs.
pub fn attribute(input: ItemStruct) -> TokenStream {
    let derives = |attribute: &Attribute| {
        attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
    };
    let listed = input.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let listed = Vec::from_iter(listed.flat_map(derives).flatten());
    let lacks = |name| !listed.iter().any(|path| path.is_ident(name));
    let clone = lacks("Clone").then(|| quote!(#[derive(::core::clone::Clone)]));
    let copy = lacks("Copy").then(|| quote!(#[derive(::core::marker::Copy)]));
    let has_layout = input.attrs.iter().any(|attribute| attribute.path().is_ident("repr"));
    let layout = (!has_layout).then(|| quote!(#[repr(C)]));
    let equality = (!lacks("PartialEq")).then(|| equality(&input));
    quote! {
        #clone #copy #layout
        #[derive(::lanewise::bytemuck::Pod, ::lanewise::bytemuck::Zeroable)]
        #[derive(::lanewise::prelude::CubeType, ::lanewise::op::Item)]
        #[bytemuck(crate = "::lanewise::bytemuck")]
        #input
        #equality
    }
}

/// The device's form of a derived `PartialEq`, if the fields have one.
fn equality(input: &ItemStruct) -> TokenStream {
    let (twin, names) = (format_ident!("{}Expand", input.ident), input.fields.members());
    let (cube, support) = (quote!(::lanewise::cubecl::prelude), quote!(::lanewise::__support));
    let generics =
        with_bound_on_fields(&input.generics, &input.fields, quote!(#cube::PartialEqExpand));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        impl #parameters #cube::PartialEqExpand for #twin #arguments #bounds {
            fn __expand_eq_method(&self, scope: &#cube::Scope, other: &Self) -> #cube::NativeExpand<bool> {
                let fields = [#(#cube::PartialEqExpand::__expand_eq_method(&self.#names, scope, &other.#names)),*];
                #support::operators::all(scope, fields)
            }

            fn __expand_ne_method(&self, scope: &#cube::Scope, other: &Self) -> #cube::NativeExpand<bool> {
                #support::operators::not(scope, #cube::PartialEqExpand::__expand_eq_method(self, scope, other))
            }
        }
    }
}

pub fn derive(input: ItemStruct) -> syn::Result<TokenStream> {
    let Fields::Named(fields) = &input.fields else {
        return Err(Error::new_spanned(&input.ident, "an item is a struct with named fields"));
    };
    let name = &input.ident;
    let twin = format_ident!("{name}Expand");
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let names = Vec::from_iter(input.fields.members());
    let mut types = Vec::from_iter(fields.named.iter().map(|field| field.ty.clone()));
    types.iter_mut().for_each(arrays::map_type);
    let (op, cube) = (quote!(::lanewise::op), quote!(::lanewise::cubecl::prelude));
    let as_items = types.iter().map(|kind| quote_spanned!(kind.span()=> <#kind as #op::Item>));
    let as_items = Vec::from_iter(as_items);
    let short_name = name.to_string();
    Ok(quote! {
        impl #generics #op::Item for #name #arguments #bounds {
            const ARITHMETIC: #op::Arithmetic = #op::Arithmetic::BASIC #(.union(#as_items::ARITHMETIC))*;

            fn schema() -> #op::Schema {
                #op::Schema::Struct(#short_name, ::std::vec![#((::core::stringify!(#names), #as_items::schema())),*])
            }
        }

        impl #generics #op::ItemExpand for #twin #arguments #bounds {
            type Item = #name #arguments;
        }

        impl #generics ::core::convert::From<#name #arguments> for #twin #arguments #bounds {
            fn from(constant: #name #arguments) -> Self {
                Self { #(#names: ::core::convert::Into::into(constant.#names),)* }
            }
        }

        impl #generics #cube::IntoExpand for #name #arguments #bounds {
            type Expand = #twin #arguments;

            fn into_expand(self, _: &#cube::Scope) -> Self::Expand {
                self.into()
            }
        }

        impl #generics #op::Value for #name #arguments #bounds {
            fn words(_: &#cube::Scope) -> usize {
                ::core::mem::size_of::<Self>() / 4
            }

            fn split(
                scope: &#cube::Scope,
                value: Self::ExpandType,
                words: &mut ::std::vec::Vec<#cube::NativeExpand<u32>>,
            ) {
                #(<#types as #op::Value>::split(scope, value.#names, words);)*
            }

            fn join(scope: &#cube::Scope, words: &[#cube::NativeExpand<u32>]) -> Self::ExpandType {
                #twin {
                    #(#names: <#types as #op::Value>::join(
                        scope,
                        &words[::core::mem::offset_of!(Self, #names) / 4..],
                    ),)*
                }
            }
        }
    })
}
