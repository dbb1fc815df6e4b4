//! Which expressions CubeCL leaves to rustc, as constants of the host.

use super::{assigned, is_comptime};
use syn::visit::Visit;
use syn::{Block, Expr, ExprMatch, FnArg, Ident, Pat, PatIdent, Signature};

/// The variables in scope, innermost last, and whether each is a constant.
#[derive(Default)]
pub struct Variables(pub Vec<(Ident, bool)>);

impl Variables {
    pub fn of(signature: &Signature) -> Self {
        let mut variables = Self::default();
        for parameter in &signature.inputs {
            match parameter {
                FnArg::Receiver(own) => variables.0.push((own.self_token.into(), false)),
                FnArg::Typed(own) => variables.bind(&own.pat, is_comptime(&own.attrs)),
            }
        }
        variables
    }

    /// Takes every name that the body declares for a variable of the device.
    pub fn with_locals(mut self, body: &Block) -> Self {
        struct Locals<'a>(&'a mut Variables);

        impl Visit<'_> for Locals<'_> {
            fn visit_pat(&mut self, pattern: &Pat) {
                self.0.bind(pattern, false);
            }
        }

        Locals(&mut self).visit_block(body);
        self
    }

    /// Adds the names of a pattern that is matched against a constant, or not.
    pub fn bind(&mut self, pattern: &Pat, is_constant: bool) {
        let is_variable = |own: &&PatIdent| !own.ident.to_string().starts_with(char::is_uppercase);
        let named = |own: &PatIdent| (own.ident.clone(), is_constant && own.mutability.is_none());
        self.0.extend(bindings(pattern).into_iter().filter(is_variable).map(named));
    }

    pub fn is_constant(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(own) => own.path.get_ident().is_none_or(|name| self.names_constant(name)),
            Expr::Macro(own) => {
                ["comptime", "intrinsic"].iter().any(|name| own.mac.path.is_ident(name))
            }
            Expr::Binary(own) => {
                assigned(expression).is_none() && self.all([&*own.left, &own.right])
            }
            Expr::Index(own) => self.all([&*own.expr, &own.index]),
            Expr::Unary(own) => self.is_constant(&own.expr),
            Expr::Cast(own) => self.is_constant(&own.expr),
            Expr::Paren(own) => self.is_constant(&own.expr),
            Expr::Group(own) => self.is_constant(&own.expr),
            Expr::Let(own) => self.is_constant(&own.expr),
            Expr::Field(own) => self.is_constant(&own.base),
            Expr::Reference(own) => own.mutability.is_none() && self.is_constant(&own.expr),
            Expr::Array(own) => self.all(&own.elems),
            Expr::Tuple(own) => self.all(&own.elems),
            Expr::MethodCall(own) if own.method == "comptime" => true,
            Expr::MethodCall(own) => {
                own.method != "runtime" && self.is_constant(&own.receiver) && self.all(&own.args)
            }
            Expr::Match(own) => {
                !self.is_switch(own) && self.all(own.arms.iter().map(|arm| &*arm.body))
            }
            _ => false,
        }
    }

    /// Whether only the device knows which arm it takes.
    pub fn is_switch(&self, choice: &ExprMatch) -> bool {
        !self.is_constant(&choice.expr) && !is_comptime(&choice.attrs)
    }

    fn all<'a>(&self, parts: impl IntoIterator<Item = &'a Expr>) -> bool {
        parts.into_iter().all(|part| self.is_constant(part))
    }

    fn names_constant(&self, name: &Ident) -> bool {
        let built_in = ["ABSOLUTE_POS", "UNIT_POS", "CUBE_", "PLANE_"];
        match self.0.iter().rfind(|variable| variable.0 == *name) {
            Some(&(_, is_constant)) => is_constant,
            None => !built_in.iter().any(|start| name.to_string().starts_with(start)),
        }
    }
}

/// The names that a pattern declares.
pub fn bindings(pattern: &Pat) -> Vec<&PatIdent> {
    struct Names<'a>(Vec<&'a PatIdent>);

    impl<'a> Visit<'a> for Names<'a> {
        fn visit_pat_ident(&mut self, binding: &'a PatIdent) {
            self.0.push(binding);
        }
    }

    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}
