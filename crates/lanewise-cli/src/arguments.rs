//! The command line's grammar.

use clap::{Args, Parser, Subcommand, ValueEnum};
use lanewise_cli::materials::Mode;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// GPU parallel primitives, on one-dimensional NumPy .npy files of 32- or 64-bit numbers.
#[derive(Parser)]
#[command(name = "lanewise", version)]
pub struct Arguments {
    /// An id from `lanewise devices`, a backend such as cuda or vulkan, or part of a name
    #[arg(
        long,
        global = true,
        env = "LANEWISE_DEVICE",
        default_value = "",
        hide_default_value = true
    )]
    pub device: String,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Lists the devices, and marks the one that would be used
    Devices,
    /// Runs each showcase, and checks it against the CPU
    Demo {
        /// Where to write the material showcase's picture, as a PNG
        #[arg(long)]
        picture: Option<PathBuf>,
    },
    /// Classifies a map of material IDs and composes it, as a work graph
    Classify(Classification),
    #[command(flatten)]
    Array(ArrayCommand),
}

#[derive(Args)]
pub struct Classification {
    /// A PNG whose distinct colours are the materials, or a two-dimensional .npy of IDs
    pub map: PathBuf,
    /// How the compose nodes are launched
    #[arg(long, default_value = "fixed")]
    pub mode: Mode,
    /// Where to write the composed picture, as a PNG
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// Where to write the records that each node received, as a .npy of uint32
    #[arg(long)]
    pub counts: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum ArrayCommand {
    /// Combines all items into one. Integers wrap; min and max skip NaN
    Reduce {
        /// The items
        input: PathBuf,
        /// How to combine them
        #[arg(long, default_value = "sum")]
        op: Reduction,
        /// Where to write the result [default: print it]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Combines each item with those before it
    Scan {
        /// The items
        input: PathBuf,
        /// Where to write the results
        #[arg(short, long)]
        output: PathBuf,
        /// How to combine them
        #[arg(long, default_value = "sum")]
        op: Operator,
        /// Leaves each item out of its own result
        #[arg(long)]
        exclusive: bool,
    },
    /// Keeps the items whose flag is not zero, in order
    Select {
        /// The items
        input: PathBuf,
        /// A bool or an integer for each item
        #[arg(long)]
        flags: PathBuf,
        /// Where to write the kept items
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Sorts stably. Floats are in IEEE 754 total order
    Sort {
        /// The keys
        input: PathBuf,
        /// Where to write the sorted keys
        #[arg(short, long)]
        output: PathBuf,
        /// Puts the greatest key first
        #[arg(long)]
        descending: bool,
        /// Where to write each sorted key's index in the input, as uint32
        #[arg(long)]
        indices: Option<PathBuf>,
        /// Orders by bits A to B - 1 of each key alone
        #[arg(long, value_name = "A..B", value_parser = parse_bits)]
        bits: Option<Range<u32>>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Reduction {
    Sum,
    Min,
    Max,
    Argmin,
    Argmax,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Operator {
    Sum,
    Min,
    Max,
}

impl ArrayCommand {
    pub fn input(&self) -> &Path {
        let (Self::Reduce { input, .. }
        | Self::Scan { input, .. }
        | Self::Select { input, .. }
        | Self::Sort { input, .. }) = self;
        input
    }
}

fn parse_bits(text: &str) -> Result<Range<u32>, &'static str> {
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    text.split_once("..").and_then(parse).ok_or("a bit range looks like 8..24")
}
