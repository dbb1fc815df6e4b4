//! Recording work between two time stamps, and submitting it with the reading of its results.

use super::WgpuQueue;
use super::transfers::{Part, SMALL_BYTES, copy_mapped};
use crate::backend::Commands;
use crate::context::lock;
use crate::gpu::buffer::Transfer;
use crate::gpu::work::{Running, Scope, Target};
use crate::{Error, Result};
use std::time::Duration;
use web_time::Instant;
use wgpu::{BufferUsages, Features};

const STAMP_BYTES: usize = 16;

#[derive(Debug)]
pub(super) struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// Work that is not yet submitted.
#[derive(Debug)]
pub(in crate::gpu) struct Recorded {
    encoder: wgpu::CommandEncoder,
    timer: Timer,
}

impl WgpuQueue {
    pub async fn start(
        &self,
        scope: Scope,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Running> {
        match self.device.features().contains(Features::TIMESTAMP_QUERY) {
            true => self.watching(|| self.record_timed(scope, record)).await,
            false => self.submit_by_clock(record).await.map(Running::Done),
        }
    }

    fn record_timed(
        &self,
        scope: Scope,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Running> {
        let spare = lock(&self.timers).pop();
        let (timer, mut encoder) = (spare.unwrap_or_else(|| self.timer()), self.encoder());
        if scope == Scope::Call {
            record(&mut Commands::WgpuPass(&mut timer.pass(&mut encoder, Some(0), 1)))?;
        } else {
            // An empty pass needs no feature beyond timestamps themselves.
            timer.pass(&mut encoder, None, 0);
            record(&mut Commands::Wgpu(&mut encoder))?;
            timer.pass(&mut encoder, None, 1);
        }
        encoder.resolve_query_set(&timer.queries, 0..2, &timer.resolved, 0);
        Ok(Running::Wgpu(Box::new(Recorded { encoder, timer })))
    }

    /// Waits for the work, reads its results, and returns its time.
    pub async fn finish(
        &self,
        running: Running,
        mut transfers: Vec<Transfer<'_>>,
        target: Target,
    ) -> Result<Duration> {
        let bytes: usize = transfers.iter().map(|(_, bytes)| bytes.len()).sum();
        let large = transfers.split_off(if bytes <= SMALL_BYTES { transfers.len() } else { 0 });
        let mut parts = transfers.iter().map(Part::of).collect::<Result<Vec<_>>>()?;
        let mut targets = Vec::from_iter(transfers.into_iter().map(|(_, bytes)| bytes));
        let Recorded { encoder, timer } = match running {
            Running::Wgpu(recorded) => *recorded,
            Running::Done(time) => {
                if !parts.is_empty() {
                    copy_mapped(&self.stage(&parts).await?, targets)?;
                }
                return self.read(large, target).await.map(|()| time);
            }
            _ => unreachable!("a queue starts its own kind of work"),
        };
        let mut ticks = [0u64; 2];
        parts.push(Part { buffer: &timer.resolved, first: 0, bytes: STAMP_BYTES });
        targets.push(bytemuck::bytes_of_mut(&mut ticks));
        let reading = self.watching(|| Ok(self.start_reading(encoder, &parts))).await?;
        self.read(large, target).await?;
        copy_mapped(&self.mapped(reading).await?, targets)?;
        lock(&self.timers).push(timer);
        let nanoseconds =
            ticks[1].saturating_sub(ticks[0]) as f64 * f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_nanos(nanoseconds as u64))
    }

    fn timer(&self) -> Timer {
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Timer {
            queries: self.device.create_query_set(&descriptor),
            resolved: self.buffer(STAMP_BYTES as u64, usage),
        }
    }

    async fn submit_by_clock(
        &self,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<Duration> {
        let (sender, done) = async_channel::bounded(1);
        let start = || {
            let mut encoder = self.encoder();
            record(&mut Commands::Wgpu(&mut encoder))?;
            encoder.on_submitted_work_done(move || _ = sender.try_send(Instant::now()));
            let (commands, start) = (encoder.finish(), Instant::now());
            self.wait(self.queue.submit([commands])).map(|()| start)
        };
        let start = self.watching(start).await?;
        Ok(done.recv().await.map_err(Error::device)? - start)
    }
}

impl Timer {
    fn pass<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        beginning: Option<u32>,
        end: u32,
    ) -> wgpu::ComputePass<'a> {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: beginning,
            end_of_pass_write_index: Some(end),
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
    }
}
