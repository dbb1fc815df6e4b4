//! Arrays. CubeCL has no device type for `[T; N]`, and no other crate may give it one, so on the
//! device it is the library's `Fixed<T, N>`.

use super::is_comptime;
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Signature, Type, TypeArray, parse_quote};

pub fn map_type(kind: &mut Type) {
    Mapper.visit_type_mut(kind);
}

pub(super) fn map_signature(signature: &mut Signature) {
    for parameter in &mut signature.inputs {
        if let FnArg::Typed(parameter) = parameter
            && !is_comptime(&parameter.attrs)
        {
            map_type(&mut parameter.ty);
        }
    }
    Mapper.visit_return_type_mut(&mut signature.output);
}

struct Mapper;

impl VisitMut for Mapper {
    fn visit_type_mut(&mut self, kind: &mut Type) {
        visit_mut::visit_type_mut(self, kind);
        if let Type::Array(TypeArray { elem, len, .. }) = kind {
            *kind = parse_quote!(::lanewise::__support::Fixed<#elem, { #len }>);
        }
    }
}
