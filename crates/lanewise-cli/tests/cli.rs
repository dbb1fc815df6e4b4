//! The command, on files laid out byte by byte as NumPy writes them.

use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

struct Folder(TempDir);

/// What a run printed.
struct Printed {
    code: Option<i32>,
    stdout: String,
    stderr: Vec<String>,
}

fn npy(version: u8, descr: &str, fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
    let size_bytes = if version == 1 { 2 } else { 4 };
    let width = (8 + size_bytes + header.len() + 1).next_multiple_of(64) - 8 - size_bytes - 1;
    let header = format!("{header:width$}\n");
    let size = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &size[..size_bytes], header.as_bytes(), data].concat()
}

fn plain<T: bytemuck::Pod>(descr: &str, items: &[T]) -> Vec<u8> {
    npy(
        1,
        &format!("'{descr}'"),
        false,
        &format!("({},)", items.len()),
        bytemuck::cast_slice(items),
    )
}

impl Folder {
    fn with(files: &[(&str, Vec<u8>)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path(name), bytes).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, line: &str) -> Printed {
        self.run_under(&[], line)
    }

    fn run_under(&self, wrappers: &[&str], line: &str) -> Printed {
        let words = [wrappers, &[env!("CARGO_BIN_EXE_lanewise")]].concat();
        let mut command = Command::new(words[0]);
        // Without the variable, Mesa complains on standard error.
        command
            .args(&words[1..])
            .args(line.split(' '))
            .current_dir(self.0.path())
            .env("XDG_RUNTIME_DIR", self.0.path());
        let output = command.output().unwrap();
        Printed {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap().lines().map(String::from).collect(),
        }
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let Printed { code, stdout, stderr } = self.run(line);
        assert!(
            code == Some(0) && stderr.last().unwrap().ends_with("ms of GPU time"),
            "{line}: {stderr:?}"
        );
        stdout
    }

    /// Checks for one line with these words, and that no file changed or appeared.
    #[track_caller]
    fn refuses(&self, line: &str, words: &[&str]) {
        std::fs::write(self.path("out"), "precious").unwrap();
        let files = || std::fs::read_dir(self.0.path()).unwrap().count();
        let (before, Printed { code, stderr, .. }) = (files(), self.run(line));
        assert!(code != Some(0) && stderr.len() == 1, "{line}: {stderr:?}");
        assert!(words.iter().all(|word| stderr[0].contains(word)), "{line}: {stderr:?}");
        assert_eq!(std::fs::read(self.path("out")).unwrap(), b"precious");
        assert_eq!(files(), before);
    }

    fn shape(&self, name: &str) -> Vec<u64> {
        npyz::NpyFile::new(std::fs::File::open(self.path(name)).unwrap()).unwrap().shape().into()
    }

    fn read<T: npyz::Deserialize>(&self, name: &str) -> Vec<T> {
        npyz::NpyFile::new(std::fs::File::open(self.path(name)).unwrap())
            .unwrap()
            .into_vec()
            .unwrap()
    }
}

#[test]
fn reduces() {
    let folder = Folder::with(&[
        ("in", plain("<f4", &[2.5f32, f32::NAN, -1.0, 2.5])),
        ("ints", plain("<i4", &[i32::MAX, 1])),
    ]);
    for (op, expected) in [("nanmin", "-1.0"), ("max", "NaN"), ("argmin", "1"), ("nanargmax", "0")]
    {
        assert_eq!(folder.succeeds(&format!("reduce in --op {op}")).trim(), expected);
    }
    assert_eq!(folder.succeeds("reduce ints -o out"), "");
    assert_eq!(folder.read::<i64>("out"), [1 << 31]);
}

#[test]
fn scans_in_place_of_its_input() {
    let folder = Folder::with(&[("in", plain("<u4", &[3u32, 1, 4]))]);
    folder.succeeds("scan in -o out --op max --exclusive");
    assert_eq!(folder.read::<u32>("out"), [0, 3, 3]);
    folder.succeeds("scan in -o in");
    assert_eq!(folder.read::<u64>("in"), [3, 4, 8]);
}

#[test]
fn sorts() {
    let folder = Folder::with(&[("in", plain("<i8", &[7i64, -4, 7, -4, 265]))]);
    folder.succeeds("sort in -o out --descending --indices order");
    assert_eq!(folder.read::<i64>("out"), [265, 7, 7, -4, -4]);
    assert_eq!(folder.read::<u32>("order"), [4, 0, 2, 1, 3]);
    folder.succeeds("sort in -o out --bits 0..8");
    assert_eq!(folder.read::<i64>("out"), [7, 7, 265, -4, -4]);
}

#[test]
fn collapses_counts_and_ranks() {
    let folder = Folder::with(&[
        ("in", plain("<f4", &[0.7f32, 0.7, -0.5, f32::NAN, 0.1, 0.7])),
        ("bytes", plain("|u1", &[255u8, 0, 200])),
    ]);
    folder.succeeds("unique in -o out --counts lengths");
    assert_eq!(folder.read::<f32>("out")[..2], [0.7, -0.5]);
    assert_eq!(folder.read::<u32>("lengths"), [2, 1, 1, 1, 1]);
    folder.succeeds("histogram in --bins 3 --range=-0.5..0.7 -o out");
    assert_eq!(folder.read::<u32>("out"), [1, 1, 3]);
    folder.succeeds("histogram bytes --bins 2 --range 0..256 -o out");
    assert_eq!(folder.read::<u32>("out"), [1, 2]);
    folder.succeeds("top-k in -k 3 --smallest -o out --indices order");
    assert_eq!(folder.read::<f32>("out"), [-0.5, 0.1, 0.7]);
    assert_eq!(folder.read::<u32>("order"), [2, 4, 0]);
    folder.refuses("histogram in --bins 3 --range=2..1 -o out", &["in:", "2..1"]);
    folder.refuses("histogram in --bins 2000000 --range=0..1 -o out", &["2000000", "limit"]);
}

#[test]
fn works_on_segments() {
    let folder = Folder::with(&[
        ("in", plain("<u4", &[5u32, 1, 4, 2])),
        ("offsets", plain("<i8", &[0i64, 0, 3, 3, 4])),
        ("descending", plain("<u4", &[0u32, 3, 2])),
        ("long", plain("<u4", &[0u32, 5])),
        ("negative", plain("<i4", &[0, -1])),
    ]);
    assert_eq!(folder.succeeds("reduce in --segments offsets"), "0\n10\n0\n2\n");
    folder.succeeds("scan in --segments offsets -o out");
    assert_eq!(folder.read::<u64>("out"), [5, 6, 10, 2]);
    folder.succeeds("sort in --segments offsets -o out --indices order");
    assert_eq!(
        (folder.read::<u32>("out"), folder.read::<u32>("order")),
        (vec![1, 4, 5, 2], vec![1, 2, 0, 3])
    );
    folder.refuses("reduce in --segments offsets --op argmin", &["in:", "segment 0 is empty"]);
    folder.refuses("sort in --segments descending -o out", &["descending:", "position 2"]);
    folder.refuses("scan in --segments long -o out", &["long:", "position 1", "4 items"]);
    folder.refuses("scan in --segments negative -o out", &["negative:", "position 1 is -1"]);
}

#[test]
fn works_row_by_row() {
    let cube = |by_column, items: [u32; 8]| {
        npy(1, "'<u4'", by_column, "(2, 2, 2)", bytemuck::cast_slice(&items))
    };
    let folder = Folder::with(&[
        ("rows", cube(false, [2, 1, 3, 4, 6, 5, 7, 7])),
        ("columns", cube(true, [2, 6, 3, 7, 1, 5, 4, 7])),
        ("hollow", npy(1, "'<u4'", false, "(3, 0)", &[])),
        ("vast", npy(1, "'<u4'", false, "(1099511627776, 0)", &[])),
    ]);
    for (line, shape, expected) in [
        ("sort rows -o out", &[2, 2, 2][..], &[1, 2, 3, 4, 5, 6, 7, 7][..]),
        ("scan columns --op max -o out", &[2, 2, 2], &[2, 2, 3, 4, 6, 6, 7, 7]),
        ("reduce columns --op argmin -o out", &[2, 2], &[1, 0, 1, 0]),
        ("top-k rows -k 1 -o best --indices out", &[2, 2, 1], &[0, 1, 0, 0]),
        ("histogram rows --bins 2 --range=0..8 -o out", &[2, 2, 2], &[2, 0, 1, 1, 0, 2, 0, 2]),
        ("histogram hollow --bins 1 --range=0..8 -o out", &[3, 1], &[0, 0, 0]),
    ] {
        folder.succeeds(line);
        assert_eq!(
            (&folder.shape("out")[..], &folder.read::<u32>("out")[..]),
            (shape, expected),
            "{line}"
        );
    }
    assert_eq!(folder.succeeds("reduce hollow"), "0\n0\n0\n");
    folder.refuses("reduce hollow --op max", &["hollow:", "rows are empty"]);
    folder.refuses("unique rows -o out", &["rows:", "3 dimensions"]);
    folder.refuses("sort rows --segments rows -o out", &["rows:", "--segments"]);
    folder.succeeds("sort vast -o sorted");
    assert_eq!(folder.shape("sorted"), [1 << 40, 0]);
    folder.refuses("reduce vast -o out", &["vast:", "limit"]);
}

#[test]
fn exports_functions_with_no_device() {
    let folder = Folder::with(&[]);
    let line = "export --lang hlsl --group-size 64 --type f32 --ops sum,sort --emulated-waves -o out --device abacus";
    assert_eq!(folder.run(line).code, Some(0));
    let source = std::fs::read_to_string(folder.path("out")).unwrap();
    assert!(
        source.contains("float lw_f32_group_sum(") && source.contains("void lw_f32_wave_sort(")
    );
    folder.refuses("export --lang wgsl --ops sum --prefix a;b -o out", &["\"a;b\"", "identifier"]);
}

#[test]
fn reads_every_way_that_numpy_writes() {
    let big_endian = [3u32, 1, 2].map(u32::to_be_bytes).concat();
    for version in 1..=3 {
        let folder =
            Folder::with(&[("in", npy(version, "'>u4'", version == 2, "(3,)", &big_endian))]);
        folder.succeeds("sort in -o out");
        assert_eq!(folder.read::<u32>("out"), [1, 2, 3]);
    }
    let scalar = Folder::with(&[("in", npy(1, "'<u4'", false, "()", &[7, 0, 0, 0]))]);
    assert_eq!(scalar.succeeds("reduce in"), "7\n");
}

#[test]
fn takes_flags_of_any_integer_type() {
    for flags in [
        plain("|b1", &[1u8, 0, 255]),
        plain("|i1", &[-1i8, 0, 2]),
        plain(">u2", &[1u16, 0, 256]),
        plain("<i8", &[1i64 << 32, 0, i64::MIN]),
    ] {
        let folder = Folder::with(&[("in", plain("<f8", &[0.5, 1.5, 2.5])), ("flags", flags)]);
        folder.succeeds("select in --flags flags -o out");
        assert_eq!(folder.read::<f64>("out"), [0.5, 2.5]);
    }
}

#[test]
fn an_empty_array_is_an_array() {
    let folder = Folder::with(&[("in", plain::<u32>("<u4", &[]))]);
    assert_eq!(folder.succeeds("reduce in"), "0\n");
    for line in ["scan in -o out", "sort in -o out --indices order", "select in --flags in -o out"]
    {
        folder.succeeds(line);
        assert_eq!(folder.shape("out"), [0]);
    }
    folder.refuses("reduce in --op argmin -o out", &["in:", "empty"]);
}

#[test]
fn a_bad_file_gets_one_line() {
    let good = plain("<u4", &[1u32, 2, 3]);
    for (bytes, cause) in [
        (good[..good.len() - 1].to_vec(), "cut off"),
        (good[..40].to_vec(), "cut off"),
        (npy(1, "'<u8'", false, "(18446744073709551615,)", &[0; 8]), "claims"),
        (npy(1, "'<u4'", true, "(9223372036854775809, 2)", &[0; 8]), "claims"),
        (b"1,2,3\n".to_vec(), "CSV"),
        (b"PK\x03\x04\x2d\0\0\0\0\0\0\0!\0".to_vec(), ".npz"),
        (npy(1, "'<u4'", false, "(2L,)", &[0; 8]), "Python 2"),
        (npy(1, "'<u4", false, "(2,)", &[0; 8]), "header is damaged"),
        (npy(1, &("[".repeat(40) + &"]".repeat(40)), false, "(1,)", &[]), "nested"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff{".to_vec(), "more than 10000 bytes"),
        (vec![], "not a .npy file"),
        (plain("<c8", &[0u64]), "'<c8' is not supported"),
        (npy(1, "'|O'", false, "(9,)", b"pickle"), "not supported"),
        (npy(1, "[('a', '<u4')]", false, "(1,)", &[0; 4]), "not supported"),
    ] {
        let folder = Folder::with(&[("bad.npy", bytes), ("good", good.clone())]);
        folder.refuses("sort bad.npy -o out", &["bad.npy:", cause]);
    }
}

#[test]
fn a_bad_request_gets_one_line() {
    let files = [
        ("in", plain("<u4", &[1u32, 2])),
        ("short", plain("|b1", &[1u8])),
        ("floats", plain("<f4", &[0f32, 1.0])),
    ];
    let folder = Folder::with(&files);
    folder.refuses("scan missing -o out", &["missing:"]);
    folder.refuses("select in --flags short -o out", &["short:", "1 flags", "2 items"]);
    folder.refuses("select in --flags floats -o out", &["floats:", "bool or an integer"]);
    folder.refuses("sort in -o out --bits 8..40", &["in:", "8..40", "32-bit"]);
    folder.refuses("sort in -o out --indices nowhere/order", &["nowhere/order:"]);
    folder.refuses("sort in -o out --indices ./out", &["two outputs"]);
    folder.refuses("scan in -o .", &[".:"]);
    folder.refuses("scan in -o new/", &["new/:", "folder"]);
    folder.refuses("scan in -o out --device abacus", &["abacus"]);
}

#[test]
#[ignore = "needs a machine without NVRTC, and a C compiler"]
fn cuda_on_other_machines_works_or_is_passed_over() {
    let files =
        [("in.npy", plain("<u4", &[1u32, 2])), ("stub.c", include_bytes!("stub_cuda.c").into())];
    let folder = Folder::with(&files);
    let install = |library: &str| {
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o", library, "stub.c"]).current_dir(folder.0.path());
        assert!(compiler.status().unwrap().success());
    };
    let run = |machine: &str, line| {
        let settings = ["env", "LD_LIBRARY_PATH=.", "LANEWISE_CACHE=", "LANEWISE_DEVICE="];
        folder.run_under(&[&settings, &Vec::from_iter(machine.split(' '))[..]].concat(), line)
    };
    let is_passed_over = |machine, cause| {
        let Printed { code, stderr, .. } = run(machine, "reduce in.npy --device cuda");
        assert!(code == Some(1) && stderr.len() == 1 && stderr[0].contains(cause), "{stderr:?}");
        assert_eq!(run(machine, "reduce in.npy").stdout, "3\n");
    };
    install("libcuda.so.1");
    install("libcuda.so");
    is_passed_over("DRIVER=12020 NVRTC=12 MAJOR=8", "needs NVRTC");
    install("libnvrtc.so");
    is_passed_over("DRIVER=12020 NVRTC=13 MAJOR=8", "too new for this driver");
    is_passed_over("DRIVER=12020 NVRTC=12 MAJOR=6", "compute capability 7.0");
    is_passed_over("DRIVER=12020 NVRTC=12 MAJOR=7", "an older one");
    is_passed_over("DRIVER=12020 NVRTC=12 MAJOR=12", "a newer one");
    let Printed { stderr, .. } = run("DRIVER=12020 NVRTC=12 MAJOR=8", "reduce in.npy");
    assert_eq!(stderr, ["Stub (CUDA): 1.500 ms of GPU time"]);

    // Another NVRTC compiles the same translations anew.
    let cached = |machine| {
        run(machine, "reduce in.npy");
        std::fs::read_dir(folder.path("cache")).unwrap().count()
    };
    let first = cached("DRIVER=12020 NVRTC=12 MAJOR=8 LANEWISE_CACHE=cache");
    assert_eq!(cached("DRIVER=12020 NVRTC=12 MAJOR=8 LANEWISE_CACHE=cache"), first);
    assert_eq!(cached("DRIVER=12020 NVRTC=11 MAJOR=8 LANEWISE_CACHE=cache"), first / 2 * 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_first_device_that_does_not_open_is_passed_over() {
    // This makes Mesa's driver for AMD offer a discrete GPU that is not there.
    let settings = ["env", "RADV_FORCE_FAMILY=navi21", "LANEWISE_DEVICE="];
    let folder = Folder::with(&[("in", plain("<u4", &[1u32, 2]))]);
    assert_eq!(folder.run_under(&settings, "reduce in").stdout, "3\n");
}

#[test]
fn cuda_works_or_says_what_is_missing() {
    let Printed { code, stdout, stderr } = Folder::with(&[]).run("devices --device cuda");
    let names_it = || ["driver", "NVRTC"].iter().any(|missing| stderr[0].contains(missing));
    let is_refused = code == Some(1) && stderr.len() == 1 && names_it();
    assert!(is_refused || stdout.contains("* cuda:0"), "{stderr:?}");
}

#[test]
#[cfg(unix)]
fn a_count_past_the_limit_is_refused_unread() {
    let folder = Folder::with(&[("in", npy(1, "'<u4'", false, "(4294967296,)", &[]))]);
    let sparse = std::fs::OpenOptions::new().write(true).open(folder.path("in")).unwrap();
    sparse.set_len(128 + (4 << 32)).unwrap();
    folder.refuses("scan in -o out", &["in:", "4294967296", "limit"]);
}

#[test]
#[cfg(unix)]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(&[("in", plain("<u4", &[1u32, 2])), ("target", vec![])]);
    std::fs::set_permissions(folder.path("target"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("target", folder.path("link")).unwrap();
    folder.succeeds("scan in -o link");
    assert_eq!(folder.read::<u64>("target"), [1, 3]);
    assert_eq!(folder.path("target").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    std::os::unix::fs::symlink("nothing", folder.path("dangling")).unwrap();
    folder.refuses("scan in -o dangling", &["dangling:", "link"]);
    assert!(folder.path("dangling").is_symlink());
    folder.succeeds("sort in -o /dev/null --indices order");
    assert_eq!(folder.read::<u32>("order"), [0, 1]);
}

#[test]
#[cfg(unix)]
fn a_reader_that_stops_early_is_no_failure() {
    let rows = npy(1, "'<u4'", false, "(100000, 1)", &[1; 400_000]);
    let folder = Folder::with(&[("rows", rows), ("in", plain("<u4", &[2u32, 1]))]);
    let piped = |reader: &str, line| {
        let script = format!(r#"set -o pipefail; "$0" "$@" 2>&1 | {reader}"#);
        let Printed { code, stdout, .. } = folder.run_under(&["bash", "-c", &script], line);
        assert_eq!(code, Some(0), "{line}");
        stdout
    };
    assert_eq!(piped("head -1", "reduce rows"), "16843009\n");
    piped("true", "sort in -o out");
    assert_eq!(folder.read::<u32>("out"), [1, 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_leaves_nothing_behind() {
    let folder = Folder::with(&[("in", plain("<u4", &[2u32, 1])), ("order", b"precious".into())]);
    // Nobody reads the pipe, so the command waits there with its other output written.
    // A job in the background ignores interrupts, unless it is told otherwise.
    let script = r#"mkfifo pipe; env --default-signal "$0" "$@" & until ls .lanewise* 2>/dev/null; do
        kill -0 $! || exit; sleep 0.05; done; kill -INT $!; wait $!"#;
    let printed = folder
        .run_under(&["timeout", "300", "bash", "-c", script], "sort in -o pipe --indices order");
    assert_eq!((printed.code, std::fs::read_dir(folder.0.path()).unwrap().count()), (Some(130), 3));
    assert_eq!(std::fs::read(folder.path("order")).unwrap(), b"precious");
}

#[test]
#[ignore = "needs Python with NumPy; LANEWISE_SEED varies it"]
fn gives_the_answers_of_numpy() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/against_numpy.py");
    let Printed { code, stdout, stderr } = Folder::with(&[]).run_under(&["python3", script], "");
    assert!(code == Some(0) && stdout.contains("agree"), "{stdout}{}", stderr.join("\n"));
}

#[test]
fn lists_devices_and_runs_the_demo() {
    let folder = Folder::with(&[]);
    assert_eq!(
        folder.run("devices").stdout.lines().filter(|line| line.starts_with('*')).count(),
        1
    );
    let demo = folder.succeeds("demo");
    assert!(
        demo.contains("computed 32896")
            && demo.contains("wave and group cases")
            && demo.lines().skip(1).all(|line| line.starts_with("ok")),
        "{demo}"
    );
}

fn png(
    width: u32,
    colour: png::ColorType,
    depth: png::BitDepth,
    palette: &[u8],
    rows: &[&[u8]],
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, rows.len() as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if !palette.is_empty() {
        encoder.set_palette(palette);
    }
    encoder.write_header().unwrap().write_image_data(&rows.concat()).unwrap();
    bytes
}

/// Grey levels 9 3 3 over 5 9 9. The encoder cannot interlace, so the passes come compressed.
fn interlaced_png() -> Vec<u8> {
    let (mut bytes, mut info) = (Vec::new(), png::Info::with_size(3, 2));
    info.interlaced = true;
    let passes = [120, 156, 99, 224, 100, 96, 6, 66, 86, 78, 78, 0, 0, 169, 0, 39];
    let mut writer = png::Encoder::with_info(&mut bytes, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &passes).unwrap();
    drop(writer);
    bytes
}

#[test]
fn the_demos_map_is_like_a_real_one() {
    use lanewise::device::IdMap;
    use lanewise::reference;
    let map = lanewise_cli::materials::MaterialMap::scene();
    let tiles = reference::tiles(&map.ids, IdMap::new(map.width, map.height), (16, 16));
    let plain = tiles.iter().filter(|tile| tile.iter().all(|&id| id == tile[0])).count();
    let commonest = reference::bin(&map.ids, 128).iter().map(Vec::len).max().unwrap();
    let percents = [100 * plain / tiles.len(), 100 * commonest / map.ids.len()];
    // In a frame from Unreal Engine 5, these are 52 and 22.
    assert!((42..62).contains(&percents[0]) && (15..30).contains(&percents[1]), "{percents:?}");
}

#[test]
fn sorts_narrow_keys() {
    let (one, minus_two) = (0x3c00u16, 0xc000);
    let folder = Folder::with(&[
        ("halves", plain("<f2", &[one, minus_two, 0])),
        ("bytes", plain("|i1", &[3i8, -1, 2])),
    ]);
    folder.succeeds("sort halves -o sorted --indices order");
    assert_eq!(folder.read::<u32>("order"), [1, 2, 0]);
    folder.succeeds("sort bytes -o sorted");
    assert_eq!(folder.read::<i8>("sorted"), [-1, 2, 3]);
    folder.refuses("scan bytes -o out", &["bytes", "not supported"]);
}

#[test]
fn classifies_every_kind_of_map_alike() {
    use png::BitDepth::*;
    use png::ColorType::*;
    // The IDs are 2 0 0 over 1 2 2. Blue outweighs red, and 16-bit samples differ in their low byte.
    let (red, green, blue) = ([255, 0, 0], [0, 9, 0], [0, 0, 1]);
    let maps = [
        (
            "rows.npy",
            npy(1, "'<i2'", false, "(2, 3)", bytemuck::cast_slice(&[2i16, 0, 0, 1, 2, 2])),
        ),
        ("interlaced.png", interlaced_png()),
        ("columns.npy", npy(1, "'|u1'", true, "(2, 3)", &[2, 1, 0, 2, 0, 2])),
        ("grey.png", png(3, Grayscale, Sixteen, &[], &[&[1, 0, 0, 7, 0, 7], &[0, 8, 1, 0, 1, 0]])),
        (
            "rgb.png",
            png(3, Rgb, Eight, &[], &[&[blue, red, red].concat(), &[green, blue, blue].concat()]),
        ),
        (
            "palette.png",
            png(3, Indexed, Two, &[blue, green, red].concat(), &[&[0b0010_1000], &[0b0100_0000]]),
        ),
    ];
    let folder = Folder::with(&maps);
    let pictures = maps.map(|(name, _)| {
        folder.succeeds(&format!("classify {name} --mode thread --counts counts -o picture"));
        assert_eq!(folder.read::<u32>("counts"), [2, 1, 3], "{name}");
        std::fs::read(folder.path("picture")).unwrap()
    });
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
    assert!(folder.succeeds("classify rgb.png --counts counts").contains("compose"));
    assert_eq!(folder.read::<u32>("counts"), [0, 0, 0, 1]);
}

#[test]
fn refuses_broken_maps() {
    let whole = png(2, png::ColorType::Grayscale, png::BitDepth::Eight, &[], &[&[1, 2]]);
    let mut vast = Vec::new();
    png::Encoder::new(&mut vast, 100_000, 100_000).write_header().unwrap();
    let folder = Folder::with(&[
        ("cut.png", whole[..45].into()),
        ("vast.png", vast),
        ("ragged.png", png(1, png::ColorType::Indexed, png::BitDepth::Eight, &[7; 40], &[&[1]])),
        ("flat.npy", plain("<u4", &[1u32])),
        ("negative.npy", npy(1, "'|i1'", false, "(1, 2)", &[0, 255])),
    ]);
    folder.refuses("classify cut.png -o out", &["cut.png", "not a whole PNG"]);
    folder.refuses("classify vast.png -o out", &["vast.png", "100000x100000"]);
    folder.refuses("classify ragged.png -o out", &["ragged.png", "palette has 40 bytes"]);
    folder.refuses("classify flat.npy -o out", &["flat.npy", "two"]);
    folder.refuses("classify negative.npy -o out", &["negative.npy", "column 1"]);
}

/// Overwrites, inserts, repeats or drops a few bytes.
fn mutate(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..=bytes.len().min(80));
        let end = bytes.len().min(at + rng.usize(..3));
        let telling = *rng.choice(b"\0\x01\x02\x08\x10\xff0129-,([{'>").unwrap();
        let byte = if rng.u8(..4) == 0 { rng.u8(..) } else { telling };
        let len = if rng.u8(..4) == 0 { rng.usize(..40) } else { end - at };
        bytes.splice(at..end, vec![byte; len]);
    }
}

/// The checksums stay right, so that the damage gets past them.
fn mutate_png(whole: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let (signature, mut rest) = whole.split_at(8);
    let mut bytes = signature.to_vec();
    while let Some((len, after)) = rest.split_first_chunk() {
        let (chunk, after) = after.split_at(4 + u32::from_be_bytes(*len) as usize);
        let (kind, mut data) = (&chunk[..4], chunk[4..].to_vec());
        if rng.u8(..3) == 0 {
            mutate(&mut data, rng);
        }
        let chunk = [kind, &data].concat();
        let [len, checksum] = [data.len() as u32, crc32fast::hash(&chunk)].map(u32::to_be_bytes);
        bytes.extend([&len[..], &chunk, &checksum].concat());
        rest = &after[4..];
    }
    bytes
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes minutes; LANEWISE_SEED varies it"]
fn damaged_files_get_a_result_or_one_line_in_bounded_time_and_memory() {
    let mut rng = fastrand::Rng::with_seed(
        std::env::var("LANEWISE_SEED").map_or(1, |seed| seed.parse().unwrap()),
    );
    let arrays =
        [npy(1, "'<u4'", false, "(2, 3)", &[1; 24]), npy(2, "'>i4'", true, "(3, 2)", &[0; 24])];
    let indexed =
        png(2, png::ColorType::Indexed, png::BitDepth::Four, &[1, 2, 3, 4, 5, 6], &[&[1], &[16]]);
    let pictures = [indexed, interlaced_png()];
    for round in 0..1500 {
        let mut array = arrays[round % 2].clone();
        mutate(&mut array, &mut rng);
        let (name, bytes, line) = match round % 5 {
            0 => ("in.png", mutate_png(&pictures[round % 2], &mut rng), "classify in.png"),
            1 => ("in.npy", array, "classify in.npy"),
            _ => ("in.npy", array, "reduce in.npy"),
        };
        let capped = ["timeout", "60", "prlimit", "--data=3000000000"];
        let Printed { code, stderr, .. } =
            Folder::with(&[(name, bytes.clone())]).run_under(&capped, line);
        let is_refusal = code == Some(1) && stderr.len() == 1 && stderr[0].contains(name);
        assert!(code == Some(0) || is_refusal, "{code:?} for {}: {stderr:?}", bytes.escape_ascii());
    }
}
