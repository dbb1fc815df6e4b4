//! The macros of Lanewise. Use them through `lanewise`.

mod blocking;
mod cube;
mod cube_type;
mod item;
mod kernel_args;
mod parameters;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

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
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Lets a `CubeType` struct be the arguments of one of the library's own kernels.
#[doc(hidden)]
#[proc_macro_derive(KernelArgs)]
pub fn derive_kernel_args(input: TokenStream) -> TokenStream {
    kernel_args::derive(parse_macro_input!(input)).into()
}

/// Puts back the host's form of a function, after CubeCL's attribute has made the device's.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn on_host(original: TokenStream, function: TokenStream) -> TokenStream {
    cube::host::restore(original, function)
}

/// Makes a struct an item: an element of buffers, a parameter, a record, or an operand of collectives.
///
/// Its fields are items or arrays of them, with no padding. It gets `#[repr(C)]`, `Clone`, `Copy`,
/// `Pod`, `Zeroable`, `CubeType` and `Item`. A `#[derive(PartialEq)]` below it serves the device too.
#[proc_macro_attribute]
pub fn item(_: TokenStream, input: TokenStream) -> TokenStream {
    item::attribute(parse_macro_input!(input)).into()
}

/// The part of `#[item]` that is Lanewise's own, for a struct that gets the other traits elsewhere.
#[proc_macro_derive(Item)]
pub fn derive_item(input: TokenStream) -> TokenStream {
    item::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets kernels use a type that no buffer holds, such as a struct with a `bool`, or an enum with no fields.
///
/// This is CubeCL's derive of the same name. With it a struct may also have arrays as fields, and be
/// copied and assigned.
#[proc_macro_derive(CubeType, attributes(cube, expand))]
pub fn derive_cube_type(input: TokenStream) -> TokenStream {
    cube_type::derive(parse_macro_input!(input)).into()
}

/// Makes a struct of buffers and values one parameter of a kernel. For `Scene` it also declares
/// `SceneArgs`, with the same fields, which `record` takes.
#[proc_macro_derive(Parameters)]
pub fn derive_parameters(input: TokenStream) -> TokenStream {
    parameters::derive(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}
