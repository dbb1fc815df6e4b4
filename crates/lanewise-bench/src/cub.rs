//! CUB, built by nvcc into a library that runs on the benchmark's own buffers.

use crate::case::{Buffers, Contender};
use anyhow::{Context as _, Result, ensure};
use lanewise::cudarc::driver::DevicePtr;
use lanewise::{Buffer, Commands, Error, Gpu};
use libloading::Library;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

const SOURCE: &str = include_str!("cub.cu");

/// Matches `Call` in cub.cu.
#[repr(C)]
struct Call {
    scratch: u64,
    scratch_bytes: usize,
    inputs: [u64; 2],
    outputs: [u64; 2],
    offsets: u64,
    tally: u64,
    count: i32,
    segments: i32,
    stream: usize,
}

type Entry = unsafe extern "C" fn(*mut Call) -> i32;

pub struct Cub {
    library: Library,
    name: String,
}

impl Cub {
    /// Builds the harness in `folder`, unless the same source is already built there. `headers` is
    /// the folder that holds `cub`, `thrust` and `cuda`.
    pub fn load(folder: &Path, headers: &Path, (major, minor): (i32, i32)) -> Result<Self> {
        let version = std::fs::read(headers.join("cub/version.cuh")).with_context(|| {
            format!("{} has no CUB: `./dev bench` installs it", headers.display())
        })?;
        let mut hasher = DefaultHasher::new();
        (SOURCE, version).hash(&mut hasher);
        let stem = folder.join(format!("cub-sm{major}{minor}-{:016x}", hasher.finish()));
        let (source, built) =
            (stem.with_extension("cu"), stem.with_extension(std::env::consts::DLL_EXTENSION));
        if !built.exists() {
            eprintln!("building {}", built.display());
            std::fs::create_dir_all(folder)?;
            std::fs::write(&source, SOURCE)?;
            let status = Command::new("nvcc")
                .args([
                    "-O3",
                    "--shared",
                    "-Xcompiler=-fPIC",
                    &format!("-arch=sm_{major}{minor}"),
                    "-I",
                ])
                .args([headers, "-o".as_ref(), &built, &source])
                .status()
                .context("CUB's side of the benchmark needs nvcc on the PATH")?;
            ensure!(status.success(), "nvcc could not build {}", source.display());
        }
        // SAFETY: the library is cub.cu, where `version` has this signature.
        let (library, version) = unsafe {
            let library = Library::new(std::path::absolute(&built)?)?;
            let version = library.get::<extern "C" fn() -> i32>("version")?();
            (library, version)
        };
        let name = format!("CUB {}.{}.{}", version / 100_000, version / 100 % 1000, version % 100);
        Ok(Self { library, name })
    }

    /// Each of CUB's ways to do a row. A second way has `_by_radix` after the row's name.
    pub fn contenders<'a>(
        &'a self,
        gpu: &'a Gpu,
        row: &str,
        n: usize,
        buffers: &Buffers,
    ) -> Result<Vec<Contender<'a>>> {
        let name = row.replace('-', "_");
        // SAFETY: every entry point of cub.cu but `version` has this signature.
        let find = |name: &str| unsafe { self.library.get::<Entry>(name) }.map(|entry| *entry);
        let entries = [Some(find(&name)?), find(&format!("{name}_by_radix")).ok()];
        entries.into_iter().flatten().map(|entry| self.contender(gpu, entry, n, buffers)).collect()
    }

    fn contender<'a>(
        &'a self,
        gpu: &'a Gpu,
        entry: Entry,
        n: usize,
        buffers: &Buffers,
    ) -> Result<Contender<'a>> {
        let stream = gpu.as_cuda().context("CUB runs on CUDA")?;
        let address =
            |buffer: &Buffer<u32>| buffer.as_cuda().map_or(0, |slice| slice.device_ptr(stream).0);
        // SAFETY: the addresses are those of the row's buffers, which hold `count` items.
        let run = move |call: &mut Call| match unsafe { entry(call) } {
            0 => Ok(()),
            code => Err(Error::Device(format!("CUB returned error {code}").into())),
        };
        let mut call = Call {
            scratch: 0,
            scratch_bytes: 0,
            inputs: buffers.inputs.each_ref().map(address),
            outputs: buffers.outputs.each_ref().map(address),
            offsets: address(&buffers.offsets),
            tally: address(&buffers.tally),
            count: n.try_into()?,
            segments: (buffers.offsets.len() - 1).try_into()?,
            stream: 0,
        };
        run(&mut call)?;
        let scratch = gpu.buffer::<u32>(call.scratch_bytes.div_ceil(4))?;
        call.scratch = address(&scratch);
        Ok(Contender::new(self.name.clone(), move |commands, _| {
            let Commands::Cuda(stream) = commands else { return Err(Error::Foreign("commands")) };
            let _alive = &scratch;
            call.stream = stream.cu_stream().addr();
            run(&mut call)
        }))
    }
}
