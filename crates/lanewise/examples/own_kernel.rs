//! A kernel of your own: list the spheres that are in front of a plane, with one atomic a group.

use lanewise::prelude::*;

#[item]
struct Sphere {
    depth: f32,
    radius: f32,
}

#[cube]
fn cull(
    group: &mut Group,
    tile: Tile,
    spheres: Read<Sphere>,
    near: f32,
    len: Atomics,
    list: Write<u32>,
) {
    let index = tile.first + group.index();
    let sphere = spheres.get(index);
    let is_visible = index < tile.count && sphere.depth + sphere.radius > near;
    let slot = group.append(&len, 0u32, u32::cast_from(is_visible));
    if is_visible {
        list.set(slot, index);
    }
}

fn main() -> lanewise::Result<()> {
    let gpu = Gpu::open()?;
    let spheres: Vec<_> = (0..1000).map(|i| Sphere { depth: i as f32, radius: 0.5 }).collect();
    let cull = gpu.prepare(Launch::new(spheres.len(), cull::expand).threads(128))?;

    let (input, mut len, mut list) = (gpu.upload(&spheres)?, gpu.upload(&[0])?, gpu.buffer(1000)?);
    gpu.submit(|commands| {
        cull.record(commands, (&input, 900.0, &mut len, &mut list), spheres.len())
    })?;

    let mut visible = gpu.download(&list)?;
    visible.truncate(gpu.download(&len)?[0] as usize);
    visible.sort();
    assert_eq!(visible, (900..1000).collect::<Vec<u32>>());
    println!("{} of {} spheres are visible on {}", visible.len(), spheres.len(), gpu.name());
    Ok(())
}
