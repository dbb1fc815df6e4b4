//! Translated and compiled kernels, kept on disk from one run to the next.

use crate::Result;
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

const EXTENSION: &str = "lanewise-kernel";
const MAX_BYTES: u64 = 256 << 20;

/// A folder of kernels, which several processes may share.
///
/// It keeps the 256 MiB that were written last. A file that is damaged or cannot be written costs
/// only the time to compile again.
#[derive(Clone, Debug)]
pub struct KernelCache(Option<PathBuf>);

impl Default for KernelCache {
    /// The folder that `LANEWISE_CACHE` names, or none if that is empty. Without the variable, it
    /// is `lanewise` in the user's folder for caches. A browser has none.
    fn default() -> Self {
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("lanewise"));
        let named = std::env::var_os("LANEWISE_CACHE").map(PathBuf::from);
        Self(named.or_else(usual).filter(|folder| !folder.as_os_str().is_empty()))
    }
}

impl KernelCache {
    /// No cache.
    pub(crate) const NONE: Self = Self(None);

    /// A cache in this folder, which is made when it is first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(Some(folder.into()))
    }

    /// What `make` gave when it was last asked with this `key`, which says all that it depends on.
    ///
    /// A file is named for the key's hash. It holds a checksum and then the bytes, so a reader
    /// knows one that is damaged, half written, or meant for another key.
    pub(crate) fn get_or_make<E>(
        &self,
        key: impl FnOnce() -> String,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some(folder) = &self.0 else { return make() };
        let name = xxh3_128(key().as_bytes());
        let checksum = |bytes: &[u8]| xxh3_128_with_seed(bytes, name as u64).to_le_bytes();
        let path = folder.join(format!("{name:032x}.{EXTENSION}"));
        let file = std::fs::read(&path).unwrap_or_default();
        if let Some((found, bytes)) = file.split_first_chunk()
            && *found == checksum(bytes)
        {
            return Ok(bytes.into());
        }
        let bytes = make()?;
        store(folder, &path, &[&checksum(&bytes), &bytes[..]].concat()).ok();
        Ok(bytes)
    }

    /// As [`Self::get_or_make`], for a value that has to be encoded.
    pub(crate) fn value<T: Serialize + DeserializeOwned>(
        &self,
        key: impl FnOnce() -> String,
        make: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, String> {
        if self.0.is_none() {
            return make();
        }
        let encode = || postcard::to_vec(&make()?).map_err(|error| error.to_string());
        postcard::from_bytes(&self.get_or_make(key, encode)?).map_err(|error| error.to_string())
    }
}

/// Writes a file, and removes the oldest if the folder is then too large.
fn store(folder: &Path, path: &Path, contents: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(path, contents)?;
    let paths = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let ours = paths.filter(|path| path.extension().is_some_and(|end| end == EXTENSION));
    let mut files = Vec::from_iter(ours.filter_map(|path| Some((path.metadata().ok()?, path))));
    files.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
    let mut bytes = 0;
    for (metadata, path) in files {
        bytes += metadata.len();
        if bytes > MAX_BYTES {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}
