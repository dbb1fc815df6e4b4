//! Hand-written shaders that call the exported functions.

use crate::harness::*;
use lanewise::export::{Collective, Export, Language, NumberType};
use lanewise::{Gpu, reference, wgpu};
use std::process::Command;

const THREADS: usize = 96;

/// Each is an expression of `v`, the thread's word, in what WGSL, GLSL and HLSL share. `CALL(name,`
/// stands for a function, and `..)` for the arguments that say which thread this is.
const CALLS: [&str; 19] = [
    "CALL(sum, v ..)",
    "CALL(product, v | 1u ..)",
    "CALL(min, v ..)",
    "CALL(max, v ..)",
    "CALL(bit_and, v | 0xfffff7u ..)",
    "CALL(bit_or, v & 0x1001u ..)",
    "CALL(bit_xor, v ..)",
    "CALL(prefix_sum, v ..)",
    "CALL(prefix_sum, v >> 9u ..)",
    "CALL(inclusive_prefix_sum, v ..)",
    "CALL(prefix_product, v | 1u ..)",
    "WORD(CALL(any, v % 16u == 0u ..))",
    "WORD(CALL(all, v % 16u != 0u ..))",
    "WORD(CALL(all_equal, t / 48u ..))",
    "CALL(count_bits, v % 2u == 1u ..)",
    "CALL(prefix_count_bits, v % 2u == 1u ..)",
    "CALL(read_first, v ..)",
    "CALL(read_at, v, 3u ..)",
    "CALL(read_shuffled, v, v % 4u ..)",
];

/// What each of [`CALLS`] gives the threads of one team, and then its sorted keys and their values.
fn expected(words: &[u32], first: usize) -> Vec<Vec<u32>> {
    let each = |make: &dyn Fn(u32) -> u32| Vec::from_iter(words.iter().copied().map(make));
    let all = |items: Vec<u32>, combine: fn(u32, u32) -> u32| {
        vec![reference::reduce(&items, 0, combine); words.len()]
    };
    let before = |items: Vec<u32>| reference::exclusive_scan(&items, 0, u32::wrapping_add);
    let order = reference::argsort(&each(&|v| v >> 28), false);
    vec![
        all(each(&|v| v), u32::wrapping_add),
        all(each(&|v| v | 1), u32::wrapping_mul),
        all(each(&|v| v), u32::min),
        all(each(&|v| v), u32::max),
        all(each(&|v| v | 0xfffff7), |a, b| a & b),
        all(each(&|v| v & 0x1001), |a, b| a | b),
        all(each(&|v| v), |a, b| a ^ b),
        before(each(&|v| v)),
        before(each(&|v| v >> 9)),
        reference::inclusive_scan(words, u32::wrapping_add),
        reference::exclusive_scan(&each(&|v| v | 1), 1, u32::wrapping_mul),
        all(each(&|v| (v % 16 == 0).into()), u32::max),
        all(each(&|v| (v % 16 != 0).into()), u32::min),
        each(&|_| (first / 48 == (first + words.len() - 1) / 48).into()),
        all(each(&|v| v % 2), u32::wrapping_add),
        before(each(&|v| v % 2)),
        each(&|_| words[0]),
        each(&|_| words[3]),
        each(&|v| words[v as usize % 4]),
        reference::gather(words, &reference::argsort(words, false)),
        order.into_iter().map(|index| index + first as u32).collect(),
    ]
}

/// The exported functions, and a shader that writes a row of `io` for each result.
fn shader(language: Language, emulated: Option<u32>) -> String {
    let export =
        Export::new(language, THREADS as u32, NumberType::U32, Collective::ALL.iter().copied());
    let functions = emulated.into_iter().fold(export, Export::emulated_waves).source().unwrap();
    let (word, pointer) = if language == Language::Wgsl { ("u32", "&") } else { ("uint", "") };
    let thread = if emulated.is_some() { ", t)" } else { ", lane, wave, width)" };
    let mut body = format!("io[{THREADS}u + t] = width;\n");
    let mut rows = (2..).map(|row| format!("io[{}u + t]", row * THREADS));
    for team in ["wave", "group"] {
        let mut lines = Vec::from_iter(
            CALLS.iter().zip(&mut rows).map(|(call, row)| format!("{row} = {call};")),
        );
        let (keys, values) = (rows.next().unwrap(), rows.next().unwrap());
        lines.push(format!("key = v; CALL(sort, {pointer}key ..); {keys} = key;"));
        lines.push(format!("key = v >> 28u; value = t; CALL(sort_pairs, {pointer}key, {pointer}value ..); {values} = value;"));
        for line in lines {
            let (start, call) = line.split_once("CALL(").unwrap();
            body += &format!("{start}lw_u32_{team}_{}\n", call.replacen(", ", "(", 1))
                .replace(" ..)", thread)
                .replace("WORD", word);
        }
    }
    let emulated_ids = emulated.map(|width| format!("{width}u"));
    match (language, emulated_ids) {
        (Language::Wgsl, width) => format!(
            "{functions}@group(0) @binding(0) var<storage, read_write> io: array<u32>;
            @compute @workgroup_size({THREADS}) fn main({}) {{
                {} let v = io[t]; var key: u32; var value: u32; {body}
            }}",
            width.as_ref().map_or(
                "@builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) wave: u32, @builtin(subgroup_size) width: u32",
                |_| "@builtin(local_invocation_index) t: u32"
            ),
            width.map_or("let t = wave * width + lane;".into(), |width| format!("let width = {width};")),
        ),
        (Language::Glsl, width) => format!(
            "#version 450\n{functions}layout(local_size_x = {THREADS}) in;
            layout(binding = 0) buffer Words {{ uint io[]; }};
            void main() {{ {} uint v = io[t], key, value; {body} }}",
            width.map_or(
                "uint lane = gl_SubgroupInvocationID, wave = gl_SubgroupID, width = gl_SubgroupSize, t = wave * width + lane;".into(),
                |width| format!("uint t = gl_LocalInvocationIndex, width = {width};")
            ),
        ),
        _ => format!(
            "{functions}RWStructuredBuffer<uint> io : register(u0);
            [numthreads({THREADS}, 1, 1)] void main(uint t : SV_GroupIndex) {{
                uint lane = WaveGetLaneIndex(), width = WaveGetLaneCount(), wave = t / width, v = io[t], key, value; {body}
            }}"
        ),
    }
}

/// Runs one group, and gives back the words that its buffer then holds.
fn run(gpu: &Gpu, module: &wgpu::ShaderModule, words: &[u32]) -> Vec<u32> {
    let (device, queue) = gpu.as_wgpu().unwrap();
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    }];
    let layout =
        &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let layouts = wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(layout)],
        ..Default::default()
    };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&layouts)),
        module,
        entry_point: Some("main"),
        compilation_options: Default::default(),
        cache: None,
    });
    let buffer = gpu.upload(words).unwrap();
    let entries = &[wgpu::BindGroupEntry {
        binding: 0,
        resource: buffer.as_wgpu().unwrap().as_entire_binding(),
    }];
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
        &[],
    );
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    gpu.download(&buffer).unwrap()
}

fn check(gpu: &Gpu, module: &wgpu::ShaderModule) {
    let (words, results) = (random::<u32>(1, THREADS), CALLS.len() + 2);
    let found = run(gpu, module, &[words.clone(), junk((1 + 2 * results) * THREADS)].concat());
    let (width, mut rows) = (found[THREADS] as usize, found.chunks(THREADS).skip(2));
    for size in [width, THREADS] {
        let teams = Vec::from_iter(
            words.chunks(size).zip(0..).map(|(words, team)| expected(words, team * size)),
        );
        for (result, row) in (0..results).zip(&mut rows) {
            let expected = Vec::from_iter(teams.iter().flat_map(|team| team[result].clone()));
            assert_eq!(row, expected, "{:?} across {size}", CALLS.get(result));
        }
    }
}

fn wgsl_module(source: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    WGPU.as_wgpu()
        .unwrap()
        .0
        .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

#[test]
fn wgsl_runs() {
    for emulated in [None, Some(16)] {
        check(&WGPU, &wgsl_module(&shader(Language::Wgsl, emulated)));
    }
}

#[test]
fn the_manuals_shader_runs() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/export.md"))
            .unwrap();
    let own = page.split("```").find_map(|block| block.strip_prefix("wgsl")).unwrap();
    let export = Export::new(Language::Wgsl, 256, NumberType::U32, [Collective::PrefixSum]);
    assert_same(
        &run(&WGPU, &wgsl_module(&(export.source().unwrap() + own)), &[1; 256]),
        &indices(256),
    );
}

#[test]
fn exports_of_two_types_share_a_shader() {
    let export = |number, collective| {
        Export::new(Language::Wgsl, 8, number, [collective])
            .emulated_waves(4)
            .items(2)
            .prefix("my_lib")
            .source()
            .unwrap()
    };
    let source = export(NumberType::F32, Collective::Sort)
        + &export(NumberType::I32, Collective::Min)
        + "
        @group(0) @binding(0) var<storage, read_write> io: array<f32>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) t: u32) {
            var keys = array(io[2 * t], io[2 * t + 1]);
            my_lib_f32_group_sort(&keys, t);
            io[2 * t] = keys[0];
            io[2 * t + 1] = keys[1] + f32(my_lib_i32_group_min(i32(t) - 9, t));
        }";
    let floats = Vec::from_iter((0..16).map(|i| (i * 7 % 16 - 8) as f32));
    let found = run(&WGPU, &wgsl_module(&source), bytemuck::cast_slice(&floats));
    let expected = Vec::from_iter((0..16).map(|i| (i - 8 - i % 2 * 9) as f32));
    assert_eq!(bytemuck::cast_slice::<u32, f32>(&found), expected);
}

#[test]
fn msl_is_written_and_bad_requests_are_refused() {
    let export = |language| Export::new(language, 64, NumberType::F32, [Collective::Sum]);
    assert!(
        export(Language::Msl)
            .source()
            .unwrap()
            .contains("/// Across the wave: The sum. Integers wrap.\nfloat lw_f32_wave_sum(")
    );
    let votes = Export::new(Language::Msl, 64, NumberType::U32, [Collective::CountBits]);
    assert!(
        votes.source().unwrap().contains("as_type<metal::uint2>((uint64_t)metal::simd_ballot(")
    );
    for prefix in ["", "9x", "a b", "x(){}", "a__b", "a_", "é", "a\nb"] {
        assert!(
            export(Language::Wgsl)
                .prefix(prefix)
                .source()
                .unwrap_err()
                .to_string()
                .contains("no identifier")
        );
    }
    assert!(
        export(Language::Glsl).prefix("gl").source().unwrap_err().to_string().contains("reserves")
    );
    assert!(export(Language::Wgsl).items(3).source().is_err());
    assert!(export(Language::Wgsl).emulated_waves(3).source().is_err());
}

fn spirv(source: &str, flags: &[&str]) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), source).unwrap();
    let mut command = Command::new("glslangValidator");
    command
        .args(["-V", "--target-env", "vulkan1.1", "-S", "comp", "-o", "out", "in"])
        .args(flags)
        .current_dir(&folder);
    let output = command.output().expect("install glslang");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join("out")).unwrap())
}

#[test]
#[ignore = "needs glslang and Vulkan"]
fn glsl_runs_and_hlsl_compiles() {
    let adapter = lanewise::DeviceInfo::find("vulkan").unwrap().adapter().unwrap().clone();
    let required_features = wgpu::Features::PASSTHROUGH_SHADERS | wgpu::Features::SUBGROUP;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    for emulated in [None, Some(16)] {
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(spirv(&shader(Language::Glsl, emulated), &[]).into()),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint {
                name: "main".into(),
                workgroup_size: (THREADS as u32, 1, 1),
            }]
            .into(),
            ..Default::default()
        };
        // SAFETY: glslang wrote the module, and `run` gives it the one buffer that it has.
        let module = unsafe { device.create_shader_module_passthrough(descriptor) };
        check(&Gpu::from_wgpu(&device, &queue).unwrap(), &module);
        assert!(spirv(&shader(Language::Hlsl, emulated), &["-D", "-e", "main"]).len() > 1000);
    }
}
