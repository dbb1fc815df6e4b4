//! Changes to the source text that CubeCL writes. Each fails if the text is not spelled as it expects.

/// Replaces every `old`, of which there must be `count`.
fn replace(source: &str, old: &str, new: &str, count: usize) -> Result<String, String> {
    match source.matches(old).count() {
        found if found == count => Ok(source.replace(old, new)),
        found => Err(format!("CubeCL wrote `{old}` {found} times, where {count} were expected")),
    }
}

#[cfg(wgpu)]
const WRITABLE: &str = "var<storage, read_write> v";

/// In a browser CubeCL makes inputs read-only, but one buffer cannot be bound both ways.
#[cfg(wgpu)]
pub(super) fn with_writable_buffers(source: &str, buffers: usize) -> Result<String, String> {
    replace(&source.replace("var<storage, read> v", WRITABLE), WRITABLE, WRITABLE, buffers)
}

/// WGSL's compare-exchange may fail although the word was as expected, and CubeCL drops the flag that
/// says so. This tries again until the old value tells.
#[cfg(wgpu)]
pub(super) fn with_strong_exchanges(source: &str) -> Result<String, String> {
    const WEAK: &str = "atomicCompareExchangeWeak(";
    let retried = |line: &str| {
        let (declaration, rest) = line.split_once(WEAK)?;
        let operands = rest.trim_end().strip_suffix(").old_value;")?;
        let name = declaration.split_whitespace().nth(1)?.trim_end_matches(':');
        let (expected, exchange) = (operands.split(", ").nth(1)?, format!("{WEAK}{operands})"));
        Some(format!(
            "var {name}_try = {exchange};\n\
             while !{name}_try.exchanged && {name}_try.old_value == {expected} {{ {name}_try = {exchange}; }}\n\
             {declaration}{name}_try.old_value;\n"
        ))
    };
    let each = |line: &str| match line.contains(WEAK) {
        true => retried(line).ok_or_else(|| format!("CubeCL wrote a compare-exchange as `{line}`")),
        false => Ok(line.to_owned()),
    };
    source.split_inclusive('\n').map(each).collect()
}

/// On AMD's GPUs a storage barrier passes on plain writes only to buffers that are marked so.
#[cfg(wgpu)]
pub(super) fn with_coherent_buffers(source: &str, buffers: usize) -> Result<String, String> {
    let mark = if source.contains("storageBarrier(") { "@coherent " } else { "" };
    replace(source, WRITABLE, &[mark, WRITABLE].concat(), buffers)
}

/// CubeCL promises that no two pointers alias, which two views of one buffer would break.
#[cfg(feature = "cuda")]
pub(super) fn with_aliasing(source: &str, buffers: usize) -> Result<String, String> {
    replace(source, "__restrict__", "", buffers)
}

/// CubeCL has no way to say how many groups should fit on one multiprocessor. Zero leaves it open.
#[cfg(feature = "cuda")]
pub(super) fn with_occupancy(source: &str, threads: u32, groups: u32) -> Result<String, String> {
    let second = if groups == 0 { String::new() } else { format!(", {groups}") };
    let bounds = format!("__launch_bounds__({threads}");
    replace(source, &format!("{bounds})"), &format!("{bounds}{second})"), 1)
}

/// CubeCL makes a lambda of each loop's condition, which can leave what it reads in local memory.
#[cfg(feature = "cuda")]
pub(super) fn with_plain_loops(source: &str) -> Result<String, String> {
    const LAMBDA_END: &str = ";\n}()) {";
    let unwrap = |piece: &str| {
        let parts = piece.strip_suffix(LAMBDA_END).and_then(|head| head.rsplit_once("return "));
        parts.map_or(piece.into(), |(head, condition)| format!("{head}if (!{condition}) break;"))
    };
    let loops = source.matches("while").count();
    let opened = replace(source, "while([&]{", "while(true) {", loops)?;
    let closed = String::from_iter(opened.split_inclusive(LAMBDA_END).map(unwrap));
    replace(&closed, ") break;", ") break;", loops)
}

/// Numbers the variables as they first appear, since CubeCL numbers those in shared memory differently
/// each time, and equal kernels should share their machine code. Quoted text stays: `v4` means
/// something in PTX.
#[cfg(feature = "cuda")]
pub(super) fn with_stable_names(source: &str) -> String {
    use regex::{Captures, Regex};
    use std::collections::HashMap;
    use std::sync::LazyLock;
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u:\b)v[0-9]+(?-u:\b)|"[^"]*""#).unwrap());
    let mut numbers = HashMap::new();
    let rename = |found: &Captures| {
        if found[0].starts_with('"') {
            return found[0].to_owned();
        }
        let next = numbers.len();
        format!("v{}", numbers.entry(found[0].to_owned()).or_insert(next))
    };
    NAMES.replace_all(source, rename).into()
}
