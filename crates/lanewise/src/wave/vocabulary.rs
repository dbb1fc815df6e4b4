//! The methods that a wave and a group both have, written once.
//!
//! This file is a module of both `wave` and `group`, where `Team` names that module's type. It
//! builds on the few methods that differ: `members`, `shuffle_words`, `broadcast_words`,
//! `reduce_words`, `scan_words`, `collect_votes` and `count_votes`.

use super::{Team, TeamExpand};
use crate::cube::*;
use crate::memory::{Atomics, Items, Read, Registers, Write};
use crate::op::{
    BitAnd, BitOr, BitXor, Comparator, Item, Max, Min, Monoid, Number, Numbers, Operator, Order,
    PackedWord, Packing, Product, RadixKey, Sum, Value, Words, follow, loaded,
};
use crate::wave::thread_items::{componentwise, finish_scan, scan_in_thread};
use crate::wave::{Ballot, Network, Peers, Scanned};

/// Votes and matching.
#[cube]
impl Team {
    /// Whether this is thread 0.
    #[doc(alias("WaveIsFirstLane"))]
    pub fn is_first(&self) -> bool {
        self.index() == 0
    }

    /// One bit for each thread that votes true.
    #[doc(alias("WaveActiveBallot"))]
    pub fn ballot(&mut self, vote: bool) -> Ballot {
        let mut ballot = self.collect_votes(vote);
        #[unroll]
        for i in 0..ballot.word_count() {
            ballot.words.set(i, self.common(ballot.words.get(i), Words::of::<bool>(vote)));
        }
        ballot
    }

    /// The number of threads that vote true.
    #[doc(alias("WaveActiveCountBits"))]
    pub fn count_bits(&mut self, vote: bool) -> u32 {
        let count = Words::one(self.count_votes(vote).1);
        self.common(count, Words::of::<bool>(vote)).word(0usize)
    }

    /// The number of threads before this one that vote true.
    #[doc(alias("WavePrefixCountBits"))]
    pub fn prefix_count_bits(&mut self, vote: bool) -> u32 {
        self.count_votes(vote).0
    }

    /// Whether any thread votes true.
    #[doc(alias("WaveActiveAnyTrue"))]
    pub fn any(&mut self, vote: bool) -> bool {
        self.count_bits(vote) != 0
    }

    /// Whether every thread votes true.
    #[doc(alias("WaveActiveAllTrue"))]
    pub fn all(&mut self, vote: bool) -> bool {
        self.count_bits(!vote) == 0
    }

    /// Whether every thread's value has the same bits.
    #[doc(alias("WaveActiveAllEqual"))]
    pub fn all_equal<T: Value>(&mut self, value: T) -> bool {
        let own = Words::of::<T>(value);
        let first = self.broadcast_words(own, 0u32);
        self.all(Words::equal(own, first))
    }

    /// The threads whose keys have the same low `bits` bits as this thread's. A group compares
    /// every pair of keys, so prefer a wave's where it will do.
    #[doc(alias("WaveMatch"))]
    pub fn match_any(&mut self, key: u32, #[comptime] bits: u32) -> Ballot {
        let members = self.members();
        self.wave_mut().match_keys(&members, key, bits)
    }

    /// This thread's rank among those that `match_any` finds, their number, and the first.
    pub fn match_rank(&mut self, key: u32, #[comptime] bits: u32) -> Peers {
        let peers = self.match_any(key, bits);
        Peers {
            rank: peers.count_before(self.index()),
            count: peers.count(),
            leader: peers.first(),
        }
    }

    /// Reserves `amount` slots for each thread by one atomic add to `counters[at]`, and returns
    /// this thread's first. The slots follow thread order. `at` is taken from thread 0.
    pub fn append(&mut self, counters: &Atomics, at: u32, amount: u32) -> u32 {
        let slots = self.exclusive_scan::<u32, Sum>(amount);
        let mut first = 0u32;
        if self.is_first() && slots.total != 0 {
            first = counters.fetch_add(at, slots.total);
        }
        self.read_first::<u32>(first) + slots.value
    }
}

/// Reading other threads' values.
#[cube]
impl Team {
    /// The value of thread 0.
    #[doc(alias("WaveReadLaneFirst"))]
    pub fn read_first<T: Value>(&mut self, value: T) -> T {
        self.read_at::<T>(value, 0u32)
    }

    /// The value of one thread, which all must name alike. Past the last thread it is any value.
    #[doc(alias("WaveReadLaneAt"))]
    pub fn read_at<T: Value>(&mut self, value: T, index: u32) -> T {
        let own = Words::of::<T>(value);
        let read = self.broadcast_words(own, index);
        self.common(read, own.followed_by(Words::one(index))).item::<T>()
    }

    /// The value of the thread that each one names. Past the last thread it is any value.
    #[doc(alias("ShuffleIndex"))]
    pub fn read_shuffled<T: Value>(&mut self, value: T, index: u32) -> T {
        let own = Words::of::<T>(value);
        follow(self.shuffle_words(own, index), own).item::<T>()
    }
}

/// Reductions and scans of one value a thread. Every thread gets a reduction's result.
#[cube]
impl Team {
    /// The values combined in thread order.
    #[doc(alias("BlockReduce", "WarpReduce"))]
    pub fn reduce<T: Item, O: Operator<T>>(&mut self, value: T) -> T {
        self.reduce_by::<T>(value, comptime!(Monoid::of::<T, O>()))
    }

    /// The values up to this thread's combined, and the total.
    #[doc(alias("BlockScan", "WarpScan"))]
    pub fn inclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> Scanned<T> {
        self.scan_by::<T>(value, false, comptime!(Monoid::of::<T, O>()))
    }

    /// The values before this thread's combined, and the total. Thread 0 gets the identity.
    pub fn exclusive_scan<T: Item, O: Operator<T>>(&mut self, value: T) -> Scanned<T> {
        self.scan_by::<T>(value, true, comptime!(Monoid::of::<T, O>()))
    }

    fn reduce_numbers<T: Numbers, O: Operator<T::Number>>(&mut self, value: T) -> T {
        self.reduce_by::<T>(value, componentwise::<T, O>())
    }

    fn numbers_before<T: Numbers, O: Operator<T::Number>>(&mut self, value: T) -> T {
        self.scan_by::<T>(value, true, componentwise::<T, O>()).value
    }

    fn numbers_through<T: Numbers, O: Operator<T::Number>>(&mut self, value: T) -> T {
        self.scan_by::<T>(value, false, componentwise::<T, O>()).value
    }

    fn reduce_bits<T: Value, O: Operator<u32>>(&mut self, value: T) -> T {
        let words = Words::count_of::<T>();
        self.reduce_by::<T>(value, comptime!(Monoid::of::<u32, O>().across(words)))
    }

    fn reduce_by<T: Value>(&mut self, value: T, #[comptime] op: Monoid) -> T {
        let own = Monoid::admit(op, Words::of::<T>(value));
        let total = self.reduce_words(own, op);
        self.common(total, own).item::<T>()
    }

    fn scan_by<T: Value>(
        &mut self,
        value: T,
        #[comptime] exclusive: bool,
        #[comptime] op: Monoid,
    ) -> Scanned<T> {
        let own = Monoid::admit(op, Words::of::<T>(value));
        let prefixes = self.scan_words(own, comptime!(op.for_scan()));
        let value = if exclusive { prefixes.before } else { prefixes.through };
        Scanned::<T> {
            value: value.item::<T>(),
            total: self.common(prefixes.total, own).item::<T>(),
        }
    }

    /// Tells the check of collectives that all members get this result. It can then differ only
    /// between waves, and only if what they gave does.
    fn common(&self, result: Words, given: Words) -> Words {
        let members = self.members();
        if comptime!(members.is_whole_group) { loaded(result) } else { follow(result, given) }
    }
}

/// Defines methods that infer their type, which those that `#[cube]` generates cannot.
macro_rules! arithmetic {
    ($($(#[$doc:meta])* $name:ident => $through:ident::<$operator:ty>;)*) => {
        /// Arithmetic on numbers and on vectors of them. Integers wrap.
        impl Team {$(
            $(#[$doc])*
            pub fn $name<T: Numbers>(&mut self, value: T) -> T {
                self.$through::<T, $operator>(value)
            }
        )*}

        pastey::paste! {
            #[doc(hidden)]
            impl TeamExpand {$(
                pub fn [<__expand_ $name _method>]<T: Numbers>(
                    &mut self,
                    scope: &Scope,
                    value: NativeExpand<T>,
                ) -> NativeExpand<T> {
                    self.[<__expand_ $through _method>]::<T, $operator>(scope, value)
                }
            )*}
        }
    };
}

arithmetic! {
    /// The sum.
    #[doc(alias = "WaveActiveSum")]
    sum => reduce_numbers::<Sum>;
    /// The product.
    #[doc(alias = "WaveActiveProduct")]
    product => reduce_numbers::<Product>;
    /// The least value. NaN is skipped.
    #[doc(alias = "WaveActiveMin")]
    min => reduce_numbers::<Min>;
    /// The greatest value. NaN is skipped.
    #[doc(alias = "WaveActiveMax")]
    max => reduce_numbers::<Max>;
    /// The bits that are set in every value.
    #[doc(alias = "WaveActiveBitAnd")]
    bit_and => reduce_bits::<BitAnd>;
    /// The bits that are set in any value.
    #[doc(alias = "WaveActiveBitOr")]
    bit_or => reduce_bits::<BitOr>;
    /// The bits that are set in an odd number of values.
    #[doc(alias = "WaveActiveBitXor")]
    bit_xor => reduce_bits::<BitXor>;
    /// The sum of the values before this thread's. Thread 0 gets 0.
    #[doc(alias = "WavePrefixSum")]
    prefix_sum => numbers_before::<Sum>;
    /// The sum of the values up to this thread's.
    inclusive_prefix_sum => numbers_through::<Sum>;
    /// The product of the values before this thread's. Thread 0 gets 1.
    #[doc(alias = "WavePrefixProduct")]
    prefix_product => numbers_before::<Product>;
    /// The product of the values up to this thread's.
    inclusive_prefix_product => numbers_through::<Product>;
}

/// Several items a thread. They are blocked, except where a method says that they are striped:
/// there item `i` of thread `t` stands at position `i * size + t`.
#[cube]
impl Team {
    /// All items combined in order.
    pub fn reduce_items<T: Item, O: Operator<T>>(&mut self, items: &Items<T>) -> T {
        let op = comptime!(Monoid::of::<T, O>());
        let mut own = Items::<T>::new(items.len());
        own.registers.copy_from(&items.registers, 0usize);
        let in_thread = scan_in_thread(&mut own.registers, op);
        let total = self.reduce_words(in_thread, op);
        self.common(total, in_thread).item::<T>()
    }

    /// Replaces each item by the items up to it combined, and returns the total.
    pub fn inclusive_scan_items<T: Item, O: Operator<T>>(&mut self, items: &mut Items<T>) -> T {
        let op = comptime!(Monoid::of::<T, O>().for_scan());
        self.scan_blocked(&mut items.registers, false, op).item::<T>()
    }

    /// Replaces each item by the items before it combined, and returns the total.
    pub fn exclusive_scan_items<T: Item, O: Operator<T>>(&mut self, items: &mut Items<T>) -> T {
        let op = comptime!(Monoid::of::<T, O>().for_scan());
        self.scan_blocked(&mut items.registers, true, op).item::<T>()
    }

    pub(crate) fn scan_blocked(
        &mut self,
        items: &mut Registers,
        #[comptime] exclusive: bool,
        #[comptime] op: Monoid,
    ) -> Words {
        let in_thread = scan_in_thread(items, op);
        let prefixes = self.scan_words(in_thread, op);
        finish_scan(items, !self.is_first(), &prefixes, exclusive, op);
        self.common(prefixes.total, in_thread)
    }

    /// The item before each item. The very first gets itself.
    #[doc(alias("BlockShuffle"))]
    pub fn predecessors<T: Value>(&mut self, items: &Items<T>) -> Items<T> {
        let len = items.len();
        let previous_thread = self.index() - min(self.index(), 1u32);
        let carried = self.shuffle_words(items.registers.get(comptime!(len - 1)), previous_thread);
        let mut shifted = Items::<T>::new(len);
        shifted
            .registers
            .set(0u32, Words::select(self.is_first(), items.registers.get(0u32), carried));
        #[unroll]
        for i in 1..len {
            shifted.set(i, items.get(i - 1));
        }
        shifted
    }

    /// Whether each item starts a run: it is the very first, or its bits differ from the last one's.
    #[doc(alias("BlockDiscontinuity"))]
    pub fn head_flags<T: Value>(&mut self, items: &Items<T>) -> Items<bool> {
        let previous = self.predecessors::<T>(items);
        let mut heads = Items::<bool>::new(items.len());
        #[unroll]
        for i in 0..items.len() {
            let differs = !Words::equal(items.registers.get(i), previous.registers.get(i));
            heads.set(i, differs || (i == 0 && self.is_first()));
        }
        heads
    }

    /// Each item less the one before it. The very first stays as it is.
    #[doc(alias("BlockAdjacentDifference"))]
    pub fn adjacent_difference<T: Number>(&mut self, items: &Items<T>) -> Items<T> {
        let previous = self.predecessors::<T>(items);
        let mut differences = Items::<T>::new(items.len());
        #[unroll]
        for i in 0..items.len() {
            let difference = T::minus(items.get(i), previous.get(i));
            differences.set(i, select(i == 0 && self.is_first(), items.get(i), difference));
        }
        differences
    }

    /// The same tile, blocked instead of striped.
    #[doc(alias("BlockExchange", "WarpExchange"))]
    pub fn striped_to_blocked<T: Value>(&mut self, items: &Items<T>) -> Items<T> {
        let members = self.members();
        Items::<T>::of(self.wave_mut().exchange(&members, &items.registers, true))
    }

    /// The same tile, striped instead of blocked.
    pub fn blocked_to_striped<T: Value>(&mut self, items: &Items<T>) -> Items<T> {
        let members = self.members();
        Items::<T>::of(self.wave_mut().exchange(&members, &items.registers, false))
    }

    /// `len` items a thread, from index `first` of the buffer on. Those past its end are zero.
    #[doc(alias("BlockLoad", "WarpLoad"))]
    pub fn load<T: Item>(&mut self, input: &Read<T>, first: u32, #[comptime] len: u32) -> Items<T> {
        let members = self.members();
        Items::<T>::of(self.wave_mut().load_tile(&members, &input.view, first, len, true))
    }

    /// As `load`, but striped, which needs no exchange.
    pub fn load_striped<T: Item>(
        &mut self,
        input: &Read<T>,
        first: u32,
        #[comptime] len: u32,
    ) -> Items<T> {
        let members = self.members();
        Items::<T>::of(self.wave_mut().load_tile(&members, &input.view, first, len, false))
    }

    /// Writes the items from index `first` of the buffer on. Those past its end are dropped.
    #[doc(alias("BlockStore", "WarpStore"))]
    pub fn store<T: Item>(&mut self, output: &Write<T>, first: u32, items: &Items<T>) {
        let members = self.members();
        self.wave_mut().store_tile(&members, &output.view, first, &items.registers, true);
    }

    /// As `store`, for striped items.
    pub fn store_striped<T: Item>(&mut self, output: &Write<T>, first: u32, items: &Items<T>) {
        let members = self.members();
        self.wave_mut().store_tile(&members, &output.view, first, &items.registers, false);
    }
}

/// Bitonic sorts of blocked items, a power of two of them a thread.
///
/// The forms that take a `count` sort that many leading items and leave the rest in place. It must
/// be the same in every thread. The stable forms keep equal keys in order, and move one more word.
#[cube]
impl Team {
    /// Sorts all keys. Equal keys end in any order.
    pub fn sort_unstable<K: Value, O: Order<K>>(&mut self, keys: &mut Items<K>) {
        let network = comptime!(Network { order: Comparator::of::<K, O>(), is_partial: false });
        self.sort_registers(&mut keys.registers, u32::MAX.runtime(), network);
    }

    /// Sorts all keys with their values. Equal keys end in any order, each with its value.
    pub fn sort_pairs_unstable<K: Value, V: Value, O: Order<K>>(
        &mut self,
        keys: &mut Items<K>,
        values: &mut Items<V>,
    ) {
        let network = comptime!(Network { order: Comparator::of::<K, O>(), is_partial: false });
        self.sort_zipped(&mut keys.registers, &mut values.registers, u32::MAX.runtime(), network);
    }

    /// Sorts the first `count` keys. Equal keys end in any order.
    pub fn sort_first_unstable<K: Value, O: Order<K>>(&mut self, keys: &mut Items<K>, count: u32) {
        let network = comptime!(Network { order: Comparator::of::<K, O>(), is_partial: true });
        self.sort_registers(&mut keys.registers, count, network);
    }

    /// Sorts the first `count` keys with their values. Equal keys end in any order.
    pub fn sort_first_pairs_unstable<K: Value, V: Value, O: Order<K>>(
        &mut self,
        keys: &mut Items<K>,
        values: &mut Items<V>,
        count: u32,
    ) {
        let network = comptime!(Network { order: Comparator::of::<K, O>(), is_partial: true });
        self.sort_zipped(&mut keys.registers, &mut values.registers, count, network);
    }

    /// Stably sorts the first `count` keys.
    #[doc(alias("BlockMergeSort", "WarpMergeSort"))]
    pub fn sort<K: Value, O: Order<K>>(&mut self, keys: &mut Items<K>, count: u32) {
        let network =
            comptime!(Network { order: Comparator::of::<K, O>().stable(), is_partial: true });
        self.sort_registers(&mut keys.registers, count, network);
    }

    /// Stably sorts the first `count` keys with their values.
    pub fn sort_pairs<K: Value, V: Value, O: Order<K>>(
        &mut self,
        keys: &mut Items<K>,
        values: &mut Items<V>,
        count: u32,
    ) {
        let network =
            comptime!(Network { order: Comparator::of::<K, O>().stable(), is_partial: true });
        self.sort_zipped(&mut keys.registers, &mut values.registers, count, network);
    }

    /// The way to pack keys of `key_bits` bits with their indices, for `len` items a thread.
    ///
    /// The kernel is refused if the two do not fit a `W`. The index has bits for the most threads
    /// that there can be: for a native wave on wgpu, the group's size up to 128.
    pub fn packing<K: RadixKey + Item, W: PackedWord>(
        &self,
        #[comptime] key_bits: u32,
        #[comptime] len: u32,
    ) -> Packing<K, W> {
        let members = self.members();
        Packing::<K, W>::new(
            members.index * len,
            members.first * len,
            key_bits,
            comptime!(members.most * len),
        )
    }

    fn sort_zipped(
        &mut self,
        keys: &mut Registers,
        values: &mut Registers,
        count: u32,
        #[comptime] network: Network,
    ) {
        let mut pairs = keys.zip(&*values);
        self.sort_registers(&mut pairs, count, network);
        keys.copy_from(&pairs, 0usize);
        values.copy_from(&pairs, keys.item_words());
    }

    fn sort_registers(&mut self, items: &mut Registers, count: u32, #[comptime] network: Network) {
        let members = self.members();
        self.wave_mut().bitonic_sort(&members, items, count, network);
    }
}
