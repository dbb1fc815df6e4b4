//! The buffers and the count of one call in the matrix, and the checks after it.

use crate::harness::*;
use lanewise::plan::Operation;
use lanewise::{Commands, Count, Gpu, Input, Output, Prepared, Segments, Tally};

/// A buffer of a call, and the words that it must then start with. `None` is any words.
type Slot<'g> = Option<(Guarded<'g, u32>, Option<Vec<u32>>)>;

const MAX_BUFFERS: usize = 9;

/// A device, and the counts that each operation is tried with there.
pub struct Column<'g> {
    pub gpu: &'g Gpu,
    pub capacity: usize,
    pub counts: Vec<usize>,
    pub seed: usize,
}

/// Text that is printed if a check fails while it lives.
pub struct OnFailure(pub String);

impl Drop for OnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.0);
        }
    }
}

/// Hands out buffers, each at another alignment and among junk.
pub struct Call<'a, 'g> {
    gpu: &'g Gpu,
    slots: std::slice::IterMut<'a, Slot<'g>>,
    /// The items that a buffer needs: for a count on the GPU, more than there are.
    room: usize,
    len: usize,
    round: usize,
}

impl Column<'_> {
    /// Prepares once in junk, and records a call for each count in one submission.
    pub fn check<Op: Operation, Data>(
        &self,
        operation: Op,
        data: impl Fn(usize, usize) -> Data,
        record: impl Fn(&Prepared<Op>, &mut Commands, &mut Call, &Data) -> lanewise::Result<()>,
    ) {
        let operation = prepare_in_junk(self.gpu, operation);
        let mut calls = Vec::from_iter(self.counts.iter().map(|_| [const { None }; MAX_BUFFERS]));
        let record_all = |commands: &mut Commands| {
            self.counts.iter().zip(&mut calls).zip(self.seed..).try_for_each(
                |((&len, slots), round)| {
                    let room = if round % 2 == 1 { self.capacity.min(len + 5000) } else { len };
                    let mut call =
                        Call { gpu: self.gpu, slots: slots.iter_mut(), room, len, round };
                    record(&operation, commands, &mut call, &data(len, round))
                },
            )
        };
        self.gpu.submit(record_all).unwrap();
        for (len, slots) in self.counts.iter().zip(calls) {
            for (position, (buffer, expected)) in slots.into_iter().flatten().enumerate() {
                let _shown = OnFailure(format!("with {len} items, in buffer {position}"));
                buffer.assert_holds(&expected.unwrap_or_else(|| buffer.read()));
            }
        }
    }
}

impl<'a, 'g> Call<'a, 'g> {
    fn slot(
        &mut self,
        before: &[u32],
        room: usize,
        after: Option<&[u32]>,
    ) -> &'a mut Guarded<'g, u32> {
        let words = [before, &junk(room.saturating_sub(before.len()))].concat();
        let buffer = Guarded::new(self.gpu, &words, self.round + self.round / 7 * self.slots.len());
        &mut self.slots.next().unwrap().insert((buffer, after.map(Vec::from))).0
    }

    fn room_for<T>(&self) -> usize {
        self.room * size_of::<T>() / 4
    }

    /// It must be intact afterwards.
    pub fn input<T>(&mut self, words: &[u32]) -> Input<'a, T> {
        self.slot(words, self.room_for::<T>() + 1, Some(words)).input().cast()
    }

    pub fn output<T>(&mut self, expected: &[u32]) -> Output<'a, T> {
        self.slot(&[], expected.len().max(self.room_for::<T>() + 1), Some(expected)).output().cast()
    }

    pub fn in_place<T>(&mut self, before: &[u32], after: &[u32]) -> Output<'a, T> {
        self.slot(before, self.room_for::<T>() + 1, Some(after)).output().cast()
    }

    /// Only the words round it are checked.
    pub fn unchecked<T>(&mut self, len: usize) -> Output<'a, T> {
        self.slot(&[], len * size_of::<T>() / 4, None).output().cast()
    }

    pub fn tallies(&mut self, counts: &[usize]) -> Output<'a, Tally> {
        let tallies = Vec::from_iter(counts.iter().map(|&count| tally_of(count, count)));
        self.output::<u32>(bytemuck::cast_slice(&tallies)).cast()
    }

    pub fn count(&mut self) -> Count<'a> {
        self.count_of(self.len, self.room)
    }

    /// In odd rounds it is on the GPU. One that is at its bound is then given as far more.
    pub fn count_of(&mut self, len: usize, bound: usize) -> Count<'a> {
        if self.round % 2 == 0 {
            return len.into();
        }
        let word = [if len == bound { u32::MAX } else { len as u32 }];
        Count::on_gpu(self.slot(&word, 1, Some(&word)).input()).at_most(bound)
    }

    pub fn segments(&mut self, offsets: &[u32]) -> Segments<'a> {
        let (count, bound) = (offsets.len() - 1, offsets.len() - 1 + self.round % 3);
        Segments::offsets(
            self.slot(offsets, bound + 1, Some(offsets)).input(),
            self.count_of(count, bound),
        )
    }
}
