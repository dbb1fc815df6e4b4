//! Plans: an algorithm as kernel launches over buffer slots, with the scratch that it needs.
//!
//! A plan is made from [`Capabilities`] alone, so it can be built and inspected with no GPU.

mod call;
mod capabilities;
mod kernel_args;
mod nesting;
mod parameters;
mod scratch;
#[cfg(test)]
mod tests;

pub use crate::compile::Kernel;
pub(crate) use crate::compile::Signature;
pub(crate) use crate::memory::Slot;
#[cfg_attr(not(wgpu), allow(unused_imports))]
pub(crate) use call::{Call, Dispatch, Range};
pub use capabilities::{Capabilities, Restrictions};
pub(crate) use kernel_args::{Bindings, Coincide, KernelArgs, Params, sequence};
pub(crate) use lanewise_derive::KernelArgs;
pub(crate) use nesting::InnerCount;
pub(crate) use parameters::Parameters;
pub use scratch::ScratchSize;

use crate::cubecl::prelude::Scope;
use crate::group::GroupExpand;
use crate::op::Arithmetic;
use crate::{Error, Result};
use nesting::Nested;
use scratch::Region;
use std::sync::Arc;

/// A description of work, which a [`Context`](crate::Context) prepares.
pub trait Operation {
    /// Chooses kernels and scratch for a device. Allocates and compiles nothing.
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan>;
}

/// The launches and scratch of one operation on one kind of device.
#[derive(Clone, Debug)]
pub struct Plan {
    #[cfg_attr(not(wgpu), allow(dead_code, reason = "it labels wgpu's passes"))]
    pub(crate) name: &'static str,
    pub(crate) capacity: u32,
    pub(crate) capabilities: Capabilities,
    pub(crate) arguments: Vec<BufferSpec>,
    pub(crate) regions: Vec<Region>,
    pub(crate) launches: Vec<Step>,
    /// Names for the stretches of `launches` that can be recorded apart, each with its end.
    pub(crate) stages: Vec<(String, usize)>,
    /// It lies within one stage.
    pub(crate) repeat: Option<Repeat>,
    /// Words that are uploaded when the plan is prepared.
    pub(crate) table: Option<Arc<[u32]>>,
    scratch: ScratchSize,
}

/// Launches that a call takes once for each batch of its count, so not at all for a count of 0.
#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pub launches: std::ops::Range<usize>,
    /// The items of a full batch.
    pub items: u32,
}

/// A buffer that the caller gives to each `record`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferSpec {
    pub name: &'static str,
    pub item_bytes: u64,
    pub extent: Extent,
    pub written: bool,
    /// The argument that this output may replace.
    pub in_place_of: Option<usize>,
}

/// How many items of an argument a call touches.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    /// The count.
    Count,
    /// One more than the count.
    CountAndOne,
    /// As many as it holds, up to the count. The kernel reports the ones that do not fit.
    AtMostCount,
    /// The count, up to this many.
    CountUpTo(u64),
    /// This many for each of the count.
    Times(u64),
    /// As many as a word of the call's parameters says, which is `most` or fewer.
    Given { param: usize, most: u64 },
    /// This many, whatever the count is.
    Exactly(u64),
    /// All that it holds. The kernel checks each access.
    Whole,
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub kernel: Kernel,
    slots: Vec<Slot>,
    constants: Vec<u32>,
    pub grid: Grid,
    pub when: When,
    /// Which of the call's lists of bind groups it gets.
    pub bind_groups: Option<usize>,
    nested: Nested,
}

/// One group for each `items_per_group` of the count, within `1..=max_groups`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub items_per_group: u32,
    pub max_groups: u32,
}

impl Step {
    pub fn when(&mut self, when: When) -> &mut Self {
        self.when = when;
        self
    }

    /// The launch takes this count in place of the call's.
    pub fn for_count(&mut self, count: u32) {
        self.nested.count = Some(count);
    }

    /// Adds the buffers that a user's code declares, after the library's own arguments.
    pub fn with_users(&mut self, buffers: &[Slot]) -> &mut Self {
        self.slots.extend(buffers);
        self
    }
}

impl Grid {
    pub const SINGLE: Self = Self { items_per_group: 1, max_groups: 1 };

    pub fn new(items_per_group: u32, max_groups: u32, capabilities: &Capabilities) -> Self {
        Self { items_per_group, max_groups: max_groups.clamp(1, capabilities.groups) }
    }

    /// The same groups for every count.
    pub fn fixed(groups: u32, capabilities: &Capabilities) -> Self {
        Self::new(0, groups, capabilities)
    }

    pub fn groups(self, count: u32) -> u32 {
        match self.items_per_group {
            0 => self.max_groups,
            items => count.div_ceil(items).clamp(1, self.max_groups),
        }
    }
}

/// The calls that a launch takes part in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Always,
    InPlace,
    Apart,
    /// Those in which this word of the parameters is greater.
    Above {
        param: usize,
        value: u32,
    },
}

impl BufferSpec {
    pub fn input(name: &'static str, item_words: usize) -> Self {
        Self {
            name,
            item_bytes: 4 * item_words as u64,
            extent: Extent::Count,
            written: false,
            in_place_of: None,
        }
    }

    pub fn output(name: &'static str, item_words: usize, extent: Extent) -> Self {
        Self { extent, written: true, ..Self::input(name, item_words) }
    }

    pub fn with_extent(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    /// For items that may be narrower than a word.
    pub fn of_bytes(self, item_bytes: u64) -> Self {
        Self { item_bytes, ..self }
    }

    pub fn replacing(name: &'static str, item_words: usize, input: Slot) -> Self {
        let Slot::Argument(input) = input else { unreachable!("an output replaces an argument") };
        Self { in_place_of: Some(input), ..Self::output(name, item_words, Extent::Count) }
    }
}

impl Plan {
    pub(crate) const TABLE: &str = "constant table";

    pub(crate) fn new(
        name: &'static str,
        capacity: usize,
        capabilities: &Capabilities,
    ) -> Result<Self> {
        Error::check_limit("the number of items", capacity as u64, u32::MAX.into())?;
        Ok(Self {
            name,
            capacity: capacity as u32,
            capabilities: capabilities.clone(),
            arguments: Vec::new(),
            regions: Vec::new(),
            launches: Vec::new(),
            stages: Vec::new(),
            repeat: None,
            table: None,
            scratch: ScratchSize::default(),
        })
    }

    /// The scratch memory that the plan needs.
    pub fn scratch(&self) -> &ScratchSize {
        &self.scratch
    }

    /// The most items that go through the launches at once. It is less than the capacity only for
    /// a graph that its [budget](crate::graph::Graph::budget) cuts into batches.
    pub fn batch(&self) -> usize {
        self.repeat.as_ref().map_or(self.capacity, |repeat| repeat.items) as usize
    }

    /// The kernel of each launch. Those that each batch repeats are listed once.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.launches.iter().map(|launch| &launch.kernel)
    }

    /// Adds a launch that every call has. `bounds` are a group's threads, and its occupancy or 0.
    pub(crate) fn launch<Args: KernelArgs>(
        &mut self,
        name: &'static str,
        kernel: fn(&Scope, &mut GroupExpand, &mut Args::ExpandType),
        args: Args,
        bounds: (u32, u32),
        grid: Grid,
    ) -> &mut Step
    where
        Args::ExpandType: 'static,
    {
        let body = move |parameters: &mut Parameters, mut args| {
            kernel(parameters.scope(), &mut parameters.group(), &mut args);
        };
        self.launch_with(name, body, args, bounds, grid)
    }

    /// As [`Self::launch`], for a kernel that goes on to declare a user's parameters.
    pub(crate) fn launch_with<Args: KernelArgs>(
        &mut self,
        name: &'static str,
        body: impl Fn(&mut Parameters, Args::ExpandType) + Send + Sync + 'static,
        args: Args,
        bounds: (u32, u32),
        grid: Grid,
    ) -> &mut Step {
        let mut bindings = Bindings::default();
        args.bind(&mut bindings);
        let Bindings { slots, constants, item_bytes, form } = bindings;
        // A call's buffers are checked by their arguments' sizes, which is what keeps a view within them.
        for (slot, bytes) in item_bytes {
            if let Slot::Argument(index) = slot {
                assert_eq!(bytes, self.arguments[index].item_bytes, "{name} mistakes its items");
            }
        }
        let kernel = Kernel::new(name, bounds, &self.capabilities, &form, move |parameters| {
            let args = args.declare(parameters);
            body(parameters, args);
        });
        self.launches.push_mut(Step {
            kernel,
            slots,
            constants,
            grid,
            when: When::Always,
            bind_groups: None,
            nested: Nested::NONE,
        })
    }

    /// The plan of some of the launches, which include all that repeat or none of them.
    pub(crate) fn cut_to(&self, launches: std::ops::Range<usize>) -> Self {
        let repeat = self.repeat.clone().filter(|repeat| launches.contains(&repeat.launches.start));
        let repeat = repeat.map(|Repeat { launches: own, items }| {
            assert!(own.end <= launches.end, "a stage ends within the launches that repeat");
            Repeat { launches: own.start - launches.start..own.end - launches.start, items }
        });
        Self {
            launches: self.launches[launches].to_vec(),
            stages: Vec::new(),
            repeat,
            ..self.clone()
        }
    }

    pub(crate) fn require(&self, needed: Arithmetic) -> Result<()> {
        let present = self.capabilities.arithmetic;
        if needed.float64 && !present.float64 {
            Err(Error::Unsupported("f64"))
        } else if needed.int64 && !present.int64 {
            Err(Error::Unsupported("64-bit integer"))
        } else {
            Ok(())
        }
    }

    /// Declares a buffer that `record` gives by the same name.
    pub(crate) fn argument(&mut self, argument: BufferSpec) -> Result<Slot> {
        let capacity = u64::from(self.capacity);
        let items = match argument.extent {
            Extent::Count | Extent::AtMostCount => capacity,
            Extent::CountUpTo(most) => capacity.min(most),
            Extent::Times(items) => capacity.saturating_mul(items),
            Extent::Exactly(items) | Extent::Given { most: items, .. } => items,
            Extent::CountAndOne | Extent::Whole => 0,
        };
        let most = self.capabilities.max_items(argument.item_bytes);
        Error::check_limit("the number of items", items, most)?;
        assert!(
            self.arguments.iter().all(|other| other.name != argument.name),
            "a name stands twice"
        );
        self.arguments.push(argument);
        Ok(Slot::Argument(self.arguments.len() - 1))
    }

    /// Where an argument stands. A name may have underscores for its spaces.
    pub(crate) fn position(&self, name: &str) -> usize {
        let letters = name.bytes().map(|letter| if letter == b'_' { b' ' } else { letter });
        let is_it = |own: &BufferSpec| own.name == name || own.name.bytes().eq(letters.clone());
        let position = self.arguments.iter().position(is_it);
        position.unwrap_or_else(|| panic!("the plan of {} has no buffer {name:?}", self.name))
    }

    /// What was given for each argument, if anything.
    pub(crate) fn in_order<T>(
        &self,
        given: impl IntoIterator<Item = (&'static str, T)>,
    ) -> Vec<Option<T>> {
        let mut ordered = Vec::from_iter(self.arguments.iter().map(|_| None));
        given.into_iter().for_each(|(name, each)| ordered[self.position(name)] = Some(each));
        ordered
    }

    /// The most that a word of the parameters may be, where it gives an argument's extent.
    pub(crate) fn max_param(&self, word: usize) -> u64 {
        let most = self.arguments.iter().find_map(|argument| match argument.extent {
            Extent::Given { param, most } if param == word => Some(most),
            _ => None,
        });
        most.expect("an extent depends on the word")
    }

    /// Declares an argument that the plan gives itself.
    pub(crate) fn constant_table(&mut self, words: Arc<[u32]>, item_words: usize) -> Result<Slot> {
        let extent = Extent::Exactly((words.len() / item_words) as u64);
        self.table = Some(words);
        self.argument(BufferSpec::input(Self::TABLE, item_words).with_extent(extent))
    }

    pub(crate) fn reserve(&mut self, words: u64) -> Result<Slot> {
        Error::check_limit(
            "the size of a scratch region",
            4 * words,
            self.capabilities.binding_bytes,
        )?;
        self.regions.push(self.scratch.place(4 * words, &self.capabilities));
        Ok(Slot::Scratch(self.regions.len() - 1))
    }
}
