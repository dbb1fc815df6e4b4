//! The caller's own CUDA streams and memory.

use crate::harness::*;
use lanewise::backend::RawSlice;
use lanewise::cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result, sys};
use lanewise::prelude::*;
use lanewise::{Error, Prepared, reference};
use std::ffi::c_void;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

pub fn on_cuda_objects(ordinal: usize) {
    let new = || CudaContext::new(ordinal).unwrap();
    streams_share_scratch(&new());
    threads_share_scratch(&new());
    raw_addresses_are_checked(&new());
    streams_come_and_go(&new());
    scratch_outlives_its_operation(&new());
}

fn streams_share_scratch(cuda: &Arc<CudaContext>) {
    let (stream, other) = (cuda.new_stream().unwrap(), cuda.new_stream().unwrap());
    let sort = Context::cuda(cuda).unwrap().prepare(Sort::<u32>::new(LARGE)).unwrap();
    let keys = random::<u32>(1, LARGE);
    let (mut whole, mut rest) = (keys.clone(), keys.clone());
    whole.sort_unstable();
    rest[1..].sort_unstable();
    // The later rounds are replayed.
    for _ in 0..3 {
        let (mut first, mut second) =
            (stream.clone_htod(&keys).unwrap(), other.clone_htod(&keys).unwrap());
        cuda.synchronize().unwrap();
        sort.record(&stream, &mut first, LARGE).unwrap();
        sort.record(&other, &mut second.slice_mut(1..), LARGE - 1).unwrap();
        assert_same(&stream.clone_dtoh(&first).unwrap(), &whole);
        assert_same(&other.clone_dtoh(&second).unwrap(), &rest);
    }
}

/// cudarc knows nothing of the streams that CUDA keeps for threads.
fn threads_share_scratch(cuda: &Arc<CudaContext>) {
    let sort = Context::cuda(cuda).unwrap().prepare(Sort::<u32>::new(LARGE)).unwrap();
    let (keys, together) = (random::<u32>(1, LARGE), Barrier::new(2));
    let mut expected = keys.clone();
    expected.sort_unstable();
    let sort_on_own_stream = || {
        let own = cuda.per_thread_stream();
        let mut keys = own.clone_htod(&keys).unwrap();
        together.wait();
        (0..3).for_each(|_| sort.record(&own, &mut keys, LARGE).unwrap());
        assert_same(&own.clone_dtoh(&keys).unwrap(), &expected);
    };
    // Only a join waits for a thread's stream to be destroyed. compute-sanitizer deadlocks if the
    // sort's kernels are unloaded meanwhile.
    std::thread::scope(|scope| {
        for thread in [(); 2].map(|()| scope.spawn(sort_on_own_stream)) {
            thread.join().unwrap();
        }
    });
}

fn raw_addresses_are_checked(cuda: &Arc<CudaContext>) {
    let stream = cuda.new_stream().unwrap();
    let sort = Context::cuda(cuda).unwrap().prepare(Sort::<u32>::new(3)).unwrap();
    let words = stream.clone_htod(&[9u32, 3, 2, 1, 0]).unwrap();
    let address = words.device_ptr(&stream).0;
    // SAFETY: the ranges lie within `words`, which outlives the work and is used on one stream.
    let raw = |bytes: u64| unsafe { RawSlice::<u32>::new(address + bytes, 3) };
    assert_eq!(
        sort.record_into(&stream, raw(0), raw(8), 3),
        Err(Error::Overlap("sorted keys", "keys"))
    );
    assert!(matches!(sort.record(&stream, raw(2), 3), Err(Error::Misaligned { .. })));
    sort.record(&stream, raw(4), 3).unwrap();
    assert_eq!(stream.clone_dtoh(&words).unwrap(), [9, 1, 2, 3, 0]);
}

/// With cudarc's events turned off, nothing of its own tells it that the scratch is still in use.
fn scratch_outlives_its_operation(cuda: &Arc<CudaContext>) {
    // SAFETY: one stream uses all of the test's own memory.
    unsafe { cuda.disable_event_tracking() };
    let (stream, keys) = (cuda.new_stream().unwrap(), random::<u32>(1, LARGE));
    let mut expected = keys.clone();
    expected.sort_unstable();
    let prepare = || Context::cuda(cuda).unwrap().prepare(Sort::<u32>::new(LARGE)).unwrap();
    let overwrite_free_memory = || {
        let junk =
            [(); 4].map(|()| cuda.default_stream().clone_htod(&vec![u32::MAX; LARGE]).unwrap());
        cuda.default_stream().synchronize().map(|()| junk).unwrap()
    };

    let mut buffer = stream.clone_htod(&keys).unwrap();
    let sort = prepare();
    (0..20).for_each(|_| sort.record(&stream, &mut buffer, LARGE).unwrap());
    drop(sort);
    overwrite_free_memory();
    assert_same(&stream.clone_dtoh(&buffer).unwrap(), &expected);

    let sort = prepare();
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    sort.record(&stream, &mut buffer, LARGE).unwrap();
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags).unwrap().unwrap();
    drop(sort);
    let junk = overwrite_free_memory();
    stream.memcpy_htod(&keys, &mut buffer).unwrap();
    graph.launch().unwrap();
    assert_same(&stream.clone_dtoh(&buffer).unwrap(), &expected);
    for junk in junk {
        let junk = cuda.default_stream().clone_dtoh(&junk).unwrap();
        assert!(junk.iter().all(|&word| word == u32::MAX));
    }
}

fn streams_come_and_go(cuda: &Arc<CudaContext>) {
    let scan = Context::cuda(cuda).unwrap().prepare(Scan::<u32>::new(2, Sum)).unwrap();
    let mut items = cuda.default_stream().clone_htod(&[1u32, 0]).unwrap();
    scan_on_many_streams(&scan, &mut items);
    assert_eq!(cuda.default_stream().clone_dtoh(&items).unwrap(), [1, 1200]);
}

/// There are more of them than a context keeps graphs for.
fn scan_on_many_streams(scan: &Prepared<Scan<u32>>, items: &mut CudaSlice<u32>) {
    for _ in 0..600 {
        let stream = items.context().new_stream().unwrap();
        (0..2).for_each(|_| scan.record_in_place(&stream, &mut *items, 2).unwrap());
    }
}

/// CUDA spoils such a capture if any thread does what is not safe beside it.
#[test]
#[ignore = "needs a CUDA device to itself"]
fn a_capture_on_another_thread_survives() {
    let cuda = GPU.as_cuda().expect("LANEWISE_DEVICE names a CUDA device").context();
    let scan = Context::cuda(cuda).unwrap().prepare(Scan::<u32>::new(2, Sum)).unwrap();
    let (capturing, own) = (cuda.new_stream().unwrap(), cuda.new_stream().unwrap());
    let mut items = own.clone_htod(&[1u32, 0]).unwrap();
    capturing.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    std::thread::scope(|scope| _ = scope.spawn(|| scan_on_many_streams(&scan, &mut items)));
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    capturing.end_capture(flags).unwrap();
    assert_eq!(own.clone_dtoh(&items).unwrap(), [1, 1200]);
}

/// Calls that are queued keep their own counts, and neither the host nor another stream waits for them.
#[test]
#[ignore = "needs a CUDA device to itself"]
fn a_held_stream_holds_up_nothing() {
    const CALLS: usize = 40;
    let cuda = GPU.as_cuda().expect("LANEWISE_DEVICE names a CUDA device").context();
    let (context, items) = (Context::cuda(cuda).unwrap(), random::<u32>(1, CALLS * 1000));
    let [mut held, mut free] = [(); 2].map(|()| {
        let stream = cuda.new_stream().unwrap();
        let (input, sums) =
            (stream.clone_htod(&items).unwrap(), stream.alloc_zeros(CALLS).unwrap());
        (stream, context.prepare(Reduce::<u32>::new(items.len(), Sum)).unwrap(), input, sums)
    });
    let sum_fronts = |(stream, reduce, input, sums): &mut Lane| {
        for i in 0..CALLS {
            reduce.record(&*stream, &*input, &mut sums.slice_mut(i..), i * 1000).unwrap();
        }
    };
    let sums = |(stream, .., sums): &Lane| stream.clone_dtoh(sums).unwrap();
    let expected = Vec::from_iter(
        (0..CALLS).map(|i| reference::reduce(&items[..i * 1000], 0, u32::wrapping_add)),
    );
    holding(&held.0.clone(), || {
        sum_fronts(&mut held);
        sum_fronts(&mut free);
        assert_eq!(sums(&free), expected);
    });
    assert_eq!(sums(&held), expected);
}

type Lane = (Arc<CudaStream>, Prepared<Reduce<u32>>, CudaSlice<u32>, CudaSlice<u32>);

/// Keeps the stream from running until `work` is done, which must not wait for it.
fn holding(stream: &CudaStream, work: impl FnOnce()) {
    type Gate = (mpsc::Receiver<()>, mpsc::Sender<bool>);
    unsafe extern "C" fn wait(gate: *mut c_void) {
        // SAFETY: it is the box below, and CUDA calls this once.
        let (opened, verdict) = *unsafe { Box::from_raw(gate.cast::<Gate>()) };
        verdict.send(opened.recv_timeout(Duration::from_secs(20)).is_ok()).ok();
    }
    let ((open, opened), (verdict, was_opened)) = (mpsc::channel(), mpsc::channel());
    let gate = Box::into_raw(Box::<Gate>::new((opened, verdict))).cast();
    // SAFETY: the function makes no call to CUDA.
    unsafe { result::stream::launch_host_function(stream.cu_stream(), wait, gate) }.unwrap();
    work();
    open.send(()).ok();
    assert!(was_opened.recv().unwrap(), "something waited for the stream");
}
