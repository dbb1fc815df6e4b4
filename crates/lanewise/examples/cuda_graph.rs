//! A sort on a CUDA stream of your own, captured in a graph and replayed with a new count each time.

use lanewise::cudarc::driver::CudaContext;
use lanewise::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use lanewise::prelude::*;

const CAPACITY: usize = 100_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver, so ask first.
    lanewise::DeviceInfo::find("cuda")?;
    let cuda = CudaContext::new(0)?;
    // A capture cannot wait for cudarc's events from before it, so they are turned off.
    // SAFETY: one stream uses both buffers, which outlive the graph. Lanewise guards its own scratch.
    unsafe { cuda.disable_event_tracking() };
    let stream = cuda.new_stream()?;
    let sort = Context::cuda(&cuda)?.prepare(Sort::<u32>::new(CAPACITY))?;
    let (mut keys, mut count) =
        (stream.alloc_zeros::<u32>(CAPACITY)?, stream.alloc_zeros::<u32>(1)?);

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    sort.record(&stream, &mut keys, Count::on_gpu(&count))?;
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    // The graph keeps the sort's scratch and kernels alive.
    let graph = stream.end_capture(flags)?.ok_or("nothing was captured")?;

    for len in [1000, CAPACITY] {
        let mut expected: Vec<u32> =
            (0..CAPACITY as u32).map(|i| i.wrapping_mul(0x9e37_79b1)).collect();
        stream.memcpy_htod(&expected, &mut keys)?;
        stream.memcpy_htod(&[len as u32], &mut count)?;
        graph.launch()?;
        expected[..len].sort();
        assert_eq!(stream.clone_dtoh(&keys)?, expected);
    }
    println!("a captured sort ran with two counts");
    Ok(())
}
