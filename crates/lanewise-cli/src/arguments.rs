//! The command line's grammar.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use lanewise::device::Edge;
use lanewise::export::{Collective, Language, NumberType, Team};
use lanewise_cli::materials::Mode;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// GPU parallel primitives, on NumPy .npy files and with NumPy's answers. An array of several dimensions is worked on row by row.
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
    /// Writes wave and group collectives as functions for a shader of your own
    Export(Exporting),
    #[command(flatten)]
    Array(ArrayCommand),
}

/// A parser whose help lists a library type's choices.
macro_rules! one_of {
    ($choice:ty) => {
        PossibleValuesParser::new(
            <$choice>::ALL
                .iter()
                .map(|choice| PossibleValue::new(choice.name()).help(choice.meaning())),
        )
        .try_map(|name| name.parse::<$choice>())
    };
}

#[derive(Args)]
pub struct Exporting {
    /// The shader's language
    #[arg(long, value_parser = one_of!(Language))]
    pub lang: Language,
    /// The threads in a group of the shader
    #[arg(long, default_value_t = 256)]
    pub group_size: u32,
    /// The type of the values and keys
    #[arg(long = "type", value_name = "TYPE", default_value = "u32", value_parser = one_of!(NumberType))]
    pub number: NumberType,
    /// The collectives, with commas between them
    #[arg(long, required = true, value_delimiter = ',', value_parser = one_of!(Collective))]
    pub ops: Vec<Collective>,
    /// Writes the functions for these threads alone [default: both]
    #[arg(long, value_parser = one_of!(Team))]
    pub team: Option<Team>,
    /// Uses no wave operation of the device, and emulates waves of this width
    #[arg(long, value_name = "WIDTH", num_args = 0..=1, default_missing_value = "32")]
    pub emulated_waves: Option<u32>,
    /// The keys that each thread gives to a sort: a power of two up to 32
    #[arg(long, default_value_t = 1)]
    pub items: u32,
    /// What every name starts with
    #[arg(long, default_value = "lw")]
    pub prefix: String,
    /// Where to write the source [default: print it]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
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
    /// Combines all items into one. Sums of integers have 64 bits
    Reduce(Reducing),
    /// Combines each item with those before it
    Scan(Scanning),
    /// Keeps the items whose flag is not zero, in order
    Select(Selecting),
    /// Collapses each run of equal neighbours into one. Both zeros are equal, and so are all NaNs
    Unique(Collapsing),
    /// Sorts stably. Both zeros are equal, and NaN is the largest
    Sort(Sorting),
    /// Counts the items in bins of one width. The last bin holds its upper edge, and none holds NaN
    Histogram(Counting),
    /// Finds the largest items, best first. Ties go to the lowest index, and NaN ranks as in a sort
    TopK(Ranking),
}

#[derive(Args)]
pub struct Segmenting {
    /// Works on each segment by itself: n + 1 ascending integer offsets make n segments
    #[arg(long, value_name = "OFFSETS")]
    pub segments: Option<PathBuf>,
}

#[derive(Args)]
pub struct Reducing {
    /// The items
    pub input: PathBuf,
    /// How to combine them. Those that start with `nan` skip NaN
    #[arg(long, default_value = "sum")]
    pub op: Reduction,
    /// Where to write the results [default: print them, one on each line]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub split: Segmenting,
}

#[derive(Args)]
pub struct Scanning {
    /// The items
    pub input: PathBuf,
    /// Where to write the results
    #[arg(short, long)]
    pub output: PathBuf,
    /// How to combine them. Those that start with `nan` skip NaN
    #[arg(long, default_value = "sum")]
    pub op: Operator,
    /// Leaves each item out of its own result
    #[arg(long)]
    pub exclusive: bool,
    #[command(flatten)]
    pub split: Segmenting,
}

#[derive(Args)]
pub struct Selecting {
    /// The items
    pub input: PathBuf,
    /// A bool or an integer for each item
    #[arg(long)]
    pub flags: PathBuf,
    /// Where to write the kept items
    #[arg(short, long)]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Collapsing {
    /// The items
    pub input: PathBuf,
    /// Where to write an item for each run
    #[arg(short, long)]
    pub output: PathBuf,
    /// Where to write the length of each run, as uint32
    #[arg(long)]
    pub counts: Option<PathBuf>,
}

#[derive(Args)]
pub struct Sorting {
    /// The keys
    pub input: PathBuf,
    /// Where to write the sorted keys
    #[arg(short, long)]
    pub output: PathBuf,
    /// Puts the greatest key first
    #[arg(long)]
    pub descending: bool,
    /// Where to write each sorted key's index along the input's last axis, as uint32
    #[arg(long)]
    pub indices: Option<PathBuf>,
    /// Orders by bits A to B - 1 of each key alone. A signed or float key is first made the unsigned
    /// number that orders as it does
    #[arg(long, value_name = "A..B", value_parser = parse_bits)]
    pub bits: Option<Range<u32>>,
    #[command(flatten)]
    pub split: Segmenting,
}

#[derive(Args)]
pub struct Counting {
    /// The items
    pub input: PathBuf,
    /// The number of bins, from 1 to 1048576
    #[arg(long)]
    pub bins: usize,
    /// The lower edge of the first bin, and the upper edge of the last
    #[arg(long, value_name = "LO..HI", value_parser = parse_range, allow_hyphen_values = true)]
    pub range: Range<Edge>,
    /// Where to write the counts, as uint32
    #[arg(short, long)]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Ranking {
    /// The items
    pub input: PathBuf,
    /// How many to find; all, if there are fewer
    #[arg(short)]
    pub k: usize,
    /// Where to write them
    #[arg(short, long)]
    pub output: PathBuf,
    /// Where to write their indices along the input's last axis, as uint32
    #[arg(long)]
    pub indices: Option<PathBuf>,
    /// Finds the smallest instead
    #[arg(long)]
    pub smallest: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Reduction {
    Sum,
    Min,
    Max,
    Argmin,
    Argmax,
    Nansum,
    Nanmin,
    Nanmax,
    Nanargmin,
    Nanargmax,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Operator {
    Sum,
    Min,
    Max,
    Nansum,
    Nanmin,
    Nanmax,
}

impl ArrayCommand {
    pub fn input(&self) -> &Path {
        let (Self::Reduce(Reducing { input, .. })
        | Self::Scan(Scanning { input, .. })
        | Self::Select(Selecting { input, .. })
        | Self::Unique(Collapsing { input, .. })
        | Self::Sort(Sorting { input, .. })
        | Self::Histogram(Counting { input, .. })
        | Self::TopK(Ranking { input, .. })) = self;
        input
    }
}

fn parse_bits(text: &str) -> Result<Range<u32>, &'static str> {
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    text.split_once("..").and_then(parse).ok_or("a bit range looks like 8..24")
}

fn parse_range(text: &str) -> Result<Range<Edge>, &'static str> {
    let edge = |text: &str| text.parse().map(Edge::Integer).or(text.parse().map(Edge::Float)).ok();
    // In 1...5 either number could own the third dot.
    let ends = text.split_once("..").filter(|_| !text.contains("..."));
    ends.and_then(|(low, high)| Some(edge(low)?..edge(high)?)).ok_or("a range looks like -1..2.5")
}
