//! The layout of the library's source.

use std::path::Path;

/// Each may import only from those before it.
const LAYERS: [&str; 16] = [
    "error",
    "compile",
    "op",
    "memory",
    "wave",
    "group",
    "plan",
    "agent",
    "runtime",
    "kernel",
    "device",
    "graph",
    "export",
    "reference",
    "host",
    "backend",
];

/// The layer and the text of each file.
pub fn sources() -> impl Iterator<Item = (String, String)> {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
    let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "rs")).map(move |path| {
        let top = Path::new(path.strip_prefix(root).unwrap().iter().next().unwrap());
        (top.file_stem().unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap())
    })
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("//"))
}

#[test]
fn imports_run_one_way() {
    for (layer, text) in sources().filter(|(layer, _)| layer != "lib") {
        let own = LAYERS.iter().position(|&name| name == layer).expect("a layer of the list");
        for line in code(&text) {
            let is_named = |above| line.contains(&format!("crate::{above}::"));
            assert!(!LAYERS[own + 1..].iter().any(is_named), "{layer} looks upward: {line}");
        }
    }
}

#[test]
fn one_module_touches_the_compiler() {
    let internals = ["pliron", "KernelBuilder", "cubecl_cpp", "WgslCompiler", "read_value("];
    let touches =
        |text: &str| code(text).any(|line| internals.iter().any(|name| line.contains(name)));
    let mut layers =
        Vec::from_iter(sources().filter(|(_, text)| touches(text)).map(|(layer, _)| layer));
    layers.dedup();
    assert_eq!(layers, ["compile"]);
}
