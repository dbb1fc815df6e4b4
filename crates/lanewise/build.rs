//! Names the combinations of features that the source asks about.

fn main() {
    cfg_aliases::cfg_aliases! {
        wgpu: { any(feature = "wgpu-30", feature = "wgpu-31") },
        two_wgpus: { all(feature = "wgpu-30", feature = "wgpu-31") },
    }
}
