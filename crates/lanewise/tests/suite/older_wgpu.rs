//! A device of wgpu 30, beside those of wgpu 31 that the other tests use.

use lanewise::prelude::*;
use lanewise::{Error, wgpu_30 as wgpu};

#[test]
fn runs_on_slices_and_in_the_callers_encoder() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & Context::WGPU_FEATURES,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let gpu = Gpu::from_wgpu(&device, &queue).unwrap();
    let mut keys = [3u16, 1, 2];
    gpu.sort(&mut keys).unwrap();
    assert_eq!(keys, [1, 2, 3]);

    let scan = Context::wgpu(&device).unwrap().prepare(Scan::<u32>::new(3, Sum)).unwrap();
    let mut items = gpu.upload(&[3u32, 1, 4]).unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    scan.record_in_place(&mut encoder, items.as_wgpu_30().unwrap(), 3).unwrap();
    scan.record_in_place(&mut encoder.begin_compute_pass(&Default::default()), &mut items, 3)
        .unwrap();
    let mut newer = crate::harness::WGPU.upload(&[0u32; 3]).unwrap();
    assert!(matches!(scan.record_in_place(&mut encoder, &mut newer, 3), Err(Error::Foreign(_))));
    queue.submit([encoder.finish()]);
    assert_eq!(gpu.download(&items).unwrap(), [3, 7, 15]);
}
