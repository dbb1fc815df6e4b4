//! Why a call was refused or failed.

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

    /// The driver reported a failure, such as a lack of memory.
    #[error("the device failed: {0}")]
    Device(String),
}

impl Error {
    pub(crate) fn check_limit(what: &'static str, value: u64, limit: u64) -> Result<()> {
        if value > limit {
            return Err(Self::Limit { what, value, limit });
        }
        Ok(())
    }

    pub(crate) fn device(cause: impl std::fmt::Display) -> Self {
        Self::Device(one_line(cause))
    }
}

/// wgpu spreads the causes of an error over several indented lines.
fn one_line(text: impl std::fmt::Display) -> String {
    text.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
