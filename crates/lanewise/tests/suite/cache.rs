//! The cache of kernels on disk. `./dev compilers` runs the tests that need NVRTC.

use crate::plans::{H100_CUDA, h100_vulkan};
use lanewise::backend::KernelCache;
use lanewise::plan::{Capabilities, Kernel, Operation};
use lanewise::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

fn kernel(operation: impl Operation, capabilities: &Capabilities) -> Kernel {
    operation.plan(capabilities).unwrap().kernels().next().unwrap().clone()
}

fn sum() -> Kernel {
    kernel(Reduce::<u32>::new(9, Sum), &Capabilities::WEBGPU)
}

/// Each file, and when it was written.
fn files(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), path.metadata().unwrap().modified().unwrap())).collect()
}

#[test]
fn each_kernel_argument_and_device_has_its_own_entry() {
    let (folder, webgpu) = (tempfile::tempdir().unwrap(), &Capabilities::WEBGPU);
    let kernels = [
        sum(),
        kernel(Reduce::<u32>::new(9, Max), webgpu),
        kernel(Reduce::<f32>::new(9, Max), webgpu),
        kernel(Reduce::<u32>::new(9, Sum).shape(crate::harness::TINY), webgpu),
        kernel(Reduce::<u32>::new(9, Sum), &h100_vulkan()),
        kernel(IndirectArgs::draw(9, 6), webgpu),
    ];
    let translate =
        || kernels.each_ref().map(|kernel| KernelCache::at(folder.path()).wgsl(kernel).unwrap());
    let (sources, written) = (translate(), files(folder.path()));
    assert_eq!(std::collections::BTreeSet::from_iter(&sources).len(), kernels.len());
    assert_eq!((translate(), files(folder.path())), (sources, written));
}

/// Stands for an edit between two runs: the code changes, and its type does not.
static FACTOR: AtomicU32 = AtomicU32::new(0);

struct Scale;

#[cube]
impl Map<u32, u32> for Scale {
    fn apply(item: u32, _index: u32) -> u32 {
        item * comptime!(FACTOR.load(Relaxed))
    }
}

#[cube]
fn scales(group: &mut Group, _tile: Tile, output: Write<u32>) {
    output.set(0u32, Scale::apply(group.index(), 0u32));
}

#[test]
fn a_change_to_a_users_code_never_meets_the_old_entry() {
    let (folder, webgpu) = (tempfile::tempdir().unwrap(), &Capabilities::WEBGPU);
    let cache = KernelCache::at(folder.path());
    let kernels = [
        kernel(Reduce::mapped(9, Scale, Sum), webgpu),
        kernel(Launch::new(9, scales::expand), webgpu),
    ];
    for factor in [123_451, 123_457, 123_451] {
        FACTOR.store(factor, Relaxed);
        assert!(
            kernels.iter().all(|kernel| cache.wgsl(kernel).unwrap().contains(&factor.to_string()))
        );
    }
    assert_eq!(files(folder.path()).len(), 4);
}

#[test]
fn a_damaged_or_shared_or_unwritable_cache_gives_right_kernels() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, kernel) = (KernelCache::at(folder.path().join("new")), sum());
    let is_right =
        |cache: &KernelCache| assert!(cache.wgsl(&kernel).unwrap().contains("fn lanewise_reduce"));
    is_right(&cache);
    let (file, _) = files(&folder.path().join("new")).pop_first().unwrap();
    let whole = std::fs::read(&file).unwrap();

    let other = tempfile::tempdir().unwrap();
    let draw = self::kernel(IndirectArgs::draw(9, 6), &Capabilities::WEBGPU);
    KernelCache::at(other.path()).wgsl(&draw).unwrap();
    let of_another_key = std::fs::read(files(other.path()).pop_first().unwrap().0).unwrap();
    for damaged in [&whole[..whole.len() / 2], &[], &of_another_key] {
        std::fs::write(&file, damaged).unwrap();
        std::thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(|| is_right(&cache))));
    }
    is_right(&KernelCache::at(file.join("not a folder")));
}

#[test]
#[ignore = "needs NVRTC"]
fn machine_code_is_kept_for_each_architecture() {
    let folder = tempfile::tempdir().unwrap();
    let cache = KernelCache::at(folder.path());
    let kernel = kernel(Reduce::<u32>::new(9, Sum), &Capabilities::cuda((8, 0), 64 << 10));
    let compile = || [(9, 0), (8, 0)].map(|target| cache.cubin(&kernel, target).unwrap());
    let (codes, written) = (compile(), files(folder.path()));
    assert!(codes[0] != codes[1] && written.len() == 3);
    assert_eq!((compile(), files(folder.path())), (codes, written));
}

/// A new build of Lanewise translates anew, but need not compile what has not changed.
#[test]
fn cuda_source_is_the_same_each_time() {
    let plan = Sort::<u32>::new(1 << 26).plan(&H100_CUDA).unwrap();
    let survey = plan.kernels().next().unwrap();
    let [first, second] = [(); 2].map(|()| lanewise::backend::cuda_source(survey).unwrap());
    assert!(first == second);
}
