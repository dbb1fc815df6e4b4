//! Single CUDA instructions, where CubeCL's own translation is wrong or slow for collectives.
//!
//! CubeCL shuffles and votes under `__activemask()`, which does not bring diverged lanes back
//! together. It also gives atomics generic addresses, and stores to one by an exchange.

// A body that is one instruction uses its arguments only when it is translated.
#![allow(unused_variables, unused_assignments)]

use crate::cube::*;
use crate::op::current;

#[cube]
pub(crate) fn shuffle(word: u32, lane: u32) -> u32 {
    let mut read = 0u32;
    gpu_asm!(
        "shfl.sync.idx.b32 {}, {}, {}, 31, -1;",
        out(_) read, in(_) current(word), in(_) current(lane), options(nomem)
    );
    read
}

/// The first `distance` lanes get their own word.
#[cube]
pub(crate) fn shuffle_up(word: u32, #[comptime] distance: u32) -> u32 {
    let mut read = 0u32;
    gpu_asm!(
        "shfl.sync.up.b32 {}, {}, {}, 0, -1;",
        out(_) read, in(_) current(word), const distance, options(nomem)
    );
    read
}

/// `operation` is such as `add.u32`. Needs compute capability 8.0.
#[cube]
pub(crate) fn reduce(word: u32, #[comptime] operation: &str) -> u32 {
    let mut total = 0u32;
    gpu_asm!("redux.sync.{operation} {}, {}, -1;", out(_) total, in(_) current(word), options(nomem));
    total
}

#[cube]
pub(crate) fn ballot(vote: u32) -> u32 {
    let mut votes = 0u32;
    gpu_asm!(
        "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, -1; }}",
        out(_) votes, in(_) current(vote), options(nomem)
    );
    votes
}

#[cube]
pub(crate) fn shared_address(cell: &Atomic<u32>) -> u32 {
    let mut address = 0u32;
    gpu_asm!(
        "{{ .reg .u64 a; cvta.to.shared.u64 a, {1}; cvt.u32.u64 {0}, a; }}",
        out(_) address, in(_) cell, options(pure, nomem)
    );
    address
}

#[cube]
pub(crate) fn shared_add(address: u32, amount: u32) -> u32 {
    let mut before = 0u32;
    gpu_asm!("atom.shared.add.u32 {}, [{}], {};", out(_) before, in(_) current(address), in(_) current(amount));
    before
}

#[cube]
pub(crate) fn shared_load(address: u32) -> u32 {
    let mut word = 0u32;
    gpu_asm!("ld.shared.u32 {}, [{}];", out(_) word, in(_) current(address));
    word
}

#[cube]
pub(crate) fn shared_store(address: u32, word: u32) {
    gpu_asm!("st.shared.u32 [{}], {};", in(_) current(address), in(_) current(word));
}

#[cube]
pub(crate) fn shared_relaxed_store(address: u32, word: u32) {
    gpu_asm!("st.relaxed.cta.shared.u32 [{}], {};", in(_) current(address), in(_) current(word));
}

#[cube]
pub(crate) fn relaxed_load(cell: &Atomic<u32>) -> u32 {
    let mut word = 0u32;
    gpu_asm!("{{ .reg .u64 a; cvta.to.global.u64 a, {1}; ld.relaxed.gpu.global.u32 {0}, [a]; }}", out(_) word, mem_in(_) cell, options(explicit_mem));
    word
}

/// The operand and the result are the bits of floats.
#[cube]
pub(crate) fn add_float(cell: &Atomic<u32>, operand: u32) -> u32 {
    let mut before = 0u32;
    gpu_asm!(
        "{{ .reg .u64 a; .reg .f32 v; cvta.to.global.u64 a, {1}; mov.b32 v, {2}; \
         atom.relaxed.gpu.global.add.f32 v, [a], v; mov.b32 {0}, v; }}",
        out(_) before, mem_inout(_) cell, in(_) current(operand), options(explicit_mem)
    );
    before
}

#[cube]
pub(crate) fn store(cell: &Atomic<u32>, word: u32) {
    gpu_asm!(
        "{{ .reg .u64 a; cvta.to.global.u64 a, {0}; st.global.u32 [a], {1}; }}",
        mem_out(_) cell, in(_) current(word), options(explicit_mem)
    );
}

/// Two words, the first at an even word, in one access of the size that writes them: the memory
/// model says nothing of races between accesses of two sizes.
#[cube]
pub(crate) fn relaxed_load_pair(first: &Atomic<u32>) -> Vector<u32, Const<2>> {
    let mut pair = Vector::new(0u32);
    gpu_asm!(
        "{{ .reg .u64 a, v; cvta.to.global.u64 a, {1}; ld.relaxed.gpu.global.b64 v, [a]; \
         mov.b64 {0}, v; }}",
        out(_) pair, mem_in(_) first, options(explicit_mem)
    );
    pair
}

#[cube]
pub(crate) fn exchange_pair(first: &Atomic<u32>, low: u32, high: u32) {
    gpu_asm!(
        "{{ .reg .u64 a, v; cvta.to.global.u64 a, {0}; mov.b64 v, {{ {1}, {2} }}; \
         atom.relaxed.gpu.global.exch.b64 v, [a], v; }}",
        mem_out(_) first, in(_) current(low), in(_) current(high), options(explicit_mem)
    );
}

/// Starts bringing memory into the second-level cache. Needs compute capability 9.0.
#[cube]
pub(crate) fn prefetch<T: CubePrimitive>(first: &T, #[comptime] bytes: u32) {
    gpu_asm!(
        "{{ .reg .u64 a; cvta.to.global.u64 a, {0}; and.b64 a, a, -16; \
         cp.async.bulk.prefetch.L2.global [a], {1}; }}",
        in(_) first, const bytes, options(nomem)
    );
}

/// Waits until the launch before this one has ended and its writes can be seen. Needs compute
/// capability 9.0.
#[cube]
pub(crate) fn await_earlier_launch() {
    gpu_asm!("griddepcontrol.wait;");
}
