//! The commonest mistakes in a kernel, and what rustc says of them. `./dev compilers` runs this.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

/// What the first error says, and a program in which `// here` marks that error's line.
const MISTAKES: &[(&str, &str)] = &[
    (
        "`helper`",
        "fn helper(x: u32) -> u32 { x }
         #[cube]
         fn kernel(x: u32) -> u32 {
             helper(x) // here
         }",
    ),
    (
        "__expand_area_method",
        "#[item]
         struct Square { side: f32 }
         impl Square { fn area(self) -> f32 { self.side * self.side } }
         #[cube]
         fn kernel(square: Square) -> f32 {
             square.area() // here
         }",
    ),
    (
        "needs `#[cube]`",
        "#[item]
         struct Metres { length: f32 }
         impl std::ops::Add for Metres { type Output = Self; fn add(self, _: Self) -> Self { self } }
         #[cube]
         fn kernel(one: Metres) -> Metres {
             one + one // here
         }",
    ),
    (
        "marked `#[item]`",
        "struct Point { x: f32 }
         #[cube]
         fn kernel(
             points: Read<Point>, // here
         ) {}",
    ),
    (
        "`bool` is not an item",
        "#[item]
         struct Hit {
             distance: f32,
             is_inside: bool, // here
         }",
    ),
    (
        "padding",
        "#[item] // here
         struct Padded { small: u32, large: u64 }",
    ),
    (
        "expected `f32`, found `u32`",
        "#[cube]
         fn kernel(output: Write<f32>, x: u32) {
             output.set(0, x); // here
         }",
    ),
    (
        "cannot multiply `f32` by `u32`",
        "#[cube]
         fn kernel(x: f32, n: u32) -> f32 {
             x * n // here
         }",
    ),
    (
        "cannot index",
        "#[cube]
         fn kernel(input: Read<u32>) -> u32 {
             input[0] // here
         }",
    ),
    (
        "no method named `set`",
        "#[cube]
         fn kernel(input: Read<u32>) {
             input.set(0, 1); // here
         }",
    ),
    (
        "a kernel has no text",
        "#[cube]
         fn kernel(x: u32) {
             println!(\"{x}\"); // here
         }",
    ),
    (
        "a kernel cannot allocate",
        "#[cube]
         fn kernel(x: u32) {
             let all = vec![x]; // here
         }",
    ),
    (
        "__expand_sum_method",
        "#[cube]
         fn kernel(numbers: [u32; 3]) -> u32 {
             numbers.iter().sum() // here
         }",
    ),
    (
        "atomics hold `u32`, `i32` or `f32`",
        "#[cube]
         fn kernel(
             sums: Atomics<f64>, // here
         ) {}",
    ),
    (
        "give `name::expand`",
        "#[cube]
         fn kernel(group: &mut Group, tile: Tile) {}
         fn launch() {
             Launch::new(1, kernel); // here
         }",
    ),
    (
        "`specialize(name::expand, value)`",
        "#[cube]
         fn kernel(group: &mut Group, tile: Tile, #[comptime] degree: u32) {}
         fn launch() {
             Launch::new(1, kernel::expand); // here
         }",
    ),
    (
        "From<&mut lanewise::Buffer<T>>",
        "#[cube]
         fn kernel(group: &mut Group, tile: Tile, output: Write<u32>) {}
         fn run(gpu: &Gpu, output: &lanewise::Buffer<u32>) {
             let kernel = gpu.prepare(Launch::new(1, kernel::expand)).unwrap();
             gpu.submit(|commands| kernel.record(commands, (output,), 1)); // here
         }",
    ),
    (
        "give a tuple with one for each",
        "#[cube]
         fn kernel(group: &mut Group, tile: Tile, a: u32, b: u32) {}
         fn run(gpu: &Gpu) {
             let kernel = gpu.prepare(Launch::new(1, kernel::expand)).unwrap();
             gpu.submit(|commands| kernel.record(commands, (1u32,), 1)); // here
         }",
    ),
    (
        "`unsafe` block",
        "#[cube]
         fn kernel() {
             gpu_asm!(\"trap;\"); // here
         }",
    ),
];

fn json_lines(text: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(text).into_iter().map(Result::unwrap)
}

/// rustc's arguments for the library that this test was built with.
fn library() -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "test",
        "--all-features",
        "--test",
        env!("CARGO_CRATE_NAME"),
        "--no-run",
        "--message-format=json",
    ]);
    let output = cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).output().unwrap();
    let mut arguments = Vec::new();
    for message in json_lines(&output.stdout) {
        for file in message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str)
        {
            arguments.push(format!("-Ldependency={}", Path::new(file).parent().unwrap().display()));
            if message["target"]["name"] == "lanewise" && message["target"]["kind"][0] == "lib" {
                arguments.push(format!("--extern=lanewise={file}"));
            }
        }
    }
    arguments
}

#[test]
#[ignore = "needs cargo and rustc"]
fn each_error_is_at_the_users_line() {
    let (library, folder) = (library(), tempfile::tempdir().unwrap());
    let path = folder.path().join("program.rs");
    let is_missed = |(cause, program): &&(&str, &str)| {
        std::fs::write(&path, format!("use lanewise::prelude::*; {program}")).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--error-format=json",
        ]);
        let output =
            rustc.args(&library).arg("--out-dir").arg(folder.path()).arg(&path).output().unwrap();
        let first =
            json_lines(&output.stderr).find(|message| message["level"] == "error").expect(program);
        let line = 1 + program.lines().position(|line| line.ends_with("// here")).unwrap();
        let said = first["rendered"].as_str().unwrap();
        let place = said.split("program.rs:").nth(1).unwrap_or_default();
        let is_missed = !place.starts_with(&format!("{line}:")) || !said.contains(cause);
        if is_missed {
            println!("Not {cause:?} at line {line}:\n{said}");
        }
        is_missed
    };
    assert_eq!(MISTAKES.iter().filter(is_missed).count(), 0);
}
