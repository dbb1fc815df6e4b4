//! Expressions. None is constant as a whole, since CubeCL leaves those to rustc.

use crate::Writer;
use crate::types::Type;

impl Writer {
    pub fn expression(&mut self, kind: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(kind);
        }
        let depth = depth - 1;
        let general = match self.rng.u32(..13) {
            0 => Some(self.leaf(kind)),
            1 => self.choice(kind, depth),
            2 | 3 => self.call(kind, depth),
            4 => Some(self.block(kind, depth)),
            5 => Some(self.jump_within(kind, depth)),
            _ => None,
        };
        general.unwrap_or_else(|| match kind {
            Type::Integer { is_signed, .. } => self.integer(kind, is_signed, depth),
            Type::Float { .. } => self.float(kind, depth),
            Type::Bool => self.condition(depth),
            Type::Vector | Type::Pair if self.rng.bool() => self.overloaded(kind, depth),
            _ => self.literal_of_fields(kind, depth),
        })
    }

    fn operand(&mut self, kind: Type, depth: u32) -> String {
        let is_literal = kind.fields().is_empty() && self.rng.u32(..3) == 0;
        if is_literal { self.literal(kind) } else { self.expression(kind, depth) }
    }

    fn leaf(&mut self, kind: Type) -> String {
        match (self.place(|place| place.kind == kind), kind) {
            (Some(place), _) if place.text.starts_with('*') => format!("({})", place.text),
            (Some(place), _) => place.text,
            (None, Type::Bool) => format!("({} < {})", self.leaf(Type::U32), self.leaf(Type::U32)),
            (None, Type::Integer { bits: 64, .. }) => {
                format!(
                    "(({} as {kind}) << 32{kind} | {} as {kind})",
                    self.leaf(Type::U32),
                    self.leaf(Type::U32)
                )
            }
            (None, _) if kind.fields().is_empty() => {
                format!("({} as {kind})", self.leaf(Type::U32))
            }
            (None, _) => self.literal_of_fields(kind, 0),
        }
    }

    fn literal_of_fields(&mut self, kind: Type, depth: u32) -> String {
        let is_named = !matches!(kind, Type::Tuple | Type::Array | Type::Words);
        let field = |&(name, field): &(&str, Type)| match is_named {
            true => format!("{}: {}", &name[1..], self.expression(field, depth)),
            false => self.expression(field, depth),
        };
        let fields = Vec::from_iter(kind.fields().iter().map(field));
        let all = fields.join(", ");
        match kind {
            Type::Tuple => format!("({all})"),
            Type::Array if self.rng.bool() => format!("[{}; 2]", fields[0]),
            Type::Array | Type::Words => format!("[{all}]"),
            _ if depth > 0 && self.rng.bool() => {
                format!("({kind} {{ {}, ..{} }})", fields[0], self.leaf(kind))
            }
            _ => format!("({kind} {{ {all} }})"),
        }
    }

    /// The operators of a vector and of a user's struct. None overflows, since `IVec2`'s would panic.
    fn overloaded(&mut self, kind: Type, depth: u32) -> String {
        let [left, right] = [(); 2].map(|()| self.expression(kind, depth));
        match kind {
            Type::Pair => format!("({} * {left} - {right})", self.operand(Type::U32, depth)),
            _ => format!("(-3 * ({left} / 65536) + {right}.min(IVec2::ONE) / 2 - IVec2::Y)"),
        }
    }

    /// A value that a jump may bring, or keep from being used.
    fn jump_within(&mut self, kind: Type, depth: u32) -> String {
        let (condition, value) = (self.expression(Type::Bool, depth), self.expression(kind, depth));
        match self.jump(0).filter(|_| self.rng.bool()) {
            Some(jump) => format!("(if {condition} {{ {value} }} else {{ {jump} }})"),
            None => {
                let (label, other) = (self.name("'b"), self.leaf(kind));
                let (start, end) = match self.rng.bool() {
                    true => ("", other),
                    false => ("loop ", format!("break {label} ({other});")),
                };
                format!(
                    "({label}: {start}{{ if {condition} {{ break {label} ({value}); }} {end} }})"
                )
            }
        }
    }

    fn choice(&mut self, kind: Type, depth: u32) -> Option<String> {
        let [first, second] = [(); 2].map(|()| self.expression(kind, depth));
        Some(match self.rng.u32(..3) {
            0 => {
                let (subject, third) = (self.expression(Type::U32, depth), self.leaf(kind));
                format!(
                    "(match {subject} % 4u32 {{ 0 => {first}, 1 | 3 => {second}, _ => {third} }})"
                )
            }
            1 if self.rng.bool() => {
                let (subject, third) = (self.expression(Type::U32, depth), self.leaf(kind));
                format!(
                    "(match {subject} % 9 {{ 0..=2 | 7 => {first}, n if n % 2 == 0 => {second}, _ => {third} }})"
                )
            }
            _ => format!(
                "(if {} {{ {first} }} else {{ {second} }})",
                self.expression(Type::Bool, depth)
            ),
        })
    }

    pub fn call(&mut self, kind: Type, depth: u32) -> Option<String> {
        let fitting =
            Vec::from_iter((0..self.functions.len()).filter(|&i| self.functions[i].result == kind));
        let function = &self.functions[self.rng.choice(fitting)?];
        let (name, parameters, borrowed) =
            (function.name.clone(), function.parameters.clone(), function.borrowed);
        let mut arguments =
            Vec::from_iter(parameters.into_iter().map(|kind| self.operand(kind, depth)));
        if let Some(kind) = borrowed {
            let place = self.place(|place| place.kind == kind && place.is_mutable)?;
            let borrow = format!("&mut {}", place.text);
            arguments.push(place.text.strip_prefix('*').map_or(borrow, String::from));
        }
        Some(format!("{name}({})", arguments.join(", ")))
    }

    /// It changes a variable in the middle of the expression around it.
    fn block(&mut self, kind: Type, depth: u32) -> String {
        format!("({{ {} {} }})", self.assignment(depth), self.leaf(kind))
    }

    fn binary(&mut self, kind: Type, operators: &[&str], depth: u32) -> String {
        let mut sides = [self.expression(kind, depth), self.operand(kind, depth)];
        // The other side gives a literal its type, unless this is a shift.
        if operators[0] != "<<"
            && sides[1].ends_with(&format!("{kind})"))
            && sides[1].len() < 12
            && !sides[1].contains(' ')
        {
            sides[1] = sides[1].replace(&kind.to_string(), "");
        }
        self.rng.shuffle(&mut sides);
        format!("({} {} {})", sides[0], self.pick(operators), sides[1])
    }

    fn cast(&mut self, kind: Type, depth: u32) -> String {
        let (from, between) = (self.number_type(), self.number_type());
        let number = self.expression(from, depth);
        if self.rng.bool() {
            format!("({number} as {kind})")
        } else {
            format!("({number} as {between} as {kind})")
        }
    }

    fn integer(&mut self, kind: Type, is_signed: bool, depth: u32) -> String {
        let number = self.expression(kind, depth);
        match self.rng.u32(..13) {
            0..3 => self.binary(kind, &["+", "-", "*", "&", "|", "^"], depth),
            3 => self.binary(kind, &["<<", ">>"], depth),
            4 => {
                let (operator, other) = (self.pick(&["/", "%"]), self.operand(kind, depth));
                let divisor = format!("({other} & 63{kind})");
                match is_signed && self.rng.bool() {
                    true => format!("({number} {operator} ((-2{kind}) - {divisor}))"),
                    false => format!("({number} {operator} ({divisor} + 1{kind}))"),
                }
            }
            5 | 6 => self.cast(kind, depth),
            7 => format!("({} as {kind})", self.expression(Type::Bool, depth)),
            8 => {
                let method = self.pick(&[
                    "min",
                    "max",
                    "saturating_add",
                    "saturating_sub",
                    "wrapping_add",
                    "wrapping_sub",
                    "wrapping_mul",
                ]);
                format!("{number}.{method}({})", self.operand(kind, depth))
            }
            9 => format!(
                "({number}.{}() as {kind})",
                self.pick(&["count_ones", "leading_zeros", "trailing_zeros"])
            ),
            10 if is_signed => self.pick(&[format!("(-{number})"), format!("{number}.abs()")]),
            10 => format!("{number}.div_ceil({} | 1{kind})", self.operand(kind, depth)),
            11 => {
                let method =
                    self.pick(&["rotate_left", "rotate_right", "wrapping_shl", "wrapping_shr"]);
                format!("{number}.{method}({})", self.operand(Type::U32, depth))
            }
            _ => self.pick(&[format!("(!{number})"), format!("{number}.reverse_bits()")]),
        }
    }

    fn float(&mut self, kind: Type, depth: u32) -> String {
        let number = self.expression(kind, depth);
        match self.rng.u32(..10) {
            0..3 => self.binary(kind, &["+", "-", "-", "%"], depth),
            3 => format!("{}.trunc()", self.binary(kind, &["*"], depth)),
            4 | 5 => self.cast(kind, depth),
            6 => format!("{number}.{}({})", self.pick(&["min", "max"]), self.operand(kind, depth)),
            7 => self.pick(&[
                format!("(-{number})"),
                format!("{number}.clamp(-2.5{kind}, 100.0{kind})"),
            ]),
            _ => format!(
                "{number}.{}()",
                self.pick(&["round", "round", "floor", "ceil", "trunc", "abs"])
            ),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let compared = self.number_type();
        match self.rng.u32(..6) {
            0 => self.binary(Type::Bool, &["&&", "||", "==", "!="], depth),
            1 => format!("(!{})", self.expression(Type::Bool, depth)),
            _ => self.binary(compared, &["<", "<=", ">", ">=", "==", "!="], depth),
        }
    }
}
