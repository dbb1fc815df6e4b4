//! The macros of Lanewise. Use them through `lanewise`.

mod blocking;
mod cube;
mod kernel_args;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Fields, parse_macro_input};

/// Gives each public `async fn name_async` of an `impl` a blocking `name`, outside browsers.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn with_blocking(_: TokenStream, input: TokenStream) -> TokenStream {
    blocking::add_to(parse_macro_input!(input)).into()
}

/// Makes a function, an `impl` or a trait run on the device, where it means what it means on the host.
///
/// This is CubeCL's attribute of the same name, with its options, after mending what CubeCL reads
/// otherwise than Rust does.
#[proc_macro_attribute]
pub fn cube(options: TokenStream, input: TokenStream) -> TokenStream {
    cube::mend(options.into(), parse_macro_input!(input))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Lets a `CubeType` struct be the arguments of one of the library's own kernels.
#[doc(hidden)]
#[proc_macro_derive(KernelArgs)]
pub fn derive_kernel_args(input: TokenStream) -> TokenStream {
    kernel_args::derive(parse_macro_input!(input)).into()
}

/// Lets a struct of items be an item itself: an element of buffers and an operand of collectives.
#[proc_macro_derive(Item)]
pub fn derive_item(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return syn::Error::new_spanned(&input.ident, "an Item is a struct with named fields")
            .into_compile_error()
            .into();
    };
    let name = &input.ident;
    let expand = format_ident!("{name}Expand");
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let names: Vec<_> = fields.named.iter().map(|field| &field.ident).collect();
    let types: Vec<_> = fields.named.iter().map(|field| &field.ty).collect();
    let op = quote!(::lanewise::op);
    let cube = quote!(::lanewise::cubecl::prelude);
    quote! {
        impl #generics ::core::marker::Copy for #expand #arguments #bounds {}

        impl #generics ::core::clone::Clone for #expand #arguments #bounds {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl #generics #op::Item for #name #arguments #bounds {
            const ARITHMETIC: #op::Arithmetic =
                #op::Arithmetic::BASIC #(.union(<#types as #op::Item>::ARITHMETIC))*;
        }

        impl #generics #op::ItemExpand for #expand #arguments #bounds {
            type Item = #name #arguments;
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
                #expand {
                    #(#names: <#types as #op::Value>::join(
                        scope,
                        &words[::core::mem::offset_of!(Self, #names) / 4..],
                    ),)*
                }
            }
        }
    }
    .into()
}
