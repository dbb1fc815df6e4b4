//! A spatial hash: bin particles by cell, then count each one's neighbours in the nine cells round it.

use lanewise::device::{BinInfo, Bins};
use lanewise::prelude::*;

const PARTICLES: usize = 5000;
/// The cells along each side. One is as wide as a particle can reach.
const SIDE: u32 = 32;
const REACH: u32 = 1000;

#[item]
struct Point {
    x: u32,
    y: u32,
}

#[cube]
fn are_near(one: Point, other: Point) -> bool {
    let across = max(one.x, other.x) - min(one.x, other.x);
    let down = max(one.y, other.y) - min(one.y, other.y);
    across * across + down * down < REACH * REACH
}

#[cube]
fn find_cells(group: &mut Group, tile: Tile, points: Read<Point>, cells: Write<u32>) {
    let index = tile.first + group.index();
    let point = points.get(index);
    cells.set(index, point.y / REACH * SIDE + point.x / REACH);
}

#[cube]
fn count_neighbours(
    group: &mut Group,
    tile: Tile,
    points: Read<Point>,
    list: Read<u32>,
    table: Read<BinInfo>,
    counts: Write<u32>,
) {
    let index = tile.first + group.index();
    let point = points.get(index);
    let (column, row) = (point.x / REACH, point.y / REACH);
    let mut count = 0u32;
    for y in max(row, 1u32) - 1..min(row + 2, SIDE) {
        for x in max(column, 1u32) - 1..min(column + 2, SIDE) {
            let bin = table.get(y * SIDE + x);
            for entry in bin.offset..bin.offset + bin.count {
                count += u32::cast_from(are_near(point, points.get(list.get(entry))));
            }
        }
    }
    counts.set(index, count);
}

fn main() -> lanewise::Result<()> {
    let gpu = Gpu::open()?;
    let scatter = |i: u32, factor: u32| i.wrapping_mul(factor) % (SIDE * REACH);
    let points: Vec<_> = (0..PARTICLES as u32)
        .map(|i| Point { x: scatter(i, 0x9e37_79b1), y: scatter(i, 0x85eb_ca6b) })
        .collect();

    // Once.
    let find = gpu.prepare(Launch::new(PARTICLES, find_cells::expand))?;
    let bin = gpu.prepare(Bin::new(PARTICLES, SIDE * SIDE).unordered())?;
    let count = gpu.prepare(Launch::new(PARTICLES, count_neighbours::expand))?;
    let (input, cells) = (gpu.upload(&points)?, (SIDE * SIDE) as usize);
    let (mut keys, mut list, mut counts) =
        (gpu.buffer(PARTICLES)?, gpu.buffer(PARTICLES)?, gpu.buffer(PARTICLES)?);
    let (mut table, mut active, mut summary) =
        (gpu.buffer(cells)?, gpu.buffer(cells)?, gpu.buffer(1)?);

    // Each step of the simulation.
    gpu.submit(|commands| {
        find.record(&mut *commands, (&input, &mut keys), PARTICLES)?;
        bin.record(
            &mut *commands,
            &keys,
            Bins::new(&mut list, &mut table, &mut active, &mut summary),
            PARTICLES,
        )?;
        count.record(commands, (&input, &list, &table, &mut counts), PARTICLES)
    })?;

    let by_hand =
        |&point: &Point| points.iter().filter(|&&other| are_near(point, other)).count() as u32;
    assert_eq!(gpu.download(&counts)?, points.iter().map(by_hand).collect::<Vec<_>>());
    println!("{PARTICLES} particles found their neighbours on {}", gpu.name());
    Ok(())
}
