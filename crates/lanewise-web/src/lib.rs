//! What the page runs. Each method checks its result against the CPU, and gives the GPU's milliseconds.

use lanewise::device::{Bins, IdMap};
use lanewise::prelude::*;
use lanewise::reference;
use std::time::Duration;
use wasm_bindgen::prelude::*;

const TILE: u32 = 16;
const MATERIALS: u32 = 4;

/// The browser's device.
#[wasm_bindgen]
pub struct Demo(Gpu);

/// A classified map.
#[wasm_bindgen(getter_with_clone)]
pub struct Picture {
    /// RGBA bytes, row by row.
    pub bytes: Vec<u8>,
    /// The GPU's time.
    pub milliseconds: f64,
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|_| rng.u32(..)).collect()
}

fn checked(is_right: bool, time: Duration) -> Result<f64, JsError> {
    is_right
        .then_some(time.as_secs_f64() * 1e3)
        .ok_or_else(|| JsError::new("the CPU has another result"))
}

/// Tints each pixel by its material, and lights up the tiles that have several.
#[cube]
fn paint(
    group: &mut Group,
    tile: Tile,
    ids: Read<u32>,
    tiles: Read<u32>,
    picture: Write<u32>,
    side: u32,
) {
    let place = tiles.get(tile.index);
    let (x, y) = (
        place % (side / TILE) * TILE + group.index() % TILE,
        place / (side / TILE) * TILE + group.index() / TILE,
    );
    let id = ids.get(y * side + x);
    let glow = select(group.all_equal::<u32>(id), 0u32, 0x0050_5050u32);
    picture.set(y * side + x, 0xff00_0000u32 + (((id + 1) * 0x0061_3b27) & 0x007f_7f7f) + glow);
}

#[wasm_bindgen]
impl Demo {
    /// Fails with a message for the reader where there is no WebGPU.
    pub async fn open() -> Result<Demo, JsError> {
        Ok(Self(Gpu::open_async().await?))
    }

    /// Sorts keys with their indices, in place.
    pub async fn sort(&self, len: usize) -> Result<f64, JsError> {
        let (mut keys, mut order) = (random(len), Vec::from_iter(0..len as u32));
        let (expected, before) = (reference::argsort(&keys, false), self.0.busy_time());
        self.0.sort_pairs_async(&mut keys, &mut order).await?;
        checked(order == expected, self.0.busy_time() - before)
    }

    /// Sums, in place.
    pub async fn scan(&self, len: usize) -> Result<f64, JsError> {
        let (gpu, items) = (&self.0, random(len));
        let (scan, mut buffer) =
            (gpu.prepare_async(Scan::new(len, Sum)).await?, gpu.upload(&items)?);
        let time =
            gpu.submit_async(|commands| scan.record_in_place(commands, &mut buffer, len)).await?;
        checked(
            gpu.download_async(&buffer).await?
                == reference::inclusive_scan(&items, u32::wrapping_add),
            time,
        )
    }

    /// Lists the tiles of a map of rings by their materials, and paints them from that list.
    pub async fn classify(&self, side: u32) -> Result<Picture, JsError> {
        let (gpu, map, pixels) = (&self.0, IdMap::new(side, side), (side * side) as usize);
        let ring =
            |pixel: u32| ((pixel % side).pow(2) + (pixel / side).pow(2)).isqrt() / 90 % MATERIALS;
        let ids = Vec::from_iter((0..side * side).map(ring));
        let classify = gpu.prepare_async(Classify::set_of_ids(map, MATERIALS)).await?;
        let painter = gpu.prepare_async(Launch::new(pixels, paint::expand)).await?;
        let (input, mut picture, mut tiles) =
            (gpu.upload(&ids)?, gpu.buffer(pixels)?, gpu.buffer(pixels / 256)?);
        let (mut table, mut active, mut summary) =
            (gpu.buffer(1 << MATERIALS)?, gpu.buffer(1 << MATERIALS)?, gpu.buffer(1)?);
        let time = gpu.submit_async(|commands| {
            classify.record(
                &mut *commands,
                &input,
                Bins::new(&mut tiles, &mut table, &mut active, &mut summary),
            )?;
            painter.record(commands, (&input, &tiles, &mut picture, side), pixels)
        });
        let time = time.await?;

        let set = |tile: Vec<u32>| tile.iter().fold(0, |set, id| set | 1 << id);
        let sets = Vec::from_iter(reference::tiles(&ids, map, (TILE, TILE)).into_iter().map(set));
        let is_right =
            gpu.download_async(&tiles).await? == reference::bin(&sets, 1 << MATERIALS).concat();
        let bytes = bytemuck::pod_collect_to_vec(&gpu.download_async(&picture).await?);
        Ok(Picture { bytes, milliseconds: checked(is_right, time)? })
    }
}
