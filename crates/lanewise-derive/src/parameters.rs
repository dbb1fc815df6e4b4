//! The derive that makes a struct the parameters of a user's kernel.

use crate::cube::arrays;
use crate::cube_type;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Fields, ItemStruct};

pub fn derive(input: ItemStruct) -> syn::Result<TokenStream> {
    let Fields::Named(fields) = &input.fields else {
        return Err(Error::new_spanned(&input.ident, "parameters are a struct with named fields"));
    };
    let (name, visibility, fields) = (&input.ident, &input.vis, &fields.named);
    let (twin, on_host) = (format_ident!("{name}Expand"), format_ident!("{name}Args"));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let names = Vec::from_iter(input.fields.members());
    let mut types = Vec::from_iter(fields.iter().map(|field| field.ty.clone()));
    types.iter_mut().for_each(arrays::map_type);
    let (device, cube) = (quote!(::lanewise::device), quote!(::lanewise::cubecl::prelude));
    let as_parameters = Vec::from_iter(types.iter().map(|kind| {
        quote_spanned!(kind.span()=> <<#kind as #cube::CubeType>::ExpandType as #device::Parameter>)
    }));

    // The host's struct has a type parameter for each field, so that it takes any kind of buffer.
    let given = Vec::from_iter((0..names.len()).map(|field| format_ident!("Given{field}")));
    let own = input.generics.params.iter();
    let predicates = input.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let of_host = quote!(<'lanewise, #(#own,)* #(#given),*>);
    let for_host = quote! {
        for #on_host<#(#given),*> where #(#predicates,)* #(#given: ::lanewise::Argument<'lanewise, #types>),*
    };
    let docs = fields.iter().map(|field| {
        let lines = field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
        quote!(#(#lines)*)
    });
    let summary = format!("What `record` takes for a [`{name}`].");
    let bounded =
        cube_type::with_bound_on_fields(&input.generics, &input.fields, quote!(#device::Parameter));
    let bounds =
        if input.generics.params.is_empty() { bounds } else { bounded.where_clause.as_ref() };
    let on_device = cube_type::derive(input.clone().into());
    Ok(quote! {
        #on_device

        impl #generics #device::Parameter for #twin #arguments #bounds {
            type Declared = #name #arguments;

            fn need(needs: &mut #device::Needs, name: &str) {
                #(#as_parameters::need(needs, &#device::Needs::field(name, ::core::stringify!(#names)));)*
                // Only the device reads the fields, which rustc cannot see.
                let _ = |own: Self::Declared| (#(own.#names,)*);
            }

            fn take(source: &mut #device::Source) -> Self {
                Self { #(#names: #as_parameters::take(source),)* }
            }
        }

        #[doc = #summary]
        #visibility struct #on_host<#(#given),*> {
            #(#docs pub #names: #given,)*
        }

        impl #of_host ::lanewise::Argument<'lanewise, #name #arguments> #for_host {
            fn give(self, given: &mut #device::Given<'lanewise>) {
                #(::lanewise::Argument::<#types>::give(self.#names, given);)*
            }
        }

        impl #of_host ::lanewise::Arguments<'lanewise, (#name #arguments,)> #for_host {
            fn give_all(self, given: &mut #device::Given<'lanewise>) {
                ::lanewise::Argument::<#name #arguments>::give(self, given);
            }
        }
    })
}
