//! Misuse is a typed error, and the device works on afterwards.

use crate::harness::*;
use lanewise::device::Shape;
use lanewise::plan::Restrictions;
use lanewise::prelude::*;
use lanewise::{Error, wgpu};

#[test]
fn counts_must_fit_the_capacity_and_the_buffers() {
    let scan = GPU.prepare(Scan::<u32>::new(8, Sum)).unwrap();
    let (input, mut output) = (GPU.upload(&[1; 9]).unwrap(), Guarded::junk(&GPU, 4, 0));
    let mut record = |count: Count| {
        GPU.submit(|commands| scan.record(commands, &input, output.output(), count)).map(drop)
    };
    assert_eq!(record(9.into()), Err(Error::Limit { what: "the count", value: 9, limit: 8 }));
    assert_eq!(record(5.into()), Err(Error::TooSmall { name: "output", bytes: 16, needed: 20 }));
    assert_eq!(
        record(Count::on_gpu(&input)),
        Err(Error::TooSmall { name: "output", bytes: 16, needed: 32 })
    );
    let empty = Count::on_gpu(input.slice(0..0)).at_most(4);
    assert_eq!(record(empty), Err(Error::TooSmall { name: "count", bytes: 0, needed: 4 }));
    record(2.into()).unwrap();
    output.assert_holds(&[1, 2]);
}

#[test]
fn scratch_must_be_large_enough() {
    let small = GPU.scratch(&GPU.scratch_size(&Sort::<u32>::new(10)).unwrap()).unwrap();
    let refused = GPU.prepare_in(Sort::<u32>::new(100_000), &small);
    assert!(matches!(refused, Err(Error::TooSmall { name: "scratch", .. })));
}

#[test]
fn slices_must_be_as_long_as_each_other() {
    let mismatch = |name| Error::LengthMismatch { name, items: 2, others: 1 };
    assert_eq!(GPU.select(&[1u32, 2], &[true]), Err(mismatch("flags")));
    assert_eq!(GPU.sort_pairs(&mut [2u32, 1], &mut [0u32]), Err(mismatch("values")));
}

#[test]
fn a_shape_must_fit_the_device() {
    let sort = |threads, items| {
        BARE.prepare(Sort::<u32>::new(100_000).shape(Shape { threads, items, ..TINY })).unwrap_err()
    };
    assert!(matches!(
        sort(256, 16),
        Error::Limit { what: "the shared memory of a group", limit: 16384, .. }
    ));
    assert!(matches!(sort(2048, 1), Error::Limit { what: "the size of a group", value: 2048, .. }));
    assert!(matches!(sort(128, 1), Error::Invalid(_)));
    assert!(matches!(sort(256, 0), Error::Invalid(_)));
}

#[test]
fn too_little_shared_memory_gives_a_refusal_or_the_result() {
    for shared_bytes in [1, 256] {
        let gpu =
            restricted(Restrictions { shared_bytes: Some(shared_bytes), ..Default::default() });
        let found = gpu.lower_bounds(&[1u32, 3, 5], &[4, 0]);
        assert!(matches!(found.as_deref(), Ok([2, 0]) | Err(Error::Limit { .. })), "{found:?}");
    }
}

#[test]
fn a_kernel_that_cannot_be_translated_is_an_error() {
    struct Broken;

    #[cube]
    impl Operator<u32> for Broken {
        const IDENTITY: u32 = 0;

        fn combine(left: u32, right: u32) -> u32 {
            let mut sum = left;
            #[unroll]
            for _ in 0..right {
                sum += 1;
            }
            sum
        }
    }

    assert!(matches!(GPU.reduce(&[1, 2], Broken), Err(Error::Compile { kernel: "reduce", .. })));
    assert_eq!(GPU.reduce(&[1u32, 2], Sum), Ok(3));
}

#[test]
fn an_unknown_device_is_told_from_the_known_ones() {
    let message = Gpu::open_named("no such card").unwrap_err().to_string();
    assert!(message.contains("no such card") && message.contains(&DEVICE.id), "{message}");
}

#[test]
fn a_lost_device_refuses_every_call() {
    for features in [wgpu::Features::empty(), wgpu::Features::TIMESTAMP_QUERY] {
        let gpu = another_wgpu_device(features);
        let (device, _) = gpu.as_wgpu().unwrap();
        let sum = gpu.prepare(Reduce::<u32>::new(2, Sum)).unwrap();
        let (input, mut output) = (gpu.upload(&[1, 2]).unwrap(), gpu.buffer(1).unwrap());
        let mut encoder = device.create_command_encoder(&Default::default());
        device.destroy();

        let mut items = [2u32, 1];
        for outcome in [
            sum.record(&mut encoder, &input, &mut output, 2),
            gpu.submit(|_| Ok(())).map(drop),
            gpu.download(&input).map(drop),
            gpu.upload(&items).map(drop),
            gpu.inclusive_scan(&mut items, Sum),
        ] {
            assert!(matches!(outcome, Err(Error::DeviceLost(_))), "{outcome:?}");
        }
        assert_eq!(items, [2, 1]);
    }
}

#[test]
fn a_buffer_of_another_device_is_refused() {
    let [ours, theirs] = [wgpu::Features::empty(); 2].map(another_wgpu_device);
    let sum = ours.prepare(Reduce::<u32>::new(2, Sum)).unwrap();
    let (foreign, mut output) = (theirs.upload(&[1, 2]).unwrap(), ours.buffer(1).unwrap());
    let refused = ours.submit(|commands| sum.record(commands, &foreign, &mut output, 2));
    assert!(refused.unwrap_err().to_string().contains("Device"));
    assert!(ours.download(&foreign).is_err());
    assert_eq!(ours.reduce(&[1u32, 2], Sum), Ok(3));
}

#[cube]
fn trap(_group: &mut Group, _tile: Tile) {
    // SAFETY: it is not. The test that uses it runs alone.
    unsafe { gpu_asm!("trap;") };
}

#[test]
#[ignore = "ends CUDA for the whole process"]
fn a_failed_cuda_context_refuses_every_call() {
    let stream = GPU.as_cuda().expect("this needs CUDA");
    let sum = GPU.prepare(Reduce::<u32>::new(2, Sum)).unwrap();
    let (input, mut output) = (GPU.upload(&[1, 2]).unwrap(), GPU.buffer(1).unwrap());
    let (mut keys, mut values) = ([2u32, 1], [0u32, 1]);
    let failing = GPU.prepare(Launch::new(1, trap::expand)).unwrap();
    for outcome in [
        GPU.submit(|commands| failing.record(commands, (), 1)).map(drop),
        sum.record(stream, &input, &mut output, 2),
        GPU.download_into(&input, &mut keys),
        GPU.upload(&keys).map(drop),
        GPU.sort_pairs(&mut keys, &mut values),
    ] {
        assert!(matches!(outcome, Err(Error::DeviceLost(_))), "{outcome:?}");
    }
    assert_eq!((keys, values), ([2, 1], [0, 1]));
}

#[test]
fn an_error_names_a_buffer_as_its_struct_does() {
    let totals = GPU.prepare(Reduce::<u32>::new(8, Sum).by_key::<u32>()).unwrap();
    let (long, short) = (GPU.upload(&[0; 8]).unwrap(), GPU.upload(&[0; 4]).unwrap());
    let [mut unique, mut results] = [(); 2].map(|()| GPU.buffer(8).unwrap());
    let mut tally = GPU.buffer(1).unwrap();
    for (name, keys, values) in [("keys", &short, &long), ("values", &long, &short)] {
        let (unique, results, tally) = (&mut unique, &mut results, &mut tally);
        let buffers = lanewise::buffers::RunTotals { keys, values, unique, results, tally };
        let outcome = GPU.submit(|commands| totals.record_with(commands, buffers, 8));
        assert_eq!(outcome, Err(Error::TooSmall { name, bytes: 16, needed: 32 }));
    }
}
