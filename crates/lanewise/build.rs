//! Names the combinations of features that the source asks about, and hashes the source.

use std::hash::{DefaultHasher, Hash, Hasher};

fn main() -> std::io::Result<()> {
    cfg_aliases::cfg_aliases! {
        // CubeCL links wgpu 30, and wasm-bindgen refuses a second version beside it.
        wgpu_31: { all(feature = "wgpu-31", not(target_family = "wasm")) },
        wgpu: { any(feature = "wgpu-30", wgpu_31) },
        two_wgpus: { all(feature = "wgpu-30", wgpu_31) },
    }

    // A checkout changes without a new version, and must not meet its earlier kernels in the cache.
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "../lanewise-derive/src"] {
        if std::fs::exists(folder)? {
            println!("cargo::rerun-if-changed={folder}");
            for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() {
                    std::fs::read(entry.path())?.hash(&mut hasher);
                }
            }
        }
    }
    println!("cargo::rustc-env=LANEWISE_SOURCE_HASH={:x}", hasher.finish());
    Ok(())
}
