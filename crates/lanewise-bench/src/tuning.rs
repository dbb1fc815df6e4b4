//! Tunings to try in place of the library's own.

use anyhow::Result;
use lanewise::device::{Buckets, Sampling, Shape};

#[derive(Clone, Default)]
pub struct Tuning {
    pub name: Option<String>,
    pub shape: Option<Shape>,
    pub buckets: Option<Buckets>,
}

/// An operation with the tuning's shape, if it has one.
macro_rules! shaped {
    ($tuning:expr, $operation:expr) => {
        match $tuning.shape {
            Some(shape) => $operation.shape(shape),
            None => $operation,
        }
    };
}
pub(crate) use shaped;

fn numbers<const N: usize>(text: &str) -> Result<[u32; N]> {
    let numbers = text.split('x').map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    numbers
        .try_into()
        .map_err(|_| anyhow::anyhow!("{text} must be {N} numbers with x between them"))
}

fn shape(text: &str) -> Result<Shape> {
    let [threads, items, occupancy, groups, prefetch] = numbers(text)?;
    Ok(Shape { threads, items, occupancy, groups, prefetch })
}

impl std::str::FromStr for Tuning {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (tiles, buckets) = match text.split('/').collect::<Vec<_>>()[..] {
            [tiles, bucket, levels, ref last @ ..] if matches!(last, [] | ["front"]) => {
                let sampling = if last.is_empty() { Sampling::Random } else { Sampling::Front };
                let [child_bits, merged, samples] = numbers(levels)?;
                (
                    tiles,
                    Some(Buckets { shape: shape(bucket)?, child_bits, merged, samples, sampling }),
                )
            }
            _ => (text, None),
        };
        Ok(Self { name: Some(text.into()), shape: Some(shape(tiles)?), buckets })
    }
}
