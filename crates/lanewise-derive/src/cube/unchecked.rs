//! Keeps the macros that get round every check inside `unsafe`.

use syn::visit::{self, Visit};
use syn::{Block, Error, ExprUnsafe, Item, Macro};

/// Whether the body uses such a macro.
pub fn check(body: &Block) -> syn::Result<bool> {
    let mut search = Search { is_unsafe: false, outcome: Ok(false) };
    search.visit_block(body);
    search.outcome
}

struct Search {
    is_unsafe: bool,
    outcome: syn::Result<bool>,
}

impl Visit<'_> for Search {
    fn visit_expr_unsafe(&mut self, block: &ExprUnsafe) {
        let outer = std::mem::replace(&mut self.is_unsafe, true);
        visit::visit_expr_unsafe(self, block);
        self.is_unsafe = outer;
    }

    fn visit_macro(&mut self, call: &Macro) {
        if self.outcome.is_ok()
            && (call.path.is_ident("gpu_asm") || call.path.is_ident("intrinsic"))
        {
            let refusal =
                "this macro can reach any memory of the device: put it in an `unsafe` block";
            self.outcome =
                self.is_unsafe.then_some(true).ok_or(Error::new_spanned(&call.path, refusal));
        }
    }

    fn visit_item(&mut self, _: &Item) {}
}
