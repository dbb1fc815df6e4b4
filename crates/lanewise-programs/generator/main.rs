//! Writes the programs.
//!
//! Their results must not depend on what Rust leaves open or a device may do otherwise. So no divisor
//! is zero, no product can be fused with a sum, and nothing shows the sign of a zero.

mod expressions;
mod statements;
mod types;

use std::fmt::Write;
use types::Type;

/// A variable, or a field of one.
#[derive(Clone)]
struct Place {
    text: String,
    kind: Type,
    is_mutable: bool,
}

struct Function {
    name: String,
    parameters: Vec<Type>,
    /// The type of its last parameter, if that is a `&mut`.
    borrowed: Option<Type>,
    result: Type,
}

/// The state of writing one program.
struct Writer {
    rng: fastrand::Rng,
    is_wide: bool,
    places: Vec<Place>,
    functions: Vec<Function>,
    /// The labels of the loops around the statement at hand.
    loops: Vec<String>,
    /// The type that a `return` gives, in a function that may have one.
    result: Option<Type>,
    names: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name).map_or(default, |text| text.parse().expect("it is a number"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=generator");
    let (seed, count) = (setting("LANEWISE_SEED", 1), setting("LANEWISE_PROGRAMS", 24));
    let (mut modules, mut list) = (String::new(), String::new());
    for number in 0..count {
        let is_wide = number % 2 == 1;
        let source = Writer::new(seed << 32 | number, is_wide).program();
        let on_host = source.replace("#[cube]", "").replace("#[unroll]", "");
        write!(
            modules,
            "#[allow(warnings, arithmetic_overflow, clippy::all)]
            mod program_{number} {{
                pub mod on_host {{ use crate::{{IVec2, Nest, Pair, Values}}; {on_host} }}
                use crate::*;
                {source}
                #[cube]
                pub fn kernel(group: &mut Group, tile: Tile, input: Read<Values>, output: Write<Values>) {{
                    let index = tile.first + group.index();
                    output.set(index, run(input.get(index)));
                }}
            }}
            "
        )?;
        write!(
            list,
            "Program {{
                source: {source:?},
                is_wide: {is_wide},
                on_host: program_{number}::on_host::run,
                launch: |len| Launch::new(len, program_{number}::kernel::expand),
            }},"
        )?;
    }
    let path = std::path::Path::new(&std::env::var("OUT_DIR")?).join("programs.rs");
    Ok(std::fs::write(path, format!("{modules} pub static PROGRAMS: &[Program] = &[{list}];"))?)
}

impl Writer {
    fn new(seed: u64, is_wide: bool) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self {
            rng,
            is_wide,
            places: Vec::new(),
            functions: Vec::new(),
            loops: Vec::new(),
            result: None,
            names: 0,
        }
    }

    fn program(&mut self) -> String {
        let helpers = String::from_iter((0..3).map(|_| self.function()));
        self.places.clear();
        let inputs = [
            ("a", Type::U32),
            ("b", Type::U32),
            ("c", Type::I32),
            ("x", Type::F32),
            ("y", Type::F32),
        ];
        let mut body = String::new();
        for (name, kind) in inputs {
            body += &format!("let mut {name} = input.{name};\n");
            self.declare(name, kind, true);
        }
        body += &self.statements(10, 2);
        body += &self.observe_all();
        format!(
            "{helpers}#[cube]\npub fn run(input: Values) -> Values {{\nlet mut seen = 0u32;\n{body}Values {{ a: seen, b, c, x, y }}\n}}\n"
        )
    }

    fn function(&mut self) -> String {
        self.places.clear();
        let (name, result) = (self.name("f"), self.any_type());
        let parameters = vec![Type::U32, self.any_type(), result];
        let borrowed =
            self.rng.bool().then(|| self.pick(&[Type::U32, Type::I32, Type::F32, Type::Pair]));
        let mut declarations = Vec::new();
        for &kind in &parameters {
            let (name, is_mutable) = (self.name("p"), self.rng.bool());
            declarations.push(format!("{}{name}: {kind}", if is_mutable { "mut " } else { "" }));
            self.declare(&name, kind, is_mutable);
        }
        match borrowed {
            Some(Type::Pair) => ["r.low", "r.high"]
                .into_iter()
                .for_each(|field| self.declare(field, Type::U32, true)),
            Some(kind) => self.declare("*r", kind, true),
            None => {}
        }
        declarations.extend(borrowed.map(|kind| format!("r: &mut {kind}")));
        self.result = Some(result);
        let body = self.statements(3, 1);
        self.declare("seen", Type::U32, false);
        let value = self.expression(result, 1);
        self.result = None;
        let text = format!(
            "#[cube]\nfn {name}({}) -> {result} {{\nlet mut seen = 0u32;\n{body}{value}\n}}\n",
            declarations.join(", ")
        );
        self.functions.push(Function { name, parameters, borrowed, result });
        text
    }

    fn name(&mut self, letter: &str) -> String {
        self.names += 1;
        format!("{letter}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Adds a place, and those within it.
    fn declare(&mut self, text: &str, kind: Type, is_mutable: bool) {
        self.places.push(Place { text: text.into(), kind, is_mutable });
        for &(field, kind) in kind.fields() {
            self.declare(&format!("{text}{field}"), kind, is_mutable);
        }
    }

    fn place(&mut self, is_wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let wanted = Vec::from_iter(self.places.iter().filter(|place| is_wanted(place)).cloned());
        self.rng.choice(wanted)
    }
}
