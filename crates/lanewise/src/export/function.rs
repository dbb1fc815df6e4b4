//! From a kernel's WGSL to a plain function: its buffer becomes a local array, its built-ins become
//! parameters, and its shared memory takes the function's name.

use super::Team;
use super::calls::{Call, FIRST_ARGUMENT};
use super::choices::Kind;
use regex::{Captures, Regex};

/// What a caller passes for each of WGSL's built-ins.
pub(super) const NATIVE: [(&str, &str); 3] =
    [("subgroup_invocation_id", "lane"), ("subgroup_id", "wave"), ("subgroup_size", "width")];
pub(super) const EMULATED: [(&str, &str); 1] = [("local_invocation_id", "thread_index")];

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constant")
}

/// The function's own parameters and result, and the statements that move them through `io`.
struct Interface {
    parameters: Vec<String>,
    result: String,
    before: String,
    after: String,
    /// A call with nothing but zeros, after declarations of what it points at.
    zeros: (String, Vec<String>),
}

impl Interface {
    fn of(Call { collective, number, items, .. }: Call) -> Self {
        let spelled = |kind| match kind {
            Kind::Number => number.name(),
            Kind::Vote => "bool",
            Kind::Count => "u32",
        };
        let pack = |kind, text: &str| match kind {
            Kind::Vote => format!("u32({text})"),
            _ => format!("bitcast<u32>({text})"),
        };
        let unpack = |kind, at: usize| match kind {
            Kind::Vote => format!("io[{at}] != 0u"),
            _ => format!("bitcast<{}>(io[{at}])", spelled(kind)),
        };
        let (arguments, result) = collective.signature();
        let mut interface = Self {
            parameters: Vec::new(),
            result: result.map_or(String::new(), |kind| format!(" -> {}", spelled(kind))),
            before: String::new(),
            after: result.map_or(String::new(), |kind| {
                format!("return {};\n", unpack(kind, FIRST_ARGUMENT))
            }),
            zeros: Default::default(),
        };
        for (position, &(name, kind)) in arguments.iter().enumerate() {
            if !collective.sorts() {
                interface.parameters.push(format!("{name}: {}", spelled(kind)));
                interface.before +=
                    &format!("io[{}] = {};\n", FIRST_ARGUMENT + position, pack(kind, name));
                interface.zeros.1.push(format!("{}()", spelled(kind)));
                continue;
            }
            let whole = if items == 1 {
                spelled(kind).into()
            } else {
                format!("array<{}, {items}>", spelled(kind))
            };
            interface.parameters.push(format!("{name}: ptr<function, {whole}>"));
            interface.zeros.0 += &format!("var {name}: {whole};\n");
            interface.zeros.1.push(format!("&{name}"));
            for item in 0..items as usize {
                let place =
                    if items == 1 { format!("*{name}") } else { format!("(*{name})[{item}]") };
                let at = FIRST_ARGUMENT + position * items as usize + item;
                interface.before += &format!("io[{at}] = {};\n", pack(kind, &place));
                interface.after += &format!("{place} = {};\n", unpack(kind, at));
            }
        }
        interface
    }
}

/// The function with its globals, and a block that calls it. `None` if the kernel does not look as
/// CubeCL's do.
pub(super) fn from_kernel(
    wgsl: &str,
    name: &str,
    call: Call,
    built_ins: &[(&str, &str)],
) -> Option<(String, String)> {
    let parts = regex(r"(?s)^(.*)@compute[^\n]*\nfn \w+\(([^\n]*)\) \{\n(.*)return;\s*\}\s*$")
        .captures(wgsl)?;
    let (head, inputs, body) = (&parts[1], &parts[2], &parts[3]);
    let buffer = &regex(r"@binding\(0\) var<storage, read_write> (\w+)").captures(head)?[1];
    let Interface { mut parameters, result, mut before, mut after, zeros: (locals, mut zeros) } =
        Interface::of(call);

    let mut globals = String::new();
    for shared in regex(r"var<workgroup> (\w+):.*\n").captures_iter(head) {
        if body.contains(&format!("&{};", &shared[1])) {
            globals += &shared[0];
        }
    }
    if call.team == Team::Group {
        globals += &format!("var<private> {name}_half: u32;\n");
        before += &format!("io[0] = {name}_half;\n");
        after = format!("{name}_half = io[0];\n{after}");
    }
    for input in regex(r"@builtin\((\w+)\) (\w+): ([\w<>]+)").captures_iter(inputs) {
        let (_, given) = built_ins.iter().find(|(built_in, _)| *built_in == &input[1])?;
        before += &format!("let {} = {}({given});\n", &input[2], &input[3]);
    }
    parameters.extend(built_ins.iter().map(|(_, given)| format!("{given}: u32")));
    zeros.extend(built_ins.iter().map(|_| "0u".to_owned()));

    let (parameters, words) = (parameters.join(", "), FIRST_ARGUMENT + 2 * call.items as usize);
    let body = body.replace(&format!("&{buffer};"), "&io;");
    let text = format!(
        "{globals}fn {name}({parameters}){result} {{\nvar io: array<u32, {words}>;\n{before}{body}{after}}}\n"
    );
    let text = regex(r"\bshared_v(\d+)\b")
        .replace_all(&text, |found: &Captures| format!("{name}_v{}_shared", &found[1]));
    let discard = if result.is_empty() { "" } else { "_ = " };
    Some((text.into(), format!("{{\n{locals}{discard}{name}({});\n}}\n", zeros.join(", "))))
}
