//! Recording work between two time stamps, and submitting it with the reading of its results.

use super::transfers::{Part, SMALL_BYTES, copy_mapped};
use super::{OwnEncoder, OwnPass, WgpuQueue, wgpu};
use crate::runtime::queue::{Pending, Record, Running, Scope, Target, Transfer};
use crate::{Error, Result, lock};
use std::time::Duration;
use web_time::Instant;
use wgpu::BufferUsages;

const STAMP_BYTES: usize = 16;

#[derive(Debug)]
pub(super) struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

/// Work that is not yet submitted.
#[derive(Debug)]
struct Recorded {
    encoder: wgpu::CommandEncoder,
    timer: Timer,
}

impl WgpuQueue {
    pub(super) fn record_timed(&self, scope: Scope, record: Record) -> Result<Running> {
        let spare = lock(&self.timers).pop();
        let (timer, mut encoder) = (spare.unwrap_or_else(|| self.timer()), self.encoder());
        if scope == Scope::Call {
            record(&mut OwnPass(&mut timer.pass(&mut encoder, Some(0), 1)))?;
        } else {
            // An empty pass needs no feature beyond timestamps themselves.
            timer.pass(&mut encoder, None, 0);
            record(&mut OwnEncoder(&mut encoder))?;
            timer.pass(&mut encoder, None, 1);
        }
        encoder.resolve_query_set(&timer.queries, 0..2, &timer.resolved, 0);
        Ok(Running::Timed(Box::new(Recorded { encoder, timer })))
    }

    pub(super) async fn submit_and_read(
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
            Running::Timed(own) => *own.downcast().expect("a queue finishes its own work"),
            Running::Done(time) => {
                if !parts.is_empty() {
                    copy_mapped(&self.stage(&parts).await?, targets)?;
                }
                return self.read(large, target).await.map(|()| time);
            }
        };
        let mut ticks = [0u64; 2];
        parts.push(Part { buffer: &timer.resolved, first: 0, bytes: STAMP_BYTES });
        targets.push(bytemuck::bytes_of_mut(&mut ticks));
        let reading = self.watching(|| self.start_reading(encoder, &parts)).await?;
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

    pub(super) fn submit_by_clock(&self, record: Record) -> Pending<'_, Running> {
        let (sender, done) = async_channel::bounded(1);
        let start = || {
            let mut encoder = self.encoder();
            record(&mut OwnEncoder(&mut encoder))?;
            encoder.on_submitted_work_done(move || _ = sender.try_send(Instant::now()));
            let (commands, start) = (encoder.finish(), Instant::now());
            self.wait(self.submit(Some(commands))?).map(|()| start)
        };
        let start = self.watching(start);
        Box::pin(async move {
            let start = start.await?;
            Ok(Running::Done(done.recv().await.map_err(Error::device)? - start))
        })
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
