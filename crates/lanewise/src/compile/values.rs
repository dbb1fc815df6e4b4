//! What the layers above ask of the IR while a kernel expands.

use crate::cube::*;

/// The value as it is now. CubeCL's handle to a variable would see later assignments too.
pub(crate) fn snapshot<T: CubePrimitive>(scope: &Scope, value: NativeExpand<T>) -> NativeExpand<T> {
    value.read_value(scope).into()
}

/// The size of a group, in a kernel that CubeCL launches.
#[cfg(feature = "cubecl")]
#[cube]
pub(crate) fn launched_threads() -> comptime_type!((u32, u32, u32)) {
    intrinsic!(|scope| {
        use cubecl::ir::attributes::EntrypointInterface;
        let entry = scope.state().entry_func.get_entrypoint_abi(scope.ctx());
        entry.expect("a kernel has a size").cube_dim.into()
    })
}

/// The traits that CubeCL asks of a type's twin, and that have nothing to do.
macro_rules! twin {
    ([$($parameters:tt)*] $twin:ty) => {
        impl<$($parameters)*> CubeDebug for $twin {}

        impl<$($parameters)*> IntoExpand for $twin {
            type Expand = Self;

            fn into_expand(self, _: &Scope) -> Self {
                self
            }
        }

        impl<$($parameters)*> AsRefExpand for $twin {
            fn __expand_ref_method(&self, _: &Scope) -> &Self {
                self
            }
        }

        impl<$($parameters)*> AsMutExpand for $twin {
            fn __expand_ref_mut_method(&mut self, _: &Scope) -> &mut Self {
                self
            }
        }
    };
}

pub(crate) use twin;
