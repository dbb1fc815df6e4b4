//! lampshade, the peer on wgpu. It takes wgpu 30, so it gets a device of its own on the same adapter.

use crate::case::{Buffers, Contender};
use crate::rows::{Kind, Row};
use crate::sorts::{Form, Sorting};
use anyhow::{Context as _, Result};
use lanewise::{Buffer, Commands, Context, Error, Gpu, wgpu_30 as wgpu};

const NAME: &str = "lampshade 0.13";

/// The adapter of `gpu`, opened again through wgpu 30.
pub fn open_beside(gpu: &Gpu) -> Result<Gpu> {
    let wanted = gpu.as_wgpu().context("lampshade runs on wgpu")?.0.adapter_info();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
        .into_iter()
        .find(|adapter| adapter.get_info().name == wanted.name)
        .context("wgpu 30 does not find the adapter")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: adapter.features()
            & (Context::WGPU_FEATURES | wgpu::Features::TIMESTAMP_QUERY),
        required_limits: adapter.limits(),
        ..Default::default()
    }))?;
    Ok(Gpu::from_wgpu(&device, &queue)?)
}

fn raw(buffer: &Buffer<u32>) -> &wgpu::Buffer {
    buffer.as_wgpu_30().expect("lampshade runs on wgpu")
}

fn contender<'a>(
    mut record: impl FnMut(
        &mut wgpu::CommandEncoder,
        [&wgpu::Buffer; 2],
        [&wgpu::Buffer; 2],
    ) -> Result<(), lampshade::Error>
    + Send
    + 'a,
) -> Contender<'a> {
    Contender::new(NAME.into(), move |commands, buffers: &mut Buffers| {
        let Commands::Wgpu30(encoder) = commands else {
            return Err(Error::Foreign("stream"));
        };
        record(encoder, buffers.inputs.each_ref().map(raw), buffers.outputs.each_ref().map(raw))
            .map_err(|error| Error::Device(error.to_string().into()))
    })
}

/// `None` where lampshade has no such operation.
pub fn contender_for<'a>(gpu: &Gpu, row: &Row, n: usize) -> Option<Contender<'a>> {
    let (device, queue) = gpu.as_wgpu_30()?;
    let (info, n) = (device.adapter_info(), n as u32);
    Some(match row.kind {
        Kind::Reduce => {
            let mut reducer = lampshade::Reducer::new(device, queue);
            contender(move |encoder, [input, _], [sum, _]| {
                reducer.record_reduce(encoder, input, sum, n, lampshade::U32Reduction::Sum)
            })
        }
        Kind::Scan => {
            let mut scanner = lampshade::Scanner::new_for_adapter(device, queue, &info);
            contender(move |encoder, [input, _], [output, _]| {
                scanner.record_scan(encoder, input, output, n)
            })
        }
        Kind::Select => {
            let mut compactor = lampshade::Compactor::new(device, queue);
            contender(move |encoder, [input, flags], [output, count]| {
                compactor.record_compact(encoder, input, flags, output, count, n)
            })
        }
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys, bits: None }) => {
            let mut sorter = lampshade::Sorter::new_for_adapter(device, queue, &info);
            contender(move |encoder, [keys, _], [sorted, _]| {
                sorter.record_sort(encoder, keys, sorted, n)
            })
        }
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Pairs, bits: None }) => {
            let mut sorter = lampshade::KeyValueSoaSorter::new(device, queue);
            let in_place = contender(move |encoder, _, [keys, values]| {
                sorter.record_sort(encoder, keys, values, n)
            });
            Contender { in_place: true, ..in_place }
        }
        _ => return None,
    })
}
