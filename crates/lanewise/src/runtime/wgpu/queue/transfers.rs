//! Moving bytes to and from wgpu's buffers.

use super::{OwnMemory, Submission, WgpuQueue, catching, wgpu};
use crate::runtime::queue::{Scope, Target, Transfer};
use crate::{Error, Result};
use wgpu::BufferUsages;

/// Transfers go through this much staging memory at a time, since getting more is slower than they are.
const CHUNK_BYTES: usize = 16 << 20;
/// Moving this much takes about as long as a submission, so it gets none of its own.
pub(super) const SMALL_BYTES: usize = 1 << 20;

/// Bytes of a buffer, from a whole word on.
pub(super) struct Part<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub first: u64,
    pub bytes: usize,
}

impl<'a> Part<'a> {
    pub fn of((memory, bytes): &Transfer<'a>) -> Result<Self> {
        let OwnMemory(buffer) = memory else { return Err(Error::Foreign("downloaded")) };
        Ok(Self { buffer, first: 0, bytes: bytes.len() })
    }
}

/// Bytes on their way to the host.
pub(super) struct Reading {
    submission: Submission,
    staging: wgpu::Buffer,
    mapped: async_channel::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl WgpuQueue {
    /// The queue keeps later work behind the last chunk, so only the others are waited for.
    pub(super) fn write_in_chunks(
        &self,
        scope: Scope,
        buffer: &wgpu::Buffer,
        bytes: &[u8],
    ) -> Result<()> {
        let goes_with_work = scope == Scope::Call && bytes.len() <= SMALL_BYTES;
        let write = || {
            let mut sent = None;
            for (chunk, start) in bytes.chunks(CHUNK_BYTES).zip((0..).step_by(CHUNK_BYTES)) {
                // wgpu moves whole words.
                let (words, rest) = chunk.split_at(chunk.len() / 4 * 4);
                self.queue.write_buffer(buffer, start, words);
                if !rest.is_empty() {
                    let last = [rest, &[0; 3]].concat();
                    self.queue.write_buffer(buffer, start + words.len() as u64, &last[..4]);
                }
                if !goes_with_work {
                    sent.replace(self.submit(None)?)
                        .map_or(Ok(()), |earlier| self.wait(earlier))?;
                }
            }
            Ok(())
        };
        catching(&self.device, write).map_err(|error| self.failure(error))?
    }

    pub(super) async fn read(&self, transfers: Vec<Transfer<'_>>, target: Target) -> Result<()> {
        let mut arrived = Vec::new();
        for transfer in transfers {
            let (whole, (_, bytes)) = (Part::of(&transfer)?, transfer);
            if target == Target::Replaced {
                arrived.push((self.stage(&[whole]).await?, bytes));
                continue;
            }
            for (chunk, first) in bytes.chunks_mut(CHUNK_BYTES).zip((0..).step_by(CHUNK_BYTES)) {
                let part = Part { first, bytes: chunk.len(), ..whole };
                copy_mapped(&self.stage(&[part]).await?, vec![chunk])?;
            }
        }
        arrived.into_iter().try_for_each(|(staging, bytes)| copy_mapped(&staging, vec![bytes]))
    }

    /// A mapped buffer that holds the parts.
    pub(super) async fn stage(&self, parts: &[Part<'_>]) -> Result<wgpu::Buffer> {
        self.mapped(self.watching(|| self.start_reading(self.encoder(), parts)).await?).await
    }

    /// Submits the encoder, with copies of the parts into one buffer. Each starts on a whole word.
    pub(super) fn start_reading(
        &self,
        mut encoder: wgpu::CommandEncoder,
        parts: &[Part],
    ) -> Result<Reading> {
        let size = |part: &Part| part.bytes.next_multiple_of(4) as u64;
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = self.buffer(parts.iter().map(size).sum(), usage);
        let mut start = 0;
        for part in parts {
            encoder.copy_buffer_to_buffer(part.buffer, part.first, &staging, start, size(part));
            start += size(part);
        }
        let (sender, mapped) = async_channel::bounded(1);
        // Nobody listens if the wait has already failed.
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| {
            _ = sender.try_send(outcome)
        });
        Ok(Reading { submission: self.submit(Some(encoder.finish()))?, staging, mapped })
    }

    pub(super) async fn mapped(&self, reading: Reading) -> Result<wgpu::Buffer> {
        if reading.mapped.is_empty() {
            self.watching(|| self.wait(reading.submission)).await?;
        }
        // Another thread's poll may be the one that runs the callback.
        reading.mapped.recv().await.map_err(Error::device)?.map_err(Error::device)?;
        Ok(reading.staging)
    }
}

/// `targets` has an entry for each part that was read into `staging`.
pub(super) fn copy_mapped(staging: &wgpu::Buffer, targets: Vec<&mut [u8]>) -> Result<()> {
    let mapped = staging.get_mapped_range(..).map_err(Error::device)?;
    let mut start = 0;
    for bytes in targets {
        bytes.copy_from_slice(&mapped[start..][..bytes.len()]);
        start += bytes.len().next_multiple_of(4);
    }
    Ok(())
}
