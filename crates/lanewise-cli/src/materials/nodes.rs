//! The pipeline's kernels.

use super::shading::{corner_of, shade, shade_in_tile};
use super::{STRIP, TILE};
use lanewise::prelude::*;

#[item]
pub struct TileRecord {
    x: u32,
    y: u32,
    /// The grid of the dynamic mode: a tile at the bottom edge has fewer.
    strips: u32,
}

#[derive(Clone, Copy)]
pub struct Strips;

#[cube]
impl Map<TileRecord, u32> for Strips {
    fn apply(tile: TileRecord, _index: u32) -> u32 {
        tile.strips
    }
}

/// A group takes 16 tiles side by side, and each thread a column, so that a wave reads along a row.
#[cube]
#[allow(clippy::manual_div_ceil)]
pub fn send_tiles(
    group: &mut Group,
    work: Work<u32, Sender<TileRecord>>,
    ids: Read<u32>,
    _picture: Write<u32>,
    width: u32,
    height: u32,
) {
    let across = (width + group.size() - 1) / group.size();
    let (x, y) = (work.group % across * group.size() + group.index(), work.group / across * TILE);
    let mut node = 0u32;
    #[unroll]
    for row in 0..TILE {
        node |= ids.get(min(y + row, height - 1) * width + min(x, width - 1));
    }
    let mut columns = Shared::<[u32]>::new_slice(comptime!((TILE * TILE) as usize));
    columns[group.index() as usize] = node;
    // Every column is folded before its tile is.
    sync_cube();
    let leads = x % TILE == 0 && x < width;
    if leads {
        #[unroll]
        for column in 1..TILE {
            node |= columns[(group.index() + column) as usize];
        }
    }
    let strips = (min(height - y, TILE) + STRIP - 1) / STRIP;
    work.outputs.send_each(group, leads, node, TileRecord { x, y, strips });
}

#[cube]
pub fn send_pixels(
    group: &mut Group,
    work: Work<u32, Sender<u32>>,
    ids: Read<u32>,
    _picture: Write<u32>,
    width: u32,
    height: u32,
) {
    let (left, top) = corner_of(work.group, width);
    let (x, y) = (left + group.index() % TILE, top + group.index() / TILE);
    let pixel = y * width + x;
    work.outputs.send_each(group, x < width && y < height, ids.get(pixel), pixel);
}

/// The groups of a record share its tile.
#[cube]
pub fn compose_tile(
    group: &mut Group,
    work: Work<TileRecord>,
    ids: Read<u32>,
    picture: Write<u32>,
    width: u32,
    height: u32,
) {
    let (tile, within) = (work.record(), work.group * group.size() + group.index());
    shade_in_tile(&ids, &picture, width, height, (tile.x, tile.y), within, work.index);
}

#[cube]
pub fn compose_batch(
    group: &mut Group,
    work: Work<u32>,
    _ids: Read<u32>,
    picture: Write<u32>,
    _width: u32,
    _height: u32,
) {
    if group.index() < work.len {
        let pixel = work.get(group.index());
        picture.set(pixel, shade(work.index, work.index, pixel));
    }
}

#[cube]
pub fn compose_pixel(
    work: Work<u32>,
    _ids: Read<u32>,
    picture: Write<u32>,
    _width: u32,
    _height: u32,
) {
    picture.set(work.record(), shade(work.index, work.index, work.record()));
}
