//! The derive that makes one struct both a launch's arguments and its kernel's declarations.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Field, ItemStruct};

pub fn derive(input: ItemStruct) -> TokenStream {
    let (name, expand) = (&input.ident, format_ident!("{}Expand", input.ident));
    let (binds, declarations): (Vec<_>, Vec<_>) = input.fields.iter().map(of_field).unzip();
    quote! {
        impl ::lanewise::plan::KernelArgs for #name {
            fn bind(&self, bindings: &mut ::lanewise::plan::Bindings) {
                #(#binds;)*
            }

            fn declare(&self, parameters: &mut ::lanewise::plan::Parameters) -> #expand {
                #expand { #(#declarations),* }
            }
        }
    }
}

fn of_field(field: &Field) -> (TokenStream, TokenStream) {
    let (name, args) = (&field.ident, quote!(::lanewise::plan::KernelArgs));
    // `#[cube(comptime)]` is the only attribute of that name on a field.
    if field.attrs.iter().any(|attribute| attribute.path().is_ident("cube")) {
        (quote!(bindings.note(&self.#name)), quote!(#name: self.#name.clone()))
    } else {
        (
            quote!(#args::bind(&self.#name, bindings)),
            quote!(#name: #args::declare(&self.#name, parameters)),
        )
    }
}
