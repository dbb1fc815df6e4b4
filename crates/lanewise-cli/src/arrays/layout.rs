//! How an array falls into rows or segments, and the shapes of the results.

use anyhow::{Result, anyhow, ensure};
use lanewise::{Gpu, Split};
use lanewise_cli::npy::Array;
use std::path::Path;

pub struct Layout {
    /// That of the items. An array with no dimensions counts as one item in a row.
    pub shape: Vec<u64>,
    offsets: Option<Vec<u32>>,
}

impl Layout {
    pub fn new(gpu: &Gpu, array: &Array, offsets: Option<&Path>) -> Result<Self> {
        let shape = if array.shape().is_empty() { vec![1] } else { array.shape().to_vec() };
        let mut layout = Self { shape, offsets: None };
        if let Some(path) = offsets {
            require_list(array, "--segments needs one")?;
            layout.offsets = Some(read_offsets(gpu, path, array.len())?);
        }
        Ok(layout)
    }

    /// `None` for an array that is worked on whole. One of empty rows is, as a single such row.
    pub fn split(&self) -> Option<Split<'_>> {
        self.offsets.as_deref().map(Split::Offsets).or(self.nonempty_row_len().map(Split::Rows))
    }

    /// `None` for an array of one dimension.
    pub fn row_len(&self) -> Option<usize> {
        self.shape[1..].last().map(|&len| len as usize)
    }

    /// Also `None` for empty rows, which the library's operations on rows refuse.
    pub fn nonempty_row_len(&self) -> Option<usize> {
        self.row_len().filter(|&len| len > 0)
    }

    /// The results for all rows. Those of an array of empty rows were found for just one.
    pub fn for_each_row<T: Copy>(&self, gpu: &Gpu, path: &Path, results: Vec<T>) -> Result<Vec<T>> {
        if self.row_len() != Some(0) {
            return Ok(results);
        }
        let rows: u64 = self.outer_shape().into_iter().product();
        check_words(gpu, path, "results", rows.saturating_mul(results.len() as u64))?;
        Ok(results.repeat(rows as usize))
    }

    /// The shape of one result for each row or segment.
    pub fn outer_shape(&self) -> Vec<u64> {
        match (&self.offsets, self.row_len()) {
            (Some(offsets), None) => vec![offsets.len() as u64 - 1],
            _ => self.shape[..self.shape.len() - 1].to_vec(),
        }
    }

    /// The shape of `len` results for each row.
    pub fn shape_with(&self, len: usize) -> Vec<u64> {
        [self.outer_shape(), vec![len as u64]].concat()
    }

    /// From an index among all items to one along the last axis.
    pub fn along_last_axis(&self, index: u32) -> u32 {
        self.row_len().map_or(index, |len| index % len as u32)
    }
}

pub fn require_list(array: &Array, rule: &str) -> Result<()> {
    let (name, shape) = (array.path().display(), array.shape());
    ensure!(
        shape.len() <= 1,
        "{name}: the array has {} dimensions, {shape:?}, and {rule}",
        shape.len()
    );
    Ok(())
}

/// Refuses more words than the device can take at once.
fn check_words(gpu: &Gpu, path: &Path, what: &str, words: u64) -> Result<()> {
    let limit = gpu.capabilities().max_items(4);
    ensure!(
        words <= limit,
        "{}: there are {words} {what}, past the limit of {limit}",
        path.display()
    );
    Ok(())
}

fn read_offsets(gpu: &Gpu, path: &Path, items: usize) -> Result<Vec<u32>> {
    let (array, name) = (Array::open_list(path)?, path.display());
    check_words(gpu, path, "offsets", array.len() as u64)?;
    let narrow = |(position, offset): (usize, i128)| {
        u32::try_from(offset).map_err(|_| {
            anyhow!(
                "{name}: the offset at position {position} is {offset}, outside the {items} items"
            )
        })
    };
    let offsets = array.read_integers(|offset| offset)?.into_iter().enumerate().map(narrow);
    let offsets = offsets.collect::<Result<Vec<_>>>()?;
    Split::Offsets(&offsets).count(items).map_err(|error| anyhow!("{name}: {error}"))?;
    Ok(offsets)
}
