//! Every kernel through the compilers of devices that are not here. `./dev compilers` runs these.

use crate::harness::LARGE;
use crate::layers::sources;
use crate::operators::*;
use crate::plans::{H100_CUDA, h100_vulkan};
use crate::{
    atomics, bitonic, chromium, collectives, graphs, kernels, language, matrix, semantics,
    soundness, tiles,
};
use lanewise::backend::{cubin, wgsl};
use lanewise::device::IdMap;
use lanewise::export::{Collective, Export, Language, NumberType};
use lanewise::plan::{Capabilities, Kernel, Operation, Restrictions};
use lanewise::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

const SUBGROUPS: &str = "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n";

/// The kernels of the matrix, and other forms of them.
fn kernels(capabilities: &Capabilities) -> Vec<Kernel> {
    let of_matrix = matrix::operations(LARGE / 2);
    let operations: [&dyn Operation; _] = [
        &Launch::new(1, tiles::counting::expand).threads(96),
        &Launch::new(1, kernels::cull::expand),
        &Launch::new(1, bitonic::sort_many_a_thread::expand).threads(32),
        &Launch::new(1, kernels::stray::expand),
        &Launch::new(1, kernels::bool_comparisons::expand),
        &Launch::new(1, semantics::each_case::expand),
        &Launch::new(1, semantics::corners::expand),
        &Launch::new(1, semantics::reads_shared_first::expand),
        &Launch::new(1, language::each_case::expand),
        &Launch::new(1, language::rotate_vertices::expand),
        &Launch::new(1, language::copy_splats::expand),
        &Launch::new(1, atomics::update_all::expand::<i32>),
        &Launch::new(1, atomics::update_all::expand::<f32>),
        &Launch::new(1, atomics::refit::expand),
        &Launch::new(1, soundness::copies_in_bulk::expand),
        &Scan::<f32>::new(1, Sum).segmented(1),
        &Reduce::<f32>::argmin(1),
        &Reduce::<f64>::new(1, Max),
        &Reduce::new(1, Join),
        &Scan::<f32>::new(1, Min).exclusive(),
        &Scan::<i32, i64>::mapped(1, Widen, Sum),
        &Scan::new(1, Compose),
        &Select::<u64>::flagged(1).with_indices(),
        &Select::matching(1, Mixed).indices(),
        &Sort::<u32>::new(1),
        &Sort::<f64>::new(LARGE).indices(),
        &Sort::<i8>::new(1).values::<u32>(),
        &Sort::<u32>::new(1).bits(0..8),
        &Sort::<i8>::new(LARGE),
        &Select::matching(1, IsOdd).after(PlusIndex).partition(),
        &Scan::<f32>::new(1, Min).exclusive().by_key::<u32>(),
        &Sort::<u16>::new(1).merge(),
        &Sort::<f64>::new(1).upper_bounds(1),
        &Gather::<u8>::new(1),
        &Histogram::<f32>::even(1, 9, 0..1),
        &Histogram::<i16>::even(1, 9000, 0..9000),
        &TopK::<f32>::largest(1 << 19, 1),
        &IndirectArgs::draw_indexed(1, 0..6, 0),
        &IndirectArgs::dispatch(1, 64),
        &Bin::new(1, 100).unordered(),
        &Bin::new(1, 1 << 16),
        &Bin::new(1, 1 << 16).items::<[u32; 2]>().unordered(),
        &Classify::set_of_ids(IdMap::new(99, 99), 8).unordered(),
        &Classify::each_id(IdMap::new(99, 99), 8).unordered(),
        &graphs::every_mode(false),
        &graphs::every_mode(true),
        &graphs::tracer(1000).budget(70_000),
    ];
    let collectives = [
        collectives::votes::launches(),
        collectives::arithmetic::launches(),
        tiles::blocked::launches(),
        bitonic::sorts::launches(),
        bitonic::packed::launches(),
    ]
    .concat();
    let mut distinct = BTreeMap::new();
    let others = collectives.iter().map(|launch| launch as &dyn Operation);
    for operation in of_matrix.iter().map(|operation| &**operation).chain(operations).chain(others)
    {
        match operation.plan(capabilities) {
            Err(lanewise::Error::Unsupported(_)) => {}
            plan => distinct.extend(
                plan.unwrap().kernels().map(|kernel| (format!("{kernel:?}"), kernel.clone())),
            ),
        }
    }
    let copy = lanewise::backend::separating_copy(capabilities).unwrap();
    distinct.into_values().chain(copy.kernels().cloned()).collect()
}

#[test]
fn the_list_has_every_kernel_that_the_source_names() {
    let listed = [H100_CUDA, Capabilities::WEBGPU].map(|capabilities| kernels(&capabilities));
    let listed = BTreeSet::from_iter(listed.iter().flatten().map(Kernel::name));
    let mut named = 0;
    for (_, text) in sources().filter(|(layer, _)| ["agent", "device"].contains(&&**layer)) {
        for call in text.split(".launch(").skip(1) {
            let Some(name) = call.trim_start().strip_prefix('"') else { continue };
            let name = name.split('"').next().unwrap();
            assert!(listed.contains(name), "no listed operation has the kernel {name}");
            named += 1;
        }
    }
    assert!(named > 30);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel() {
    let stalling =
        Restrictions { forced_stalls: true, ordered_atomics: Some(false), ..Default::default() };
    let oldest = Capabilities::cuda((7, 5), 64 << 10).restricted(&stalling).unwrap();
    // The oldest device differs in the collectives, the ranking and the look-back alone.
    let differs = |kernel: &Kernel| {
        ["reduce", "scan", "scatter", "partition", "cull"].contains(&kernel.name())
    };
    let of_oldest: Vec<_> = kernels(&oldest).into_iter().filter(differs).collect();
    let compile = |kernels: &[Kernel], compute_capability| {
        for kernel in kernels {
            let code = cubin(kernel, compute_capability)
                .unwrap_or_else(|error| panic!("{kernel:?}: {error}"));
            assert!(code.starts_with(b"\x7fELF"));
        }
    };
    let of_newest = kernels(&H100_CUDA);
    let (first, rest) = of_newest.split_at(of_newest.len() / 3);
    std::thread::scope(|scope| {
        scope.spawn(|| compile(rest, (9, 0)));
        compile(first, (9, 0));
        compile(&of_oldest, (7, 5));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_compiles_every_kernel() {
    let mut shaders = Vec::new();
    for (capabilities, preamble) in [(Capabilities::WEBGPU, ""), (h100_vulkan(), SUBGROUPS)] {
        for kernel in kernels(&capabilities) {
            shaders.push((format!("{kernel:?}"), format!("{preamble}{}", wgsl(&kernel).unwrap())));
        }
    }
    let export =
        Export::new(Language::Wgsl, 64, NumberType::F32, [Collective::PrefixSum]).source().unwrap();
    let exported = format!(
        "{SUBGROUPS}{export}@compute @workgroup_size(64) fn main(@builtin(subgroup_invocation_id) lane: u32,
        @builtin(subgroup_id) wave: u32, @builtin(subgroup_size) width: u32) {{
            _ = lw_f32_group_prefix_sum(lw_f32_wave_prefix_sum(f32(lane), lane, wave, width), lane, wave, width);
        }}"
    );
    shaders.push(("export".into(), exported));
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("shaders.js", &format!("compileAll({});", serde_json::to_string(&shaders).unwrap()));
    write("compile.js", include_str!("compile.js"));
    write("index.html", r#"<script src="compile.js"></script><script src="shaders.js"></script>"#);

    let lines = chromium::log_of(&folder.path().join("index.html"), true, |_| true);
    let verdict = &lines[0];
    assert!(
        verdict.contains(&format!("lanewise: {} compiled, 0 failed", shaders.len())),
        "{verdict}"
    );
}
