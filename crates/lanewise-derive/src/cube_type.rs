//! CubeCL's derive of a type's twin on the device, and what makes that twin behave as a Rust value.

use crate::cube::arrays;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Data, DataEnum, DeriveInput, Field, Generics, parse_quote};

pub fn derive(mut input: DeriveInput) -> TokenStream {
    let is_option = |attribute: &Attribute| {
        ["cube", "expand"].iter().any(|name| attribute.path().is_ident(name))
    };
    input.attrs.retain(is_option);
    let mut as_value = TokenStream::new();
    if let Data::Struct(own) = &mut input.data {
        let is_plain = |field: &Field| !field.attrs.iter().any(is_option);
        own.fields
            .iter_mut()
            .filter(|field| is_plain(field))
            .for_each(|field| arrays::map_type(&mut field.ty));
        // With options, the user decides what the twin can do.
        if input.attrs.is_empty() && own.fields.iter().all(is_plain) {
            as_value = value_traits(&input.ident, &input.generics, &own.fields);
        }
    } else if let Data::Enum(own) = &input.data
        && input.attrs.is_empty()
        && own.variants.iter().all(|variant| variant.fields.is_empty())
    {
        as_value = enum_traits(&input.ident, own);
        input.attrs.push(parse_quote!(#[cube(runtime_variants)]));
    }
    quote! {
        #[::lanewise::cubecl::prelude::derive_expand(CubeType)]
        #input
        #as_value
    }
}

/// Makes an enum with no fields a value of the device, where CubeCL's is a constant of the translation.
fn enum_traits(name: &syn::Ident, own: &DataEnum) -> TokenStream {
    let (cube, twin) = (quote!(::lanewise::cubecl::prelude), format_ident!("{name}Expand"));
    let variants = own.variants.iter().map(|variant| &variant.ident);
    let fields = syn::Fields::Named(parse_quote!({ discriminant: i32, value: () }));
    let as_value = value_traits(name, &Generics::default(), &fields);
    quote! {
        #as_value

        impl ::core::convert::From<#name> for #twin {
            fn from(constant: #name) -> Self {
                let variant = match constant { #(#name::#variants => ::core::stringify!(#variants),)* };
                Self { discriminant: <Self as #cube::CubeEnum>::discriminant_of(variant).into(), value: () }
            }
        }

        impl #cube::IntoExpand for #name {
            type Expand = #twin;

            fn into_expand(self, _: &#cube::Scope) -> #twin {
                self.into()
            }
        }

        impl #cube::PartialEqExpand for #twin {
            fn __expand_eq_method(&self, scope: &#cube::Scope, other: &Self) -> #cube::NativeExpand<bool> {
                #cube::PartialEqExpand::__expand_eq_method(&self.discriminant, scope, &other.discriminant)
            }

            fn __expand_ne_method(&self, scope: &#cube::Scope, other: &Self) -> #cube::NativeExpand<bool> {
                #cube::PartialEqExpand::__expand_ne_method(&self.discriminant, scope, &other.discriminant)
            }
        }
    }
}

/// The generics of an `impl` that holds only if the twin of every field meets the bound.
pub fn with_bound_on_fields(
    generics: &Generics,
    fields: &syn::Fields,
    bound: TokenStream,
) -> Generics {
    let mut generics = generics.clone();
    for Field { mut ty, .. } in fields.iter().cloned() {
        arrays::map_type(&mut ty);
        // With a lifetime, a bound that does not hold is no error.
        let twin = quote!(<#ty as ::lanewise::cubecl::prelude::CubeType>::ExpandType);
        generics.make_where_clause().predicates.push(parse_quote!(for<'lanewise> #twin: #bound));
    }
    generics
}

/// Lets the twin be copied, assigned, chosen by an `if`, and kept in an array, if its fields can.
fn value_traits(name: &syn::Ident, generics: &Generics, fields: &syn::Fields) -> TokenStream {
    let (cube, support) = (quote!(::lanewise::cubecl::prelude), quote!(::lanewise::__support));
    let (twin, names) = (format_ident!("{name}Expand"), Vec::from_iter(fields.members()));
    let generics = with_bound_on_fields(generics, fields, quote!(#support::Plain));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let of_twin = |name: TokenStream| quote!(impl #parameters #name for #twin #arguments #bounds);
    let [copy, clone, assign, choose, deref, plain] = [
        quote!(::core::marker::Copy),
        quote!(::core::clone::Clone),
        quote!(#cube::Assign),
        quote!(#cube::RuntimeAssign),
        quote!(#cube::DerefExpand),
        quote!(#support::Plain),
    ]
    .map(of_twin);
    quote! {
        #copy {}

        #clone {
            fn clone(&self) -> Self {
                *self
            }
        }

        #assign {
            fn __expand_assign_method(&mut self, scope: &#cube::Scope, value: Self) {
                #support::assign(scope, *self, value);
            }
        }

        #choose {
            fn init_mut(&self, scope: &#cube::Scope) -> Self {
                #support::Plain::variable(*self, scope)
            }
        }

        #deref {
            type Target = Self;

            fn __expand_deref_method(&self, _: &#cube::Scope) -> Self {
                *self
            }
        }

        #plain {
            fn map(self, _stride: usize, _each: #support::EachNumber) -> Self {
                Self { #(#names: #support::Plain::map(self.#names, _stride, _each),)* }
            }

            fn variable(self, _scope: &#cube::Scope) -> Self {
                Self { #(#names: #support::Plain::variable(self.#names, _scope),)* }
            }
        }
    }
}
