//! Cutting merges into jobs of one tile: where each starts and ends in every run.

use super::cuts::{Keys, Team};
use super::tables::{CHUNKS, Chunk, DISORDER, Job, RunSource, Tables, WAY_BITS, passes_for};
use crate::agent::count::{CallCount, divide_up};
use crate::cube::*;
use crate::group::Group;
use crate::op::Words;
use crate::plan::KernelArgs;

#[derive(CubeType, KernelArgs)]
pub(super) struct Cutter {
    pub keys: Keys,
    pub tables: Tables,
    /// The pass's word in the header.
    pub pass: u32,
    pub tile_len: u32,
    /// With this one.
    pub passes_left: u32,
    /// The keys of the second buffer.
    pub right_count: CallCount,
    #[cube(comptime)]
    pub runs: RunSource,
}

#[cube]
pub(super) fn list_jobs(group: &mut Group, cutter: &mut Cutter) {
    let right_len = cutter.right_count.get();
    let tiles = group.assume_uniform(cutter.tiles(right_len));
    let team = Team::new(&*group, tiles, comptime!(cutter.runs.ways()));
    for first in range_stepped(CUBE_POS_X * team.jobs, tiles, CUBE_COUNT_X * team.jobs) {
        let tile = first + team.job;
        let (job, takes_part) = cutter.job(min(tile, tiles - 1), right_len);
        let is_real = tile < tiles && takes_part;
        team.search(group, &job, is_real, &cutter.keys);
        if is_real && team.leads {
            let (record, is_ordered) = team.record(&*group, job);
            if !is_ordered {
                cutter.tables.state.publish(job.disorder, 1u32);
            }
            cutter.list(tile, tiles, record);
        }
        // The cuts are read before the next ones take their place.
        sync_cube();
    }
}

#[cube]
impl Cutter {
    fn tiles(&self, right_len: u32) -> u32 {
        if comptime!(self.runs == RunSource::Segments) {
            self.tables.state.get(CHUNKS)
        } else {
            divide_up(self.tables.count() + right_len, self.tile_len)
        }
    }

    /// Only segments have tiles that sit out a pass which others take part in.
    fn list(&self, tile: u32, tiles: u32, record: Words) {
        let (state, words) = (&self.tables.state, comptime!(self.runs.job_words()));
        if comptime!(self.runs == RunSource::Segments) {
            state.push(self.pass, self.tables.jobs, record);
        } else {
            state.set_words(self.tables.jobs + tile * words, record);
            if tile == 0 {
                state.set(self.pass, tiles);
            }
        }
    }

    /// Also whether it takes part in this pass. Every segment ends with the last pass, so a shorter
    /// one sits out the first few.
    fn job(&self, tile: u32, right_len: u32) -> (Job, bool) {
        let chunk = if comptime!(self.runs == RunSource::Segments) {
            self.tables.get::<Chunk>(self.tables.chunks, tile)
        } else {
            let segment_len = self.tables.count() + right_len;
            Chunk { segment_first: 0u32, segment_len, position: tile * self.tile_len }
        };
        let passes = passes_for(chunk.segment_len, self.tile_len);
        let (run_len, last) = if comptime!(self.runs == RunSource::TwoBuffers) {
            (self.tables.count(), u32::MAX.runtime())
        } else {
            let run_len = self.tile_len << ((passes - min(passes, self.passes_left)) * WAY_BITS);
            // A merged run may be longer than a word can say, and this then wraps to all ones.
            (run_len, (run_len << WAY_BITS) - 1)
        };
        let (before, start) = (chunk.position & !last, chunk.position & last);
        let len = min(chunk.segment_len - before - 1, last) + 1;
        let disorder = if comptime!(self.runs == RunSource::Segments) {
            self.tables.disorder(chunk.segment_first, self.tile_len)
        } else {
            DISORDER.runtime()
        };
        let end = start + min(len - start, self.tile_len);
        let job = Job { first: chunk.segment_first + before, len, run_len, start, end, disorder };
        (job, passes >= self.passes_left)
    }
}
