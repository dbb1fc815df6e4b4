//! A kernel before translation, and what it must be given after.

use super::Arithmetic;
use super::linked::Linked;
use super::marks::{self, Marks};
use crate::cube::*;
use cubecl::ir::settings::Dim3;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use std::sync::Arc;

/// A `#[cube]` function with all of its compile-time choices made.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) name: &'static str,
    /// Equal for two kernels only if they translate alike.
    pub(crate) key: Arc<str>,
    pub(crate) threads: u32,
    /// How many groups should fit on one multiprocessor at once; the compiler spares registers for that.
    /// Zero leaves it to the compiler.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub(crate) occupancy: u32,
    /// The 64-bit types that its device has.
    pub(crate) arithmetic: Arithmetic,
    /// Whether it may start before the launch in front of it ends.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub(crate) starts_early: bool,
    /// Whether the passes leave its operators as they are.
    pub(crate) is_verbatim: bool,
    pub(crate) linked: Option<Arc<Linked>>,
    /// Gives a function that expands the kernel, for CUDA or not. Its first call only finds how
    /// much shared memory the collectives need.
    pub(crate) body: Arc<dyn Fn(bool) -> Expander + Send + Sync>,
}

/// Ends the part of a key that the kernel's own translation depends on.
const LINKED: &str = " linked with ";

pub(crate) type Expander = Box<dyn Fn(&mut Builder)>;

/// A kernel's IR so far, with the bindings and the scalars that it has asked for.
pub(crate) struct Builder {
    kernel: KernelBuilder,
    signature: Signature,
}

impl Builder {
    pub fn scope(&self) -> &Scope {
        &self.kernel.scope
    }

    pub fn bind<T: CubePrimitive>(&mut self, binding: Binding) -> NativeExpand<Box<[T]>> {
        self.signature.bindings.push(binding);
        <Box<[T]> as LaunchArg>::expand(&BufferCompilationArg { inplace: None }, &mut self.kernel)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> NativeExpand<u32> {
        self.signature.scalars.push(scalar);
        <u32 as LaunchArg>::expand(&(), &mut self.kernel)
    }
}

/// What a translated kernel must be given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub bindings: Vec<Binding>,
    pub scalars: Vec<Scalar>,
    /// The size of the block in which CubeCL passes the scalars, which come first in it.
    pub block_words: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Binding {
    /// A position in the launch's slots.
    pub slot: usize,
    pub element_bytes: u64,
    /// Whether it starts at the first item itself, and not at the boundary before it.
    pub exact: bool,
    /// False only where the compiler has found that the kernel never writes it.
    #[cfg_attr(not(wgpu), allow(dead_code))]
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Scalar {
    Start {
        slot: usize,
        unit_bytes: u64,
    },
    /// 1 if two slots are the same memory, else 0.
    Coincide(usize, usize),
    Len {
        slot: usize,
        item_bytes: u64,
    },
    Constant(usize),
    /// A word of the value that the caller gave to `record`.
    Param(usize),
    /// The host's count, or the bound on the GPU's.
    CountBound,
}

impl Kernel {
    /// The kernel's name, as profilers and errors show it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    #[cfg(wgpu)]
    pub(crate) fn link(&mut self, linked: Arc<Linked>) {
        self.key = format!("{}{LINKED}{:x}", self.key, linked.hash).into();
        self.linked = Some(linked);
    }

    /// The key without what is linked, which differs from run to run.
    pub(super) fn own_key(&self) -> &str {
        let own = self.key.rsplit_once(LINKED).filter(|_| self.linked.is_some());
        own.map_or(&self.key, |(own, _)| own)
    }

    /// For the backends that have no bind groups.
    #[cfg(any(feature = "cuda", feature = "cubecl"))]
    pub(crate) fn refuse_linked(&self) -> crate::Result<()> {
        self.linked
            .as_ref()
            .map_or(Ok(()), |_| Err(self.failure("a node of WGSL needs a wgpu device")))
    }

    /// The kernel's WGSL with all that it calls.
    #[cfg(wgpu)]
    pub(crate) fn whole_wgsl(&self, own: String) -> crate::Result<String> {
        let Some(linked) = &self.linked else { return Ok(own) };
        linked.joined_to(&own).map_err(|error| self.failure(error))
    }

    pub(crate) fn failure(&self, message: impl ToString) -> crate::Error {
        crate::Error::Compile { kernel: self.name, message: message.to_string() }
    }

    /// An identifier whatever the name is. The prefix keeps it from hiding a built-in function.
    pub(crate) fn entry_point(&self) -> String {
        let letters = self
            .name
            .chars()
            .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
        "lanewise_".chars().chain(letters).collect()
    }

    #[cfg(test)]
    pub(crate) fn signature(&self) -> Signature {
        self.define(AddressType::U32).1
    }

    pub(super) fn define(&self, addresses: AddressType) -> (KernelDefinition, Signature, Marks) {
        let body = (self.body)(addresses == AddressType::U64);
        let expand = || {
            let size = Dim3::from((self.threads, 1, 1));
            let settings = KernelSettings::new(size, ExecutionMode::Unchecked, addresses);
            let kernel = KernelBuilder::new(settings.kernel_name(self.entry_point()));
            let mut builder = Builder { kernel, signature: Signature::default() };
            body(&mut builder);
            builder
        };
        marks::collect(expand);
        let (Builder { kernel, mut signature }, marks) = marks::collect(expand);
        let definition = kernel.build();
        signature.block_words = definition.info.dynamic_meta_offset / 4;
        (definition, signature, if self.is_verbatim { Marks::default() } else { marks })
    }
}

impl Debug for Kernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.key)
    }
}
