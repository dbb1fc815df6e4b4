//! Atomic counters in shared memory, which collectives use in turn.

use super::{Demand, ptx};
use crate::cube::*;
use crate::op::refuse;

#[derive(CubeType)]
pub(crate) struct Counters {
    cells: Shared<[Atomic<u32>]>,
    #[cube(comptime)]
    demand: Demand,
    #[cube(comptime)]
    ptx: bool,
}

#[cube]
impl Counters {
    pub fn new(#[comptime] demand: &Demand, #[comptime] ptx: bool) -> Counters {
        Counters {
            cells: Shared::new_slice(comptime!(demand.words())),
            demand: comptime!(demand.clone()),
            ptx,
        }
    }

    pub fn reserve(&self, #[comptime] len: u32) {
        refuse(comptime!(self.demand.raise(len as usize)));
    }

    /// Sets the first `len` counters to zero, and waits until all threads see that.
    pub fn clear(&mut self, thread: u32, #[comptime] threads: u32, #[comptime] len: u32) {
        self.reserve(len);
        #[unroll]
        for round in 0..comptime!(len / threads) {
            self.set(round * threads + thread, 0u32);
        }
        if thread < len % threads {
            self.set(len - 1 - thread, 0u32);
        }
        // Every counter is zero before any thread adds to it.
        sync_cube();
    }

    /// Adds to a counter and returns what it held before.
    pub fn add(&mut self, at: u32, amount: u32) -> u32 {
        if comptime!(self.ptx) {
            ptx::shared_add(self.address(at), amount)
        } else {
            self.cells[at as usize].fetch_add(amount)
        }
    }

    pub fn get(&self, at: u32) -> u32 {
        if comptime!(self.ptx) {
            ptx::shared_load(self.address(at))
        } else {
            self.cells[at as usize].load()
        }
    }

    pub fn set(&mut self, at: u32, word: u32) {
        if comptime!(self.ptx) {
            ptx::shared_store(self.address(at), word);
        } else {
            self.cells[at as usize].store(word);
        }
    }

    /// Sets a counter that other threads may be setting too. One of their words stays.
    pub fn offer(&mut self, at: u32, word: u32) {
        if comptime!(self.ptx) {
            ptx::shared_relaxed_store(self.address(at), word);
        } else {
            self.set(at, word);
        }
    }

    fn address(&self, at: u32) -> u32 {
        ptx::shared_address(&self.cells[0]) + at * 4
    }
}
