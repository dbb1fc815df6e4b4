//! Planning and the checks of a call, on made-up addresses.

use super::*;
use crate::cube::*;
use crate::group::Group;
use crate::memory::View;
use crate::op::Words;

const DEVICE: &Capabilities = &Capabilities::WEBGPU;
const CAPACITY: u32 = 1000;

#[derive(CubeType, KernelArgs)]
struct AddArgs {
    from: View,
    addend: u32,
    to: View,
    params: Params,
    #[cube(comptime)]
    index: u32,
}

#[cube]
fn add(_group: &mut Group, args: &mut AddArgs) {
    let index = comptime!(args.index).runtime();
    let sum = args.from.word(index) + args.addend + args.params.words.word(0usize);
    args.to.set(index, Words::one(sum));
}

fn add_launch(plan: &mut Plan, from: Slot, to: Slot, addend: u32, index: u32) -> &mut Step {
    let (from, to, params) = (View::of(from, 1), View::of(to, 1), Params::of(0..1));
    let args = AddArgs { from, addend, to, params, index };
    plan.launch("add", add::expand, args, (64, 0), Grid::new(64, 4, DEVICE))
}

/// Goes through scratch when it works in place.
struct Add;

impl Operation for Add {
    fn plan(&self, capabilities: &Capabilities) -> Result<Plan> {
        let mut plan = Plan::new("add", CAPACITY as usize, capabilities)?;
        let input = plan.argument(BufferSpec::input("input", 1))?;
        let output = plan.argument(BufferSpec::replacing("the sums", 1, input))?;
        let spare = plan.reserve(CAPACITY.into())?;
        add_launch(&mut plan, input, output, 7, 0).when(When::Apart);
        add_launch(&mut plan, input, spare, 7, 0).when(When::InPlace);
        add_launch(&mut plan, spare, output, 0, 0).when(When::InPlace);
        Ok(plan)
    }
}

/// `buffers` are the start and the size of each argument, all in one allocation.
fn dispatches(plan: &Plan, buffers: [(u64, u64); 2], count: u64) -> Result<Vec<Dispatch<u8>>> {
    let signatures = Vec::from_iter(plan.kernels().map(Kernel::signature));
    let call = Call {
        arguments: buffers.map(|(start, bytes)| Range { memory: 0, start, bytes }).into(),
        scratch: vec![Range { memory: 1, start: 0, bytes: plan.scratch().bytes() }],
        gpu_count: None,
        count,
        params: &[30],
    };
    call.dispatches(plan, signatures.iter())
}

fn bound(dispatch: &Dispatch<u8>) -> Vec<(u8, u64, u64)> {
    dispatch
        .bindings
        .iter()
        .flatten()
        .map(|range| (range.memory, range.start, range.bytes))
        .collect()
}

#[test]
fn a_launch_gets_aligned_bindings_and_its_scalars_in_the_order_of_its_fields() {
    let found = dispatches(&Add.plan(DEVICE).unwrap(), [(264, 4000), (8192, 400)], 100).unwrap();
    let [dispatch] = &found[..] else { panic!("one launch, not {}", found.len()) };
    assert_eq!(bound(dispatch), [(0, 256, 408), (0, 8192, 400)]);
    assert_eq!(dispatch.groups, 2);
    // A view has its start twice, and then its length.
    assert_eq!(dispatch.block[..8], [2, 2, 100, 7, 0, 0, 100, 30]);
}

#[test]
fn an_output_may_replace_its_input_but_not_overlap_it() {
    let plan = Add.plan(DEVICE).unwrap();
    let in_place = dispatches(&plan, [(0, 400), (0, 4000)], 100).unwrap();
    assert_eq!(Vec::from_iter(in_place.iter().map(|dispatch| dispatch.launch)), [1, 2]);
    let overlap = dispatches(&plan, [(0, 400), (396, 400)], 100).err();
    assert_eq!(overlap, Some(Error::Overlap("the sums", "input")));
    // Only what the count reaches matters.
    assert!(dispatches(&plan, [(0, 4000), (400, 400)], 100).is_ok());
}

#[test]
fn a_bad_call_is_refused_by_name() {
    let refusal =
        |buffers, count| dispatches(&Add.plan(DEVICE).unwrap(), buffers, count).err().unwrap();
    let too_small = Error::TooSmall { name: "the sums", bytes: 396, needed: 400 };
    assert_eq!(refusal([(0, 400), (512, 396)], 100), too_small);
    assert_eq!(refusal([(2, 400), (512, 400)], 100), Error::Misaligned { name: "input", start: 2 });
    let too_many = Error::Limit { what: "the count", value: 1001, limit: 1000 };
    assert_eq!(refusal([(0, 8000), (8192, 8000)], 1001), too_many);
}

#[test]
fn a_nested_plan_takes_its_buffers_by_name_and_its_own_scratch_count_and_parameters() {
    let mut plan = Plan::new("outer", 10, DEVICE).unwrap();
    let whole = Extent::Exactly(CAPACITY.into());
    let input = plan.argument(BufferSpec::input("input", 1).with_extent(whole)).unwrap();
    plan.argument(BufferSpec::input("unused", 1)).unwrap();
    let sums = plan.reserve(CAPACITY.into()).unwrap();
    plan.run(&Add, &[("the_sums", sums), ("input", input)], InnerCount::Full, &[55]).unwrap();
    assert_eq!(plan.scratch().buffers(), [4096 + 4000]);

    let found = dispatches(&plan, [(0, 4000), (4096, 4)], 1).unwrap();
    let [dispatch] = &found[..] else { panic!("one launch, not {}", found.len()) };
    assert_eq!(bound(dispatch), [(0, 0, 4000), (1, 0, 4000)]);
    assert_eq!((dispatch.groups, dispatch.block[7]), (4, 55));
}

#[test]
fn a_key_has_the_compile_time_fields_but_no_slot_or_constant() {
    let mut plan = Add.plan(DEVICE).unwrap();
    add_launch(&mut plan, Slot::Empty, Slot::Empty, 7, 1);
    let keys = Vec::from_iter(plan.kernels().map(|kernel| &kernel.key));
    assert_eq!((keys[0], keys[1]), (keys[1], keys[2]));
    assert_ne!(keys[0], keys[3]);
}

#[test]
#[should_panic(expected = "mistakes its items")]
fn a_view_must_have_the_items_of_its_buffer() {
    let mut plan = Plan::new("add", 1, DEVICE).unwrap();
    let bytes = plan.argument(BufferSpec::input("bytes", 0).of_bytes(1)).unwrap();
    add_launch(&mut plan, bytes, Slot::Empty, 0, 0);
}

#[test]
fn a_grid_has_at_least_one_group_and_no_more_than_the_device_allows() {
    let grid = Grid::new(100, u32::MAX, DEVICE);
    assert_eq!([0, 100, 101, u32::MAX].map(|count| grid.groups(count)), [1, 1, 2, DEVICE.groups]);
    assert_eq!([0, 9].map(|groups| Grid::fixed(groups, DEVICE).groups(u32::MAX)), [1, 9]);
}

#[test]
fn a_region_goes_into_the_first_buffer_with_room() {
    let (mut size, device) =
        (ScratchSize::default(), Capabilities { buffer_bytes: 1024, ..DEVICE.clone() });
    let regions = [300, 800, 512].map(|bytes| size.place(bytes, &device));
    assert_eq!(regions.map(|region| (region.buffer, region.start)), [(0, 0), (1, 0), (0, 512)]);
    assert_eq!(size.buffers(), [1024, 800]);
}
