//! Compiled CUDA kernels, kept on disk from one run to the next.

use super::nvrtc::{self, Nvrtc};
use crate::Result;
use crate::compile::translate::to_cuda;
use crate::plan::Kernel;
use etcetera::BaseStrategy;
use regex::{Captures, Regex};
use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use xxhash_rust::xxh3::xxh3_128;

const EXTENSION: &str = "lanewise-cubin";
const MOST_FILES: usize = 1024;

/// A folder of compiled CUDA kernels, which several processes may share.
///
/// It keeps the 1,024 that were written last. A file that is damaged or cannot be written costs only
/// the time to compile again.
#[derive(Clone, Debug)]
pub struct CubinCache(Option<PathBuf>);

impl Default for CubinCache {
    /// The folder that `LANEWISE_CACHE` names, or none if that is empty. Without the variable, it
    /// is `lanewise` in the user's folder for caches.
    fn default() -> Self {
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("lanewise"));
        Self(
            std::env::var_os("LANEWISE_CACHE")
                .map(PathBuf::from)
                .or_else(usual)
                .filter(|folder| !folder.is_empty()),
        )
    }
}

impl CubinCache {
    /// A cache in this folder, which is made when it is first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(Some(folder.into()))
    }

    /// As [`cubin`](crate::backend::cubin), but compiles only what the folder does not have.
    pub fn cubin(&self, kernel: &Kernel, compute_capability: (i32, i32)) -> Result<Vec<u8>> {
        self.compile(kernel, &to_cuda(kernel)?.source, compute_capability)
    }

    /// A file is the hash of the code, and then the code.
    pub(super) fn compile(
        &self,
        kernel: &Kernel,
        source: &str,
        compute_capability: (i32, i32),
    ) -> Result<Vec<u8>> {
        let compiler = Nvrtc::get()?;
        let Some(folder) = &self.0 else {
            return compiler.cubin(kernel, source, compute_capability);
        };
        let (version, options) = (compiler.release()?, nvrtc::options(compute_capability));
        let inputs = format!("{version:?} {options:?} {}", with_stable_names(source));
        let path = folder.join(format!("{:032x}.{EXTENSION}", xxh3_128(inputs.as_bytes())));
        let file = std::fs::read(&path).unwrap_or_default();
        if let Some((hash, code)) = file.split_first_chunk()
            && *hash == xxh3_128(code).to_le_bytes()
        {
            return Ok(code.into());
        }
        let code = compiler.cubin(kernel, source, compute_capability)?;
        store(folder, &path, &code).ok();
        Ok(code)
    }
}

/// Numbers the variables as they first appear, since CubeCL numbers those in shared memory differently
/// each time. Quoted text stays: `v4` means something in PTX.
fn with_stable_names(source: &str) -> Cow<'_, str> {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u:\b)v[0-9]+(?-u:\b)|"[^"]*""#).unwrap());
    let mut numbers = HashMap::new();
    NAMES.replace_all(source, |found: &Captures| {
        if found[0].starts_with('"') {
            return found[0].to_owned();
        }
        let next = numbers.len();
        format!("v{}", numbers.entry(found[0].to_owned()).or_insert(next))
    })
}

fn store(folder: &Path, path: &Path, code: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(path, [&xxh3_128(code).to_le_bytes(), code].concat())?;
    let paths = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let mut ours =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|end| end == EXTENSION)));
    if ours.len() > MOST_FILES {
        ours.sort_by_cached_key(|path| path.metadata().and_then(|found| found.modified()).ok());
        ours[..ours.len() - MOST_FILES].iter().try_for_each(std::fs::remove_file)?;
    }
    Ok(())
}
