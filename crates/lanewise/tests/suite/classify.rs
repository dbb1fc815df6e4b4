use crate::bin::Binned;
use crate::harness::*;
use lanewise::backend::TextureIds;
use lanewise::device::IdMap;
use lanewise::op::Unchanged;
use lanewise::prelude::*;
use lanewise::{reference, wgpu};
use wgpu::util::DeviceExt;

on_each_device!(folds_tiles, lists_tiles_under_each_id, lists_pixels);

/// Maps with their tiles: ragged edges, gaps between rows, and tiles larger than a group or the map.
const CASES: [([u32; 3], (u32, u32)); 6] = [
    ([331, 77, 340], (16, 16)),
    ([64, 32, 64], (16, 16)),
    ([1, 1, 1], (16, 16)),
    ([0, 9, 0], (16, 16)),
    ([101, 45, 101], (7, 13)),
    ([700, 45, 701], (300, 40)),
];

/// Patches of IDs up to `most`, a few strays, and junk in the gaps between rows.
fn ids(map: IdMap, most: u32) -> Vec<u32> {
    let id = |(index, word): (u32, u32)| match (index % map.stride, index / map.stride) {
        (x, _) if x >= map.width => u32::MAX,
        _ if word % 499 == 0 => word % (most + 1),
        (x, y) => (x / 41 * 5 + y / 23 * 3) % (most + 1),
    };
    (0..).zip(random(7, (map.stride * map.height) as usize)).map(id).collect()
}

fn cases() -> impl Iterator<Item = (usize, IdMap, (u32, u32))> {
    CASES.into_iter().enumerate().map(|(round, ([width, height, stride], tile))| {
        (round, IdMap { width, height, stride }, tile)
    })
}

/// Even rounds are stable.
fn check(
    gpu: &Gpu,
    classify: Classify,
    ids: &[u32],
    round: usize,
    lists: &[Vec<u32>],
    out_of_range: usize,
) {
    let is_stable = round % 2 == 0;
    let classify = if is_stable { classify } else { classify.unordered() }.items_per_group(2);
    let mut binned = Binned::new(gpu, classify.max_entries(), lists.len() as u32, round);
    let (classify, input) = (prepare_in_junk(gpu, classify), Guarded::new(gpu, ids, round));
    gpu.submit(|commands| classify.record(commands, input.input(), binned.outputs())).unwrap();
    binned.assert_holds(lists, is_stable, 2, out_of_range);
}

fn check_keys(gpu: &Gpu, classify: Classify, ids: &[u32], round: usize, keys: &[u32], bins: u32) {
    let out_of_range = keys.iter().filter(|&&key| key >= bins).count();
    check(gpu, classify, ids, round, &reference::bin(keys, bins), out_of_range);
}

fn folds_tiles(gpu: &Gpu) {
    type Fold = fn(u32, &u32) -> u32;
    for (round, map, tile) in cases() {
        let ids = ids(map, 11);
        let rules: [(Classify, u32, Fold); 3] = [
            (Classify::or_of_ids(map, 15), 15, |all, id| all | id),
            (Classify::set_of_ids(map, 11), 1 << 11, |all, id| all | 1 << id),
            (Classify::folding(map, 12, Unchanged, Max), 12, |all, &id| all.max(id)),
        ];
        let tiles = reference::tiles(&ids, map, tile);
        for (classify, bins, fold) in rules {
            let keys: Vec<u32> = tiles.iter().map(|tile| tile.iter().fold(0, fold)).collect();
            check_keys(gpu, classify.tile(tile.0, tile.1), &ids, round, &keys, bins);
        }
    }
}

fn lists_tiles_under_each_id(gpu: &Gpu) {
    for (round, map, tile) in cases() {
        let ids = ids(map, 70);
        let tiles = reference::tiles(&ids, map, tile);
        let holding = |id| {
            (0..)
                .zip(&tiles)
                .filter(|(_, tile)| tile.contains(&id))
                .map(|(number, _)| number)
                .collect()
        };
        let mut lists: Vec<Vec<u32>> = (0..=70).map(holding).collect();
        let out_of_range = lists.pop().unwrap().len();
        check(
            gpu,
            Classify::each_id(map, 70).tile(tile.0, tile.1),
            &ids,
            round,
            &lists,
            out_of_range,
        );
    }
}

fn lists_pixels(gpu: &Gpu) {
    for (round, map, _) in cases() {
        let ids = ids(map, 128);
        check_keys(
            gpu,
            Classify::pixels(map, 128),
            &ids,
            round,
            &reference::tiles(&ids, map, (1, 1)).concat(),
            128,
        );
    }
}

#[test]
fn reads_integer_textures() {
    let gpu = if GPU.as_wgpu().is_some() { GPU.clone() } else { Gpu::open_named("wgpu").unwrap() };
    let (device, queue) = gpu.as_wgpu().unwrap();
    let (width, height) = (131, 37);
    let ids = ids(IdMap::new(width, height), 200);
    for (format, bytes) in [
        (wgpu::TextureFormat::R8Uint, 1),
        (wgpu::TextureFormat::R16Sint, 2),
        (wgpu::TextureFormat::Rg32Uint, 8),
    ] {
        let texels: Vec<u8> = ids
            .iter()
            .flat_map(|&id| (u64::from(id) | 9 << 32).to_le_bytes().into_iter().take(bytes))
            .collect();
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let texture =
            device.create_texture_with_data(queue, &descriptor, Default::default(), &texels);
        let source = TextureIds::new(device, &texture).unwrap();
        let classify = gpu.prepare(Classify::pixels(source.map(), 201)).unwrap();
        let mut binned = Binned::new(&gpu, ids.len(), 201, 0);
        let mut encoder = device.create_command_encoder(&Default::default());
        let fetched = source.record(&mut encoder);
        classify.record(&mut encoder, fetched, binned.outputs()).unwrap();
        queue.submit([encoder.finish()]);
        binned.assert_holds(&reference::bin(&ids, 201), true, 64, 0);
    }
}

/// Lavapipe ends a thread's loops after 65,535 rounds.
#[test]
fn one_vast_tile_is_read_to_its_end() {
    let side = 4300;
    let mut ids = vec![1u32; side * side];
    (ids[side * side - 1], ids[side * side - 70_000]) = (3, 4);
    let side = side as u32;
    let classify =
        GPU.prepare(Classify::each_id(IdMap::new(side, side), 5).tile(side, side).unordered());
    let (ids, mut list) = (GPU.upload(&ids).unwrap(), Guarded::junk(&GPU, 6, 0));
    let (mut ranges, mut dispatches, mut summary) =
        (GPU.buffer(5).unwrap(), GPU.buffer(5).unwrap(), GPU.buffer(1).unwrap());
    let bins =
        lanewise::device::Bins::new(list.output(), &mut ranges, &mut dispatches, &mut summary);
    GPU.submit(|commands| classify.unwrap().record(commands, &ids, bins)).unwrap();
    list.assert_holds(&[0, 0, 0]);
}
