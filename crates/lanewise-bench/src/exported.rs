//! The group scan of collectives.rs, as a WGSL shader that calls the exported function.

use crate::case::Buffers;
use crate::collectives::{SCAN_REPEATS, THREADS};
use crate::problem::Ready;
use anyhow::{Context as _, Result};
use lanewise::export::{Collective, Export, Language, NumberType};
use lanewise::{Commands, Error, Gpu, wgpu};

/// Four rows of groups stay within wgpu's limit at the largest size.
const ROWS: u32 = 4;

pub fn ready(gpu: &Gpu, n: usize) -> Result<Ready> {
    let (device, _) = gpu.as_wgpu().context("WGSL runs on wgpu")?;
    let functions =
        Export::new(Language::Wgsl, THREADS, NumberType::U32, [Collective::PrefixSum]).source()?;
    let source = format!(
        "{functions}
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size({THREADS}) fn main(
            @builtin(workgroup_id) group: vec3u, @builtin(subgroup_invocation_id) lane: u32,
            @builtin(subgroup_id) wave: u32, @builtin(subgroup_size) width: u32,
        ) {{
            let index = (group.x * {ROWS} + group.y) * {THREADS} + wave * width + lane;
            var item = input[index];
            for (var i = 0; i < {SCAN_REPEATS}; i++) {{ item ^= lw_u32_group_prefix_sum(item, lane, wave, width); }}
            output[index] = item;
        }}"
    );
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let device = device.clone();
    let record = move |commands: &mut Commands, buffers: &mut Buffers| {
        let both = buffers.inputs[0].as_wgpu().zip(buffers.outputs[0].as_wgpu());
        let (Commands::Wgpu(encoder), Some((input, output))) = (commands, both) else {
            return Err(Error::Foreign("encoder"));
        };
        let entries = &[(0, input), (1, output)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let layout = &pipeline.get_bind_group_layout(0);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        pass.dispatch_workgroups(n as u32 / THREADS / ROWS, ROWS, 1);
        Ok(())
    };
    Ok(Ready { record: Box::new(record), stages: Vec::new(), scratch_bytes: 0 })
}
