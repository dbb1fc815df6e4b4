//! Reading maps of material IDs from PNG and NumPy files.

use crate::materials::MaterialMap;
use crate::npy::Array;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

const MAX_PIXELS: u64 = 1 << 28;
const MAX_MATERIALS: usize = 1 << 16;

/// `admit` is asked about the size before any pixel is read.
pub fn read(path: &Path, admit: impl Fn(u32, u32) -> lanewise::Result<()>) -> Result<MaterialMap> {
    let admit = |width: u64, height: u64| {
        let pixels = width.saturating_mul(height);
        ensure!(
            (1..=MAX_PIXELS).contains(&pixels),
            "the map is {width}x{height}, and must have 1 to {MAX_PIXELS} pixels"
        );
        admit(width as u32, height as u32)?;
        Ok((width as u32, height as u32))
    };
    let named = || path.display().to_string();
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        return read_png(path, admit).with_context(named);
    }
    let array = Array::open_matrix(path)?;
    let (width, height) = admit(array.shape()[1], array.shape()[0]).with_context(named)?;
    let ids = array.read_integers(|id| u16::try_from(id).ok())?;
    let id = |pixel: u32| {
        let (x, y) = (pixel % width, pixel / width);
        ids[pixel as usize]
            .map(u32::from)
            .with_context(|| format!("the ID in row {y}, column {x} is not from 0 to {}", u16::MAX))
    };
    Ok(MaterialMap {
        width,
        height,
        ids: (0..width * height).map(id).collect::<Result<_>>().with_context(named)?,
    })
}

/// Numbers the distinct colours in ascending order of their RGBA words, red lowest.
fn read_png(path: &Path, admit: impl Fn(u64, u64) -> Result<(u32, u32)>) -> Result<MaterialMap> {
    let unreadable = "not a whole PNG image";
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(png::Transformations::EXPAND | png::Transformations::ALPHA);
    let header = decoder.read_header_info().context(unreadable)?;
    let (width, height) = admit(header.width.into(), header.height.into())?;
    let mut reader = decoder.read_info().context(unreadable)?;
    // The decoder panics on a part of a colour.
    let palette_bytes = reader.info().palette.as_ref().map_or(0, |palette| palette.len());
    ensure!(
        palette_bytes % 3 == 0,
        "its palette has {palette_bytes} bytes, which is no whole number of colours"
    );
    let mut bytes = vec![0; reader.output_buffer_size().context(unreadable)?];
    let frame = reader.next_frame(&mut bytes).context(unreadable)?;
    ensure!(
        (frame.width, frame.height) == (width, height),
        "its first frame does not fill the image"
    );

    // Grey orders as its RGBA word does, so the channels need no copying. Samples are big-endian.
    let sample_bytes = frame.bit_depth as usize / 8;
    let word = |pixel: &[u8]| {
        pixel
            .chunks(sample_bytes)
            .rev()
            .flatten()
            .fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    let words = || bytes.chunks(frame.color_type.samples() * sample_bytes).map(word);
    let mut colours = BTreeSet::new();
    for word in words() {
        colours.insert(word);
        ensure!(
            colours.len() <= MAX_MATERIALS,
            "it has more than {MAX_MATERIALS} colours, the limit of materials"
        );
    }
    let colours = Vec::from_iter(colours);
    Ok(MaterialMap {
        width,
        height,
        ids: words().map(|word| colours.partition_point(|&other| other < word) as u32).collect(),
    })
}
