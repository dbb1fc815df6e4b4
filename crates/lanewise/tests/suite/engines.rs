//! What an engine needs beyond recording: open passes, stages, and room that grows.

use crate::harness::*;
use crate::operators::*;
use crate::plans::{H100_CUDA, h100_vulkan};
use lanewise::plan::{Capabilities, Operation};
use lanewise::prelude::*;
use lanewise::{Error, reference, wgpu};
use std::collections::BTreeSet;

#[test]
fn stages_go_into_passes_with_timestamps() {
    let (device, queue) = WGPU.as_wgpu().unwrap();
    let scan = pollster::block_on(WGPU.prepare_async(Scan::<u32>::new(5000, Sum))).unwrap();
    let (items, stages) = (random::<u32>(1, 5000), scan.stages());
    assert_eq!(Vec::from_iter(stages.iter().map(|(name, _)| name)), ["begin", "scan", "scan"]);
    let (mut buffer, count) = (WGPU.upload(&items).unwrap(), 2 * stages.len() as u32);
    let query_set = &device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    for (i, (name, stage)) in (0..).zip(&stages) {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(2 * i),
            end_of_pass_write_index: Some(2 * i + 1),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(name),
            timestamp_writes,
        });
        stage.record_in_place(&mut pass, &mut buffer, 5000).unwrap();
    }
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for _ in 0..2 {
        scan.record_in_place(&mut pass, &mut buffer, 5000).unwrap();
    }
    drop(pass);
    queue.submit([encoder.finish()]);
    let thrice =
        (0..3).fold(items, |items, _| reference::inclusive_scan(&items, u32::wrapping_add));
    assert_same(&WGPU.download(&buffer).unwrap(), &thrice);
}

const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(lanewise::Commands, Gpu, lanewise::Prepared<Sort<u32>>)>();
};

#[test]
fn preparing_aside_gives_a_refusal_once() {
    let mut preparing = GPU.prepare_async(Sort::<u32>::new(9).bits(0..33));
    assert!(matches!(preparing.try_finish(), Some(Err(Error::BitRange { .. }))));
    assert!(preparing.try_finish().is_none());
}

#[test]
fn a_tuned_capacity_fixes_the_kernels() {
    type Make = fn(usize) -> Box<dyn Operation>;
    let operations: [Make; _] = [
        |len| Box::new(Reduce::<u32>::new(len, Sum).segmented(len)),
        |len| Box::new(Reduce::<u32>::new(len, Sum)),
        |len| Box::new(Scan::<u32>::new(len, Sum).segmented(len)),
        |len| Box::new(Select::matching(len, IsOdd)),
        |len| Box::new(Sort::<f32>::new(len).values::<u32>()),
        |len| Box::new(Sort::<u16>::new(len)),
        |len| Box::new(Sort::<u32>::new(len).segmented(len)),
        |len| Box::new(Sort::by(len, ByShift)),
        |len| Box::new(Histogram::<u8>::even(len, 9, 0..9)),
        |len| Box::new(TopK::<u32>::largest(len, 100)),
        |len| Box::new(Bin::new(len, 100)),
        |len| Box::new(Bin::new(len, 60_000)),
    ];
    for mut capabilities in [H100_CUDA, h100_vulkan(), Capabilities::WEBGPU] {
        capabilities.tuned_capacity = 1 << 24;
        for operation in operations {
            let kernels = |len| {
                BTreeSet::from_iter(
                    operation(len)
                        .plan(&capabilities)
                        .unwrap()
                        .kernels()
                        .map(|kernel| format!("{kernel:?}")),
                )
            };
            [1, 3000, 100_000, 3_000_000]
                .into_iter()
                .for_each(|len| assert_eq!(kernels(len), kernels(1 << 24)));
        }
    }
}

#[test]
fn a_small_capacity_works_with_the_kernels_of_a_large_one() {
    let tuned = GPU.tuned_for(1 << 20);
    for len in [0, 1, 700, 30_000] {
        let keys = random::<u32>(len, len);
        let (input, mut sorted, mut indices) =
            (GPU.upload(&keys).unwrap(), Guarded::junk(&GPU, len, 1), Guarded::junk(&GPU, 9, 1));
        let top = tuned.prepare(TopK::<u32>::smallest(len, 9)).unwrap();
        GPU.submit(|commands| top.record(commands, &input, sorted.output(), indices.output(), len))
            .unwrap();
        indices.assert_holds(&reference::top_k(&keys, 9, false));
    }
}

#[test]
fn a_browser_refuses_only_outputs_that_share_a_binding() {
    let gpu = WGPU
        .restricted(&lanewise::plan::Restrictions { separate_bindings: true, ..Default::default() })
        .unwrap();
    let select = gpu.prepare(Select::matching(100, IsOdd).shape(TINY)).unwrap();
    let (buffer, mut tally) = (gpu.upload(&indices(200)).unwrap(), gpu.buffer(1).unwrap());
    let words = |range: std::ops::Range<u64>| {
        buffer.as_wgpu().unwrap().slice(4 * range.start..4 * range.end)
    };
    gpu.submit(|commands| select.record(commands, words(0..9), words(9..13), &mut tally, (), 9))
        .unwrap();
    assert_eq!(gpu.download(&buffer).unwrap()[8..14], [8, 1, 3, 5, 7, 13]);
    let refusal = gpu.submit(|commands| {
        select.record(commands, words(0..9), words(9..13), words(13..16), (), 9)
    });
    assert!(refusal.unwrap_err().to_string().contains("two outputs"));
}
