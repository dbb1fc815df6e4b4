//! Why a call was refused or failed.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

/// The result of anything that can be refused or can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or failed. A refused call has recorded nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No device could be opened. The text says what to install or choose.
    #[error("{0}")]
    NoDevice(String),

    /// A size is past what the device or the operation allows.
    #[error("{what} is {value}, past the limit of {limit}")]
    Limit {
        /// What was too large.
        what: &'static str,
        /// The size asked for.
        value: u64,
        /// The most that is allowed.
        limit: u64,
    },

    /// A buffer cannot hold what the call would read or write.
    #[error("the {name} buffer holds {bytes} bytes, but {needed} are needed")]
    TooSmall {
        /// The argument.
        name: &'static str,
        /// Its size.
        bytes: u64,
        /// The size that the count calls for. For a count on the GPU, that is its upper bound.
        needed: u64,
    },

    /// Two slices that go item by item have different lengths.
    #[error("there are {items} items, but {others} {name}")]
    LengthMismatch {
        /// The second slice.
        name: &'static str,
        /// The length of the first.
        items: usize,
        /// The length of the second.
        others: usize,
    },

    /// An offset or an index in a slice cannot be right.
    #[error("the {name} at position {position} is {value}, {problem}")]
    Position {
        /// What the slice holds.
        name: &'static str,
        /// Where the first bad one is.
        position: usize,
        /// Its value.
        value: u32,
        /// Why that cannot be.
        problem: String,
    },

    /// Two buffers share memory, and the call writes one of them.
    #[error("the {0} buffer overlaps the {1} buffer")]
    Overlap(&'static str, &'static str),

    /// A buffer does not start on a 4-byte boundary, or on that of a narrower key.
    #[error(
        "the {name} buffer starts at byte {start}, which is not a multiple of 4, or of the size of a narrower key"
    )]
    Misaligned {
        /// The argument.
        name: &'static str,
        /// Its offset or address.
        start: u64,
    },

    /// A wgpu buffer was made without `BufferUsages::STORAGE`.
    #[error("the {0} buffer lacks the STORAGE usage")]
    NotStorage(&'static str),

    /// A buffer, stream or encoder belongs to another device or backend.
    #[error("the {0} belongs to another device")]
    Foreign(&'static str),

    /// The device has no arithmetic for a type.
    #[error("the device has no {0} arithmetic")]
    Unsupported(&'static str),

    /// A sort's bit range is reversed or runs past the key.
    #[error("the bit range {start}..{end} does not lie within a {bits}-bit key")]
    BitRange {
        /// The first bit asked for.
        start: u32,
        /// The bit after the last.
        end: u32,
        /// The width of the key.
        bits: u32,
    },

    /// A setting has a value that cannot work. The text gives the rule.
    #[error("{0}")]
    Invalid(String),

    /// A work graph cannot be built as it was described.
    #[error("the node {node:?} {problem}")]
    Node {
        /// The node at fault.
        node: &'static str,
        /// What is wrong with it.
        problem: String,
    },

    /// A kernel could not be translated or compiled.
    #[error("the {kernel} kernel did not compile: {message}")]
    Compile {
        /// The kernel's name.
        kernel: &'static str,
        /// What the compiler said.
        message: String,
    },

    /// The device has too little memory left. The same call may work once some is freed.
    #[error(transparent)]
    OutOfMemory(Cause),

    /// The device is lost, or a fault has spoilt its CUDA context. A new one must be opened.
    #[error(transparent)]
    DeviceLost(Cause),

    /// The driver reported some other failure.
    #[error(transparent)]
    Device(Cause),
}

impl Error {
    pub(crate) fn check_limit(what: &'static str, value: u64, limit: u64) -> Result<()> {
        if value > limit {
            return Err(Self::Limit { what, value, limit });
        }
        Ok(())
    }

    /// Keeps an error of wgpu's, cudarc's or CubeCL's.
    pub(crate) fn device(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        let source: Arc<dyn StdError + Send + Sync> = cause.into().into();
        let (variant, summary) = kind_of(&*source);
        // wgpu spreads the causes of an error over several indented lines.
        let detail = source.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        variant(Cause { text: format!("{summary}: {detail}"), source: Some(source) })
    }

    #[cfg(wgpu)]
    pub(crate) fn lost() -> Self {
        Self::DeviceLost(LOST.1.to_owned().into())
    }
}

/// A variant, and how its text starts.
type Kind = (fn(Cause) -> Error, &'static str);

const OUT_OF_MEMORY: Kind = (Error::OutOfMemory, "the device is out of memory");
const LOST: Kind = (Error::DeviceLost, "the device is lost, and a new one must be opened");

fn kind_of(error: &(dyn StdError + 'static)) -> Kind {
    #[cfg(feature = "wgpu-30")]
    if let Some(wgpu_30::Error::OutOfMemory { .. }) = error.downcast_ref() {
        return OUT_OF_MEMORY;
    }
    #[cfg(wgpu_31)]
    if let Some(wgpu_31::Error::OutOfMemory { .. }) = error.downcast_ref() {
        return OUT_OF_MEMORY;
    }
    #[cfg(feature = "cuda")]
    if let Some(cudarc::driver::DriverError(code)) = error.downcast_ref() {
        use cudarc::driver::sys::CUresult::*;
        match code {
            CUDA_ERROR_OUT_OF_MEMORY => return OUT_OF_MEMORY,
            // After these, the driver answers every call in the context with the same error.
            CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_LAUNCH_TIMEOUT
            | CUDA_ERROR_ASSERT
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_LAUNCH_FAILED
            | CUDA_ERROR_CONTEXT_IS_DESTROYED => return LOST,
            _ => {}
        }
    }
    (Error::Device, "the device failed")
}

/// A device's failure, which derefs to its text. Its `source` is the error of wgpu or cudarc, if
/// there was one.
#[derive(Clone, Debug)]
pub struct Cause {
    text: String,
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

impl StdError for Cause {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&**self.source.as_ref()?)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl std::ops::Deref for Cause {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl From<String> for Cause {
    fn from(text: String) -> Self {
        Self { text, source: None }
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Cause {}
