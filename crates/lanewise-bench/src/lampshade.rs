//! lampshade, the peer on wgpu.

use crate::case::{Buffers, Contender};
use crate::rows::{Kind, Row};
use crate::sorts::{Form, Sorting};
use lanewise::{Buffer, Commands, Error, Gpu};

const NAME: &str = "lampshade 0.13";

fn raw(buffer: &Buffer<u32>) -> &wgpu::Buffer {
    buffer.as_wgpu().expect("lampshade runs on wgpu")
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
        let Commands::Wgpu(encoder) = commands else {
            return Err(Error::Foreign("stream"));
        };
        record(encoder, buffers.inputs.each_ref().map(raw), buffers.outputs.each_ref().map(raw))
            .map_err(|error| Error::Device(error.to_string()))
    })
}

/// `None` where lampshade has no such operation.
pub fn contender_for<'a>(gpu: &Gpu, row: &Row, n: usize) -> Option<Contender<'a>> {
    let (device, queue) = gpu.as_wgpu()?;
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
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Keys }) => {
            let mut sorter = lampshade::Sorter::new_for_adapter(device, queue, &info);
            contender(move |encoder, [keys, _], [sorted, _]| {
                sorter.record_sort(encoder, keys, sorted, n)
            })
        }
        Kind::Sort(Sorting { key_bytes: 4, form: Form::Pairs }) => {
            let mut sorter = lampshade::KeyValueSoaSorter::new(device, queue);
            let in_place = contender(move |encoder, _, [keys, values]| {
                sorter.record_sort(encoder, keys, values, n)
            });
            Contender { in_place: true, ..in_place }
        }
        Kind::Sort { .. } | Kind::Collective { .. } | Kind::Primitive(_) => return None,
    })
}
