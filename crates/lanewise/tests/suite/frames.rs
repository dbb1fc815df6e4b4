//! Several operations in one submission, on the caller's own objects.

use crate::harness::*;
use crate::operators::IsOdd;
use lanewise::prelude::*;
use lanewise::{Error, Scratch, wgpu};

on_each_device!(the_count_stays_on_the_gpu, a_count_past_the_capacity_is_clamped);

fn the_count_stays_on_the_gpu(gpu: &Gpu) {
    let (select, sort) = (Select::matching(5, IsOdd), Sort::<u32>::new(5));
    let size = gpu.scratch_size(&select).unwrap().union(&gpu.scratch_size(&sort).unwrap());
    let scratch = gpu.scratch(&size).unwrap();
    let (select, sort) =
        (gpu.prepare_in(select, &scratch).unwrap(), gpu.prepare_in(sort, &scratch).unwrap());
    let draw = gpu.prepare(IndirectArgs::draw(5, 6)).unwrap();
    let (input, mut tally) = (gpu.upload(&[9, 2, 7, 4, 1]).unwrap(), gpu.buffer(1).unwrap());
    let (mut kept, mut arguments) = (Guarded::junk(gpu, 5, 1), Guarded::junk(gpu, 4, 1));
    gpu.submit(|commands| {
        select.record(&mut *commands, &input, kept.output(), &mut tally, (), 5)?;
        sort.record(&mut *commands, kept.output(), Count::selected(&tally))?;
        draw.record(commands, arguments.output(), Count::selected(&tally))
    })
    .unwrap();
    kept.assert_holds(&[1, 7, 9]);
    arguments.assert_holds(&[6, 3, 0, 0]);
}

fn a_count_past_the_capacity_is_clamped(gpu: &Gpu) {
    let count = gpu.upload(&[u32::MAX]).unwrap();
    let reduce = gpu.prepare(Reduce::<u32>::new(3, Sum)).unwrap();
    let scan = gpu.prepare(Scan::<u32>::new(3, Sum)).unwrap();
    let sort = gpu.prepare(Sort::<u32>::new(3).descending()).unwrap();
    let (mut items, mut sum) = (Guarded::new(gpu, &[1, 2, 3, 4], 0), Guarded::junk(gpu, 1, 0));
    gpu.submit(|commands| {
        scan.record_in_place(&mut *commands, items.output(), Count::on_gpu(&count))?;
        sort.record(&mut *commands, items.output(), Count::on_gpu(&count))?;
        reduce.record(commands, items.input(), sum.output(), Count::on_gpu(&count))
    })
    .unwrap();
    items.assert_holds(&[6, 3, 1, 4]);
    sum.assert_holds(&[10]);
}

#[test]
fn one_operation_serves_many_calls_without_compiling() {
    let gpu = DEVICE.open().unwrap();
    let reduce = gpu.prepare(Reduce::<u32>::new(4, Sum)).unwrap();
    let compiled = gpu.compiled_kernels();
    let (items, mut sums) = (gpu.upload(&[1, 2, 3, 4]).unwrap(), gpu.buffer(2).unwrap());
    gpu.submit(|commands| {
        reduce.record(&mut *commands, &items, sums.slice_mut(0..1), 2)?;
        reduce.record(commands, &items, sums.slice_mut(1..2), 4)
    })
    .unwrap();
    assert_eq!(gpu.download(&sums).unwrap(), [3, 10]);
    assert_eq!(gpu.reduce(&[1u32; 777], Sum).unwrap(), 777);
    assert_eq!(gpu.compiled_kernels(), compiled);
}

#[test]
fn indirect_arguments_have_the_layouts_of_the_apis() {
    let written = |arguments: IndirectArgs, count: u32, expected: &[u32]| {
        let arguments = HOSTILE.prepare(arguments).unwrap();
        let (count, mut output) =
            (HOSTILE.upload(&[count]).unwrap(), Guarded::junk(&HOSTILE, 5, 3));
        HOSTILE
            .submit(|commands| arguments.record(commands, output.output(), Count::on_gpu(&count)))
            .unwrap();
        output.assert_holds(expected);
    };
    written(IndirectArgs::draw_vertices(100), 700, &[100, 1, 0, 0]);
    written(IndirectArgs::draw_indexed(100, 6..42, -2), 7, &[36, 7, 6, -2i32 as u32, 0]);
    written(IndirectArgs::dispatch(6000, 64), 0, &[0, 1, 1]);
    written(IndirectArgs::dispatch(6000, 64), 65, &[2, 1, 1]);
    written(IndirectArgs::dispatch(6000, 64), 37 * 64, &[10, 4, 1]);
}

#[test]
fn runs_on_the_callers_own_objects() {
    match (GPU.as_wgpu(), GPU.as_cuda()) {
        (Some((device, queue)), _) => on_wgpu_objects(device, queue),
        (_, Some(stream)) => crate::streams::on_cuda_objects(stream.context().ordinal()),
        _ => unreachable!(),
    }
}

fn on_wgpu_objects(device: &wgpu::Device, queue: &wgpu::Queue) {
    let context = Context::wgpu(device).unwrap();
    let make = |size, usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    };
    let scan = Scan::<u32>::new(4, Sum);
    let sizes = context.scratch_size(&scan).unwrap();
    let own: Vec<_> =
        sizes.buffers().iter().map(|&size| make(size, wgpu::BufferUsages::STORAGE)).collect();
    let scan = context.prepare_in(scan, &Scratch::from(own.clone())).unwrap();

    // The count, the input and the output all lie in one buffer.
    let words = GPU.upload(&[3u32, 1, 2, 3, 4, 0, 0, 0, 0]).unwrap();
    let buffer = words.as_wgpu().unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut record = |input, output, count: Count| scan.record(&mut encoder, input, output, count);
    let (input, output) = (buffer.slice(4..20), buffer.slice(20..));
    assert_eq!(
        record(input, buffer.slice(8..24), 4.into()),
        Err(Error::Overlap("output", "input"))
    );
    assert_eq!(
        record(input, output, Count::on_gpu(output)),
        Err(Error::Overlap("count", "output"))
    );
    assert_eq!(record(input, own[0].slice(..), 4.into()), Err(Error::Overlap("scratch", "output")));
    assert_eq!(
        record(buffer.slice(2..20), output, 4.into()),
        Err(Error::Misaligned { name: "input", start: 2 })
    );
    let vertices = make(16, wgpu::BufferUsages::VERTEX);
    assert_eq!(record(input, vertices.slice(..), 4.into()), Err(Error::NotStorage("output")));
    let destroyed = make(16, wgpu::BufferUsages::STORAGE);
    destroyed.destroy();
    let Err(error @ Error::Device(_)) = record(input, destroyed.slice(..), 4.into()) else {
        panic!("a destroyed buffer is the device's to refuse")
    };
    assert!(std::error::Error::source(&error).unwrap().is::<wgpu::Error>());
    record(input, output, Count::on_gpu(buffer)).unwrap();
    record(input, input, 2.into()).unwrap();
    queue.submit([encoder.finish()]);
    assert_eq!(GPU.download(&words).unwrap(), [3, 1, 3, 3, 4, 1, 3, 6, 0]);
}

#[test]
fn long_transfers_keep_every_byte() {
    let bytes = random::<u8>(1, (33 << 20) + 3);
    assert!(GPU.download(&GPU.upload(&bytes).unwrap()).unwrap() == bytes);
}
