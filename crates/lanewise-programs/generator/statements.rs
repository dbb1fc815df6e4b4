//! Statements. They fold what they compute into the variable `seen`.

use crate::types::Type;
use crate::{Place, Writer};

const DEPTH: u32 = 2;

fn observe(Place { text, kind, .. }: &Place) -> String {
    let word = match kind {
        Type::Integer { bits: 64, .. } => format!("(({text}) ^ (({text}) >> 32{kind})) as u32"),
        Type::Integer { .. } | Type::Bool => format!("({text}) as u32"),
        Type::Float { .. } => {
            format!("(({text}) * 64.0{kind}) as i32 as u32 + ({text}).is_nan() as u32")
        }
        _ => return String::new(),
    };
    format!("seen = seen * 31u32 + ({word});\n")
}

impl Writer {
    pub fn statements(&mut self, count: u32, nesting: u32) -> String {
        String::from_iter((0..count).map(|_| self.statement(nesting) + "\n"))
    }

    pub fn observe_all(&self) -> String {
        self.places.iter().map(observe).collect()
    }

    fn statement(&mut self, nesting: u32) -> String {
        match self.rng.u32(..if nesting == 0 { 9 } else { 13 }) {
            0..3 => self.declaration(),
            3..6 => self.assignment(DEPTH),
            6 => self.swap(),
            7 if !self.loops.is_empty() || self.result.is_some() => self.exit(),
            7 | 8 => {
                let Some(kind) = self.rng.choice(&self.functions).map(|function| function.result)
                else {
                    return self.declaration();
                };
                self.call(kind, 1).map_or_else(String::new, |call| self.bind(kind, &call))
            }
            9 => {
                let condition = self.expression(Type::Bool, DEPTH);
                format!("if {condition} {} else {}", self.body("", nesting), self.body("", nesting))
            }
            _ => self.repetition(nesting),
        }
    }

    fn declaration(&mut self) -> String {
        let kind = self.any_type();
        let value = match kind {
            Type::Integer { .. } | Type::Float { .. } if self.rng.u32(..6) == 0 => {
                let name = self.name("v");
                self.declare(&name, kind, true);
                return format!("let mut {name} = {}{kind};", self.pick(&[0, 1, 3, 100]));
            }
            _ => self.expression(kind, DEPTH),
        };
        self.bind(kind, &value)
    }

    fn bind(&mut self, kind: Type, value: &str) -> String {
        let parts = if kind == Type::Tuple && self.rng.bool() {
            Vec::from_iter(kind.fields().iter().map(|field| field.1))
        } else {
            vec![kind]
        };
        let binding = |&part: &Type| {
            let (name, is_mutable) = (self.name("v"), self.rng.bool());
            self.declare(&name, part, is_mutable);
            if is_mutable { format!("mut {name}") } else { name }
        };
        let pattern = Vec::from_iter(parts.iter().map(binding)).join(", ");
        if parts.len() > 1 {
            format!("let ({pattern}) = {value};")
        } else {
            format!("let {pattern} = {value};")
        }
    }

    pub fn assignment(&mut self, depth: u32) -> String {
        let Some(Place { text, kind, .. }) = self.place(|place| place.is_mutable) else {
            return String::new();
        };
        let operator = match kind {
            Type::Integer { .. } => self.pick(&["=", "=", "+=", "-=", "*=", "^=", "|="]),
            Type::Float { .. } => self.pick(&["=", "+=", "-="]),
            _ => "=",
        };
        format!("{text} {operator} {};", self.expression(kind, depth))
    }

    fn swap(&mut self) -> String {
        let is_fit = |place: &Place| place.is_mutable && place.kind.fields().is_empty();
        let Some(one) = self.place(is_fit) else { return String::new() };
        let other =
            self.place(|place| is_fit(place) && place.kind == one.kind).unwrap_or(one.clone());
        let (one, other) = (one.text, other.text);
        if one.starts_with('*') || other.starts_with('*') || self.rng.bool() {
            format!("{{ let (s, t) = ({other}, {one}); {one} = s; {other} = t; }}")
        } else {
            format!("({one}, {other}) = ({other}, {one});")
        }
    }

    fn exit(&mut self) -> String {
        let jump = match self.jump(1) {
            Some(jump) if self.loops.is_empty() || self.rng.bool() => jump,
            _ => self.pick(&["break", "continue"]).into(),
        };
        format!("if {} {{ {jump}; }}", self.expression(Type::Bool, 1))
    }

    /// A `return`, or a `break` or a `continue` with a label.
    pub fn jump(&mut self, depth: u32) -> Option<String> {
        match (self.rng.choice(self.loops.clone()), self.result) {
            (Some(label), result) if result.is_none() || self.rng.bool() => {
                Some(format!("{} {label}", self.pick(&["break", "continue"])))
            }
            (_, result) => Some(format!("return {}", self.expression(result?, depth))),
        }
    }

    fn body(&mut self, opening: &str, nesting: u32) -> String {
        let outer = self.places.len();
        let mut text = self.statements(2, nesting - 1);
        if !self.loops.is_empty() && self.rng.bool() {
            text += &self.exit();
        }
        text.extend(self.places.drain(outer..).map(|place| observe(&place)));
        format!("{{\n{opening}\n{text}seen += 1u32;\n}}")
    }

    fn repetition(&mut self, nesting: u32) -> String {
        let (label, index, few) = (self.name("'l"), self.name("i"), self.expression(Type::U32, 1));
        let (few, mut opening, mut kind) = (format!("({few} % 4u32)"), String::new(), Type::U32);
        let head = match self.rng.u32(..8) {
            0 => format!("#[unroll] {label}: for {index}_ in 0u32..2u32"),
            1 => format!("{label}: for {index} in 0u32..1u32"),
            2 => format!("{label}: for {index} in (u32::MAX - {few})..=u32::MAX"),
            3 => {
                kind = Type::I32;
                format!(
                    "{label}: for {index} in ((i32::MAX - 2i32 * {few} as i32)..i32::MAX).step_by(4)"
                )
            }
            4 | 5 => {
                opening = format!("if {index} > 3u32 {{ break; }}");
                let condition = self.expression(Type::Bool, 1);
                format!(
                    "let mut {index} = {few}; {label}: while ({{ {index} += 1u32; {condition} }})"
                )
            }
            _ => format!("{label}: for {index} in 0u32..{few}"),
        };
        let outer = self.places.len();
        if !head.starts_with('#') {
            self.declare(&index, kind, false);
            opening += &observe(&self.places[outer]);
        }
        self.loops.push(label);
        let body = self.body(&opening, nesting);
        self.loops.pop();
        self.places.truncate(outer);
        format!("{head} {body}")
    }
}
