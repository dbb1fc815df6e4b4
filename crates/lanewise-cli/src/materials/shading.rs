//! What compose does to a pixel. It is all in integers, so every device gives the same picture.

use super::TILE;
use lanewise::prelude::*;

#[cube]
fn mix(word: u32) -> u32 {
    // Neither product overflows, since the CPU runs this too.
    let mixed = (word & 0xffff) * 40_503 + (word >> 16) * 21_911 + 12_345;
    mixed ^ (mixed >> 13)
}

/// The material's colour as RGBA, with a round of noise for each bit of the node's index.
#[cube]
pub fn shade(id: u32, node: u32, pixel: u32) -> u32 {
    let mut noise = 0u32;
    let mut features = node;
    while features != 0 {
        noise = mix(mix(noise ^ pixel) ^ features);
        features &= features - 1;
    }
    let colour = (mix(mix(mix(id))) & 0x007f_7f7f) + 0x0050_5050;
    0xff00_0000u32 | (colour + (noise >> 9 & 15) * 0x0001_0101)
}

/// Shades the `within`th pixel of a tile, if it is on the map.
#[cube]
pub fn shade_in_tile(
    ids: &Read<u32>,
    picture: &Write<u32>,
    width: u32,
    height: u32,
    corner: (u32, u32),
    within: u32,
    node: u32,
) {
    let (x, y) = (corner.0 + within % TILE, corner.1 + within / TILE);
    if x < width && y < height {
        let pixel = y * width + x;
        picture.set(pixel, shade(ids.get(pixel), node, pixel));
    }
}

/// The first pixel of a tile.
#[cube]
#[allow(clippy::manual_div_ceil)]
pub fn corner_of(tile: u32, width: u32) -> (u32, u32) {
    let across = (width + TILE - 1) / TILE;
    (tile % across * TILE, tile / across * TILE)
}
