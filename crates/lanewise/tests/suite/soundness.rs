//! Safe programs that could fault a CUDA context. A fault shows in the calls that follow it.

use crate::harness::*;
use lanewise::prelude::*;

fn assert_device_works() {
    assert_eq!(GPU.reduce(&[3u32, 1, 2], Sum), Ok(6));
}

#[test]
fn anything_may_be_dropped_on_any_thread() {
    let (mut buffer, scan) = (GPU.upload(&[3u32; 9]).unwrap(), Scan::<u32>::new(9, Sum));
    let (scan, other) = (GPU.prepare(scan).unwrap(), DEVICE.open().unwrap());
    GPU.submit(|commands| scan.record_in_place(commands, &mut buffer, 9)).unwrap();
    assert_eq!(other.reduce(&[1u32], Sum), Ok(1));
    std::thread::spawn(move || drop((buffer, scan, other))).join().unwrap();
    assert_device_works();
}

#[test]
fn stages_out_of_order_stay_in_their_buffers() {
    let len = if GPU.as_cuda().is_some() { 1 << 20 } else { 1000 };
    drop(GPU.upload(&vec![0x7654_3210u32; 8 * len]).unwrap());
    let sort = GPU.prepare(Sort::<u32>::new(len)).unwrap();
    let mut keys = GPU.upload(&vec![1u32; len]).unwrap();
    for (_, stage) in sort.stages().iter().rev() {
        GPU.submit(|commands| stage.record(commands, &mut keys, len)).unwrap();
    }
    assert_device_works();
}

/// Indexes a local array by its item, in each place where a user's code can be plugged in.
pub struct Lookup;

#[cube]
fn look_up(item: u32) -> u32 {
    let mut table = Array::<u32>::new(64usize);
    for i in 0..64usize {
        table[i] = 7;
    }
    table[(item % 5) as usize] = 7;
    table[item as usize]
}

#[cube]
impl Map<u32, u32> for Lookup {
    fn apply(item: u32, _index: u32) -> u32 {
        look_up(item)
    }
}

#[cube]
impl Operator<u32> for Lookup {
    const IDENTITY: u32 = 7;

    fn combine(left: u32, right: u32) -> u32 {
        look_up(left | right)
    }
}

#[cube]
impl Predicate<u32> for Lookup {
    type Params = ();

    fn keep(item: u32, _index: u32, _params: ()) -> bool {
        look_up(item) == 7
    }
}

#[cube]
impl KeyOf<u32> for Lookup {
    type Key = u32;

    fn key(item: u32) -> u32 {
        look_up(item)
    }
}

#[cube]
impl Order<u32> for Lookup {
    fn less(left: u32, right: u32) -> bool {
        look_up(left) < look_up(right)
    }
}

#[test]
fn wild_indices_in_operators_stay_in_bounds() {
    let items = random::<u32>(1, 1000);
    assert_eq!(GPU.reduce_with(&items, Reduce::mapped(1000, Lookup, Sum)), Ok(7000));
    assert_eq!(GPU.reduce(&items, Lookup), Ok(7));
    assert_same(&GPU.select_if(&items, Lookup, ()).unwrap(), &items);
}

#[test]
fn wild_indices_in_orders_stay_in_bounds() {
    let items = random::<u32>(1, 1000);
    let shape = lanewise::device::Shape { items: 2, ..TINY };
    for sort in [Sort::by_key(1000, Lookup).bits(0..8), Sort::by(1000, Lookup).shape(shape)] {
        let mut sorted = items.clone();
        GPU.sort_with(&mut sorted, sort).unwrap();
        assert_same(&sorted, &items);
    }
}

#[cube]
pub fn hashed(group: &mut Group, _tile: Tile, table: Read<u32>, output: Write<u32>) {
    output.set(group.index(), table.get((group.index() * 0x0101_0101u32) % table.len()));
}

#[cube]
pub fn copies_in_bulk(group: &mut Group, _tile: Tile, starts: Read<u32>, output: Write<u32>) {
    let (from, mut to) = (Shared::<[u32]>::new_slice(8usize), Shared::<[u32]>::new_slice(8usize));
    let start = starts.get(group.index()) as usize + 7;
    copy_bulk(&from[start..], &mut to[start..], 100_000usize);
    sync_cube();
    output.set(group.index(), to[start]);
}

#[test]
fn an_empty_table_and_a_long_copy_stay_in_bounds() {
    for launch in [Launch::new(1, hashed::expand), Launch::new(1, copies_in_bulk::expand)] {
        let kernel = GPU.prepare(launch.threads(8)).unwrap();
        let (table, mut output) = (GPU.buffer::<u32>(0).unwrap(), Guarded::junk(&GPU, 8, 1));
        GPU.submit(|commands| kernel.record(commands, (&table, output.output()), 1)).unwrap();
        output.assert_holds(&[0; 8]);
    }
    assert_device_works();
}
