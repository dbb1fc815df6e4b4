//! Users' code that `prepare` refuses, with its place, and its near relatives that must pass.

use crate::harness::*;
use lanewise::prelude::*;

/// Checks that the text's first place is a line of this file that ends in `// here`.
#[track_caller]
fn assert_names_a_marked_line(refusal: &str) {
    let line = refusal.split("refusals.rs:").nth(1).and_then(|rest| rest.split(':').next());
    let line: usize = line.and_then(|line| line.parse().ok()).expect(refusal);
    assert!(
        include_str!("refusals.rs").lines().nth(line - 1).unwrap().ends_with("here"),
        "{refusal}"
    );
}

#[cube]
fn sum_of_ones(group: &mut Group) -> u32 {
    group.sum(1u32) // here
}

#[cube]
fn append_under_if(group: &mut Group, tile: Tile, data: Atomics) {
    let index = tile.first + group.index();
    if index < tile.count && index % 3 == 1 {
        data.swap(group.append(&data, 0u32, 1u32), index); // here
    }
}

#[cube]
fn barrier_in_else(group: &mut Group, _tile: Tile, data: Atomics) {
    if group.is_first() {
        data.swap(0u32, 1u32);
    } else {
        sync_cube(); // here
    }
}

#[cube]
fn within_a_call(group: &mut Group, _tile: Tile, data: Atomics) {
    if group.wave.id() == 0 {
        data.swap(0u32, sum_of_ones(group));
    }
}

#[cube]
fn loop_bound(group: &mut Group, _tile: Tile, data: Atomics) {
    for _ in 0..group.index() {
        data.swap(0u32, group.wave.sum(1u32)); // here
    }
}

#[cube]
fn after_a_break(group: &mut Group, _tile: Tile, _data: Atomics) {
    for round in 0..8u32 {
        if round == group.index() {
            break;
        }
        sync_cube(); // here
    }
}

#[cube]
fn through_a_variable(_group: &mut Group, _tile: Tile, _data: Atomics) {
    let mut is_odd = false;
    if UNIT_POS % 2 == 1 {
        is_odd = true;
    }
    if is_odd {
        sync_cube(); // here
    }
}

#[cube]
fn by_a_prefix(group: &mut Group, _tile: Tile, _data: Atomics) {
    if group.prefix_sum(1u32) < 5 {
        sync_cube(); // here
    }
}

#[cube]
fn by_a_waves_vote(group: &mut Group, _tile: Tile, data: Atomics) {
    if group.wave.any(group.index() == 0) {
        data.swap(0u32, group.sum(1u32)); // here
    }
}

#[cube]
fn after_a_return(group: &mut Group, tile: Tile, data: Atomics) {
    if group.index() >= tile.len {
        return;
    }
    data.swap(0u32, group.sum(1u32)); // here
}

#[cube]
fn after_a_continue(group: &mut Group, _tile: Tile, _data: Atomics) {
    for round in 0..8 {
        if round == group.index() {
            continue;
        }
        sync_cube(); // here
    }
}

#[cube]
fn by_any_element(group: &mut Group, tile: Tile, _data: Atomics) {
    let mut bounds = [1, 2];
    bounds[1] = group.index();
    for _ in 0..bounds[tile.index as usize] {
        sync_cube(); // here
    }
}

#[cube]
fn by_the_threads_element(group: &mut Group, _tile: Tile, _data: Atomics) {
    let mut bounds = [1u32, 2];
    bounds[group.index() as usize] = 3;
    for _ in 0..bounds[0] {
        sync_cube(); // here
    }
}

fn divergent() -> [Launch<(Atomics,)>; 12] {
    [
        Launch::new(1000, by_any_element::expand),
        Launch::new(1000, by_the_threads_element::expand),
        Launch::new(1000, after_a_return::expand),
        Launch::new(1000, after_a_continue::expand),
        Launch::new(1000, append_under_if::expand),
        Launch::new(1000, barrier_in_else::expand),
        Launch::new(1000, within_a_call::expand),
        Launch::new(1000, loop_bound::expand),
        Launch::new(1000, after_a_break::expand),
        Launch::new(1000, through_a_variable::expand),
        Launch::new(1000, by_a_prefix::expand),
        Launch::new(1000, by_a_waves_vote::expand),
    ]
}

#[test]
fn a_collective_under_the_threads_index_is_refused() {
    for gpu in [&*GPU, &BARE] {
        for launch in divergent() {
            let refusal =
                gpu.prepare(launch.clone()).expect_err(&format!("{launch:?}")).to_string();
            assert!(refusal.contains("thread's index"), "{refusal}");
            assert_names_a_marked_line(&refusal);
        }
    }
}

#[cube]
fn by_the_tile(group: &mut Group, tile: Tile, data: Atomics) {
    if tile.len == group.size() {
        data.swap(0u32, group.sum(group.index()));
    }
}

#[cube]
fn by_loaded_data(group: &mut Group, _tile: Tile, data: Atomics) {
    if data.get(group.index() / 1024) != 0 {
        sync_cube();
    }
}

#[cube]
fn by_the_groups_vote(group: &mut Group, _tile: Tile, data: Atomics) {
    let mut left = group.index();
    while group.any(left > 0) {
        left -= min(left, group.max(left) / 2 + 1);
    }
    data.swap(0u32, left);
}

#[cube]
fn by_a_broadcast(group: &mut Group, _tile: Tile, _data: Atomics) {
    for _ in 0..group.read_first::<u32>(group.index() + 2) {
        sync_cube();
    }
}

#[cube]
fn by_a_variable_set_anew(group: &mut Group, tile: Tile, data: Atomics) {
    let mut bound = group.index();
    data.swap(0u32, bound);
    bound = tile.index;
    for _ in 0..bound {
        sync_cube();
    }
}

#[cube]
fn after_a_divergent_loop(group: &mut Group, _tile: Tile, data: Atomics) {
    for round in 0..group.index() {
        data.swap(0u32, round);
    }
    sync_cube();
}

#[cube]
fn halved_if_even(number: u32) -> u32 {
    if number % 2 == 1 {
        return number;
    }
    number / 2
}

#[cube]
fn around_returns(group: &mut Group, tile: Tile, data: Atomics) {
    if tile.index == 2 {
        return;
    }
    let sum = group.sum(halved_if_even(group.index()));
    if !group.is_first() {
        return;
    }
    data.swap(0u32, sum);
}

#[cube]
fn before_a_continue(group: &mut Group, _tile: Tile, data: Atomics) {
    for round in 0..8 {
        sync_cube();
        if round == group.index() {
            continue;
        }
        data.swap(0u32, round);
    }
}

#[cube]
fn by_an_element(group: &mut Group, tile: Tile, _data: Atomics) {
    let mut bounds = [group.index(); 2];
    bounds[1] = tile.index;
    for _ in 0..bounds[1] {
        sync_cube();
    }
}

fn uniform() -> [Launch<(Atomics,)>; 9] {
    [
        Launch::new(1000, around_returns::expand),
        Launch::new(1000, before_a_continue::expand),
        Launch::new(1000, by_an_element::expand),
        Launch::new(1000, by_the_tile::expand),
        Launch::new(1000, by_loaded_data::expand),
        Launch::new(1000, by_the_groups_vote::expand),
        Launch::new(1000, by_a_broadcast::expand),
        Launch::new(1000, by_a_variable_set_anew::expand),
        Launch::new(1000, after_a_divergent_loop::expand),
    ]
}

#[test]
fn a_condition_that_all_threads_share_is_taken() {
    for gpu in [&*GPU, &BARE] {
        for launch in uniform() {
            assert_eq!(gpu.prepare(launch).map(drop), Ok(()));
        }
    }
}

#[cube]
fn depth(node: u32) -> u32 {
    if node == 0 { 0 } else { 1 + depth(node / 2) } // here
}

#[cube]
fn recurs(group: &mut Group, _tile: Tile, data: Atomics) {
    data.swap(0u32, depth(group.index()));
}

#[test]
fn recursion_is_refused() {
    let refusal = GPU.prepare(Launch::new(1, recurs::expand)).unwrap_err().to_string();
    assert!(refusal.contains("no recursion"), "{refusal}");
    assert_names_a_marked_line(&refusal);
}

struct ByThread;

#[cube]
impl Map<u32, u32> for ByThread {
    fn apply(item: u32, _index: u32) -> u32 {
        item + UNIT_POS // here
    }
}

#[test]
fn a_map_that_depends_on_its_thread_is_refused() {
    let refusal = GPU.prepare(Reduce::mapped(9, ByThread, Sum)).unwrap_err().to_string();
    assert!(refusal.contains("only on its arguments"), "{refusal}");
    assert_names_a_marked_line(&refusal);
}

#[cube]
fn widens(group: &mut Group, _tile: Tile, data: Atomics) {
    data.swap(0u32, ((group.index() as u64) << 40u64 >> 41u64) as u32); // here
}

#[test]
fn arithmetic_that_the_device_lacks_is_refused() {
    let gpu = another_wgpu_device(lanewise::wgpu::Features::empty());
    let refusal = gpu.prepare(Launch::new(1, widens::expand)).unwrap_err().to_string();
    assert!(refusal.contains("64-bit"), "{refusal}");
    assert_names_a_marked_line(&refusal);
}
