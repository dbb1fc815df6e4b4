//! A kernel before translation, and what it must be given after.

use super::{Capabilities, Parameters};
use crate::compile::marks::{self, Marks};
use crate::cube::*;
use crate::group::Layout;
use crate::memory::ptx;
use crate::op::Arithmetic;
use crate::wave::Target;
use cubecl::ir::settings::Dim3;
use serde::{Deserialize, Serialize};
use std::{fmt::Debug, sync::Arc};

/// A `#[cube]` function with all of its compile-time choices made.
#[derive(Clone)]
pub struct Kernel {
    name: &'static str,
    /// Equal for two kernels only if they translate alike.
    pub(crate) key: Arc<str>,
    pub(crate) threads: u32,
    /// How many groups should fit on one core at once; the compiler spares registers for that.
    /// Zero leaves it to the compiler.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub(crate) resident: u32,
    /// The 64-bit types that its device has.
    pub(crate) arithmetic: Arithmetic,
    pub(crate) target: Target,
    /// Whether the passes leave its operators as they are.
    is_verbatim: bool,
    body: Arc<dyn Fn(&mut Parameters) + Send + Sync>,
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
    /// `body` cannot capture, so `config` is all that it depends on.
    pub(crate) fn new<Config: Debug + Send + Sync + 'static>(
        name: &'static str,
        (threads, resident): (u32, u32),
        capabilities: &Capabilities,
        config: Config,
        body: fn(&mut Parameters, &Config),
    ) -> Self {
        let target = capabilities.target(threads);
        Self {
            name,
            key: format!("{name} {resident} {target:?} {config:?}").into(),
            threads,
            resident,
            arithmetic: capabilities.arithmetic,
            target,
            is_verbatim: false,
            body: Arc::new(move |parameters| body(parameters, &config)),
        }
    }

    /// For a kernel of built-in operators whose source a user will read.
    #[cfg(feature = "export")]
    pub(crate) fn verbatim(self) -> Self {
        Self { is_verbatim: true, ..self }
    }

    /// The kernel's name, as profilers and errors show it.
    pub fn name(&self) -> &'static str {
        self.name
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

    pub(crate) fn define(&self, addresses: AddressType) -> (KernelDefinition, Signature, Marks) {
        let layout = Layout::new(Target { is_cuda: addresses == AddressType::U64, ..self.target });
        let expand = || {
            let size = Dim3::from((self.threads, 1, 1));
            let settings = KernelSettings::new(size, ExecutionMode::Unchecked, addresses);
            let builder = KernelBuilder::new(settings.kernel_name(self.entry_point()));
            let mut parameters = Parameters::new(builder, layout.clone());
            if layout.target.is_cuda && layout.target.starts_early {
                ptx::await_earlier_launch::expand(parameters.scope());
            }
            (self.body)(&mut parameters);
            parameters
        };
        // The first expansion only finds how much shared memory the collectives need.
        expand();
        let (Parameters { builder, mut signature, .. }, marks) = marks::collect(expand);
        let definition = builder.build();
        signature.block_words = definition.info.dynamic_meta_offset / 4;
        (definition, signature, if self.is_verbatim { Marks::default() } else { marks })
    }
}

impl Debug for Kernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.key)
    }
}
