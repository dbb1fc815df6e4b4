//! What Lanewise declares for a node of WGSL: its records' types, and the functions that move their words.

use crate::graph::work::RecordType;
use crate::op::Schema;

/// The declarations, and the calls that the node's kernel makes. `bounds` has the most that each sender sends.
pub fn of(
    received: RecordType,
    sent: &[RecordType],
    bounds: &[u32],
) -> Result<(String, Vec<String>), String> {
    let mut types = Types::default();
    let is_narrow = |record: &&RecordType| record.words > 0 && !record.arithmetic.int64;
    if let Some(record) = [&received].into_iter().chain(sent).find(|record| !is_narrow(record)) {
        return Err(format!(
            "is WGSL, whose records have 32-bit numbers and at least one, unlike {}",
            record.name
        ));
    }

    // The first two words are those of `Work`.
    let (words, mut next) = (2 + received.words, 2..);
    let record = types.from_words(&(received.schema)(), &mut || {
        format!("lanewise_received[{}]", next.next().unwrap_or(0))
    });
    let mut calls =
        Vec::from_iter((0..words).map(|word| format!("lanewise_receive({word}u, OPERAND)")));
    calls.push("lanewise_run()".into());

    let (mut senders, mut clearing) = (String::new(), String::new());
    for (output, (record, &most)) in sent.iter().zip(bounds).enumerate() {
        let (schema, words, room) = ((record.schema)(), 1 + record.words, most.max(1));
        let (kind, parts) = (types.name(&schema), to_words(&schema, "record").join(", "));
        let (list, count) = (format!("lanewise_sent_{output}"), format!("lanewise_count_{output}"));
        senders += &format!(
            "var<private> {list}: array<array<u32, {words}>, {room}>;
var<private> {count}: u32;
fn send_{output}(index: u32, record: {kind}) {{
    if {count} < {most}u {{ {list}[{count}] = array(index, {parts}); }}
    {count} += 1u;
}}
"
        );
        clearing += &format!("{count} = 0u; ");
        calls.push(count);
        calls.extend((0..words).map(|word| format!("{list}[OPERAND][{word}]")));
    }

    let declared = format!(
        "struct Work {{ index: u32, level: u32 }}
{}{senders}var<private> lanewise_received: array<u32, {words}>;
fn lanewise_receive(at: u32, word: u32) -> u32 {{ lanewise_received[at] = word; return 0u; }}
fn lanewise_run() -> u32 {{
    {clearing}main(Work(lanewise_received[0], lanewise_received[1]), {record});
    return 0u;
}}
",
        types.0.concat()
    );
    Ok((declared, calls))
}

/// The structs that have been declared.
#[derive(Default)]
struct Types(Vec<String>);

impl Types {
    fn name(&mut self, schema: &Schema) -> String {
        match schema {
            Schema::Number(name) => name.to_string(),
            Schema::Array(element, len) => format!("array<{}, {len}>", self.name(element)),
            Schema::Struct(name, fields) => built_in(schema).unwrap_or_else(|| {
                let fields =
                    fields.iter().map(|(field, kind)| format!("{field}: {}", self.name(kind)));
                let declaration =
                    format!("struct {name} {{ {} }}\n", Vec::from_iter(fields).join(", "));
                if !self.0.contains(&declaration) {
                    self.0.push(declaration);
                }
                name.to_string()
            }),
        }
    }

    /// An expression that builds the value from the next words.
    #[allow(clippy::wrong_self_convention)]
    fn from_words(&mut self, schema: &Schema, next: &mut dyn FnMut() -> String) -> String {
        let parts = match schema {
            Schema::Number(name) => return format!("bitcast<{name}>({})", next()),
            Schema::Array(element, len) => vec![&**element; *len],
            Schema::Struct(_, fields) => fields.iter().map(|field| &field.1).collect(),
        };
        let parts = Vec::from_iter(parts.into_iter().map(|part| self.from_words(part, next)));
        format!("{}({})", self.name(schema), parts.join(", "))
    }
}

/// WGSL's name for a vector or a matrix.
fn built_in(schema: &Schema) -> Option<String> {
    let Schema::Struct(name, fields) = schema else { return None };
    let (len, (_, first)) = (fields.len(), fields.first()?);
    let has = |names: [&str; 4]| {
        (2..=4).contains(&len)
            && fields.iter().zip(names).all(|(field, name)| field.0 == name && field.1 == *first)
    };
    match first {
        Schema::Number(number)
            if name.ends_with(&format!("Vec{len}")) && has(["x", "y", "z", "w"]) =>
        {
            Some(format!("vec{len}<{number}>"))
        }
        _ if built_in(first)? == format!("vec{len}<f32>")
            && has(["x_axis", "y_axis", "z_axis", "w_axis"]) =>
        {
            Some(format!("mat{len}x{len}<f32>"))
        }
        _ => None,
    }
}

/// An expression for each word of a value.
fn to_words(schema: &Schema, value: &str) -> Vec<String> {
    let element = |(position, kind)| to_words(kind, &format!("{value}[{position}]"));
    match schema {
        Schema::Number(_) => vec![format!("bitcast<u32>({value})")],
        Schema::Array(kind, len) => {
            std::iter::repeat_n(&**kind, *len).enumerate().flat_map(element).collect()
        }
        Schema::Struct(_, fields) if built_in(schema).is_some() => {
            fields.iter().map(|field| &field.1).enumerate().flat_map(element).collect()
        }
        Schema::Struct(_, fields) => fields
            .iter()
            .flat_map(|(field, kind)| to_words(kind, &format!("{value}.{field}")))
            .collect(),
    }
}
