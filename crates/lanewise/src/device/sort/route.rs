//! The buffers of a sort, and the way of the data through them.

use super::Settings;
use crate::Result;
use crate::plan::{BufferSpec, Extent, Plan, Slot};

/// Keys and their values.
pub(super) type Pair = [Slot; 2];

/// Passes write to `output` and `spare` in turn.
pub(super) struct Route {
    pub input: Pair,
    pub output: Pair,
    pub spare: Pair,
    /// `output`, less what the caller does not want.
    last: Pair,
}

impl Route {
    /// `extent` is that of each of the caller's buffers.
    pub fn declare(plan: &mut Plan, settings: &Settings, extent: Extent) -> Result<Self> {
        let (item_bytes, value_words) = (settings.key.item_bytes(), settings.value_words);
        let copy_of = |plan: &mut Plan, bytes: u64| {
            plan.reserve((settings.capacity as u64 * bytes).div_ceil(4))
        };
        let declare =
            |plan: &mut Plan, argument: BufferSpec| plan.argument(argument.with_extent(extent));
        let keys = declare(plan, BufferSpec::input("keys", 0).of_bytes(item_bytes))?;
        let (input, output, last);
        if settings.argsort {
            let indices = declare(plan, BufferSpec::output("indices", 1, extent))?;
            input = [keys, Slot::Empty];
            output = [copy_of(plan, item_bytes)?, indices];
            last = [Slot::Empty, indices];
        } else {
            let sorted_keys =
                declare(plan, BufferSpec::replacing("sorted keys", 0, keys).of_bytes(item_bytes))?;
            let (mut values, mut sorted_values) = (Slot::Empty, Slot::Empty);
            if value_words > 0 {
                values = declare(plan, BufferSpec::input("values", value_words))?;
                sorted_values =
                    declare(plan, BufferSpec::replacing("sorted values", value_words, values))?;
            }
            input = [keys, values];
            output = [sorted_keys, sorted_values];
            last = output;
        }
        let spare = [copy_of(plan, item_bytes)?, copy_of(plan, 4 * value_words as u64)?];
        Ok(Self { input, output, spare, last })
    }

    /// Where the data lies before the first pass, and after each.
    pub fn stops(&self, passes: u32, ends_in_output: bool) -> Vec<Pair> {
        let after = |pass: u32| match passes - pass + u32::from(!ends_in_output) {
            0 => self.last,
            hops_left if hops_left.is_multiple_of(2) => self.output,
            _ => self.spare,
        };
        std::iter::once(self.input).chain((1..=passes).map(after)).collect()
    }
}
