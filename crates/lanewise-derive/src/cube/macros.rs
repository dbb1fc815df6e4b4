//! The macros that a kernel may not use, or only inside `unsafe`.

use syn::visit::{self, Visit};
use syn::{Block, Error, ExprUnsafe, Item, Macro};

/// Whether the body uses a macro that gets round every check, which it may only inside `unsafe`.
pub fn check_unsafe(body: &Block) -> syn::Result<bool> {
    let mut search = Search { is_unsafe: false, outcome: Ok(false) };
    search.visit_block(body);
    search.outcome
}

/// Refuses the macros of `std` that need the host. CubeCL would only miss a twin of each.
pub fn refuse_host_only(body: &Block) -> syn::Result<()> {
    struct Search(syn::Result<()>);

    impl Visit<'_> for Search {
        fn visit_macro(&mut self, call: &Macro) {
            let is_any = |names: &[&str]| names.iter().any(|name| call.path.is_ident(name));
            let refusal = if is_any(&["print", "println", "eprint", "eprintln", "dbg", "format"]) {
                "a kernel has no text: write the value to a buffer, or call the function on the host"
            } else if is_any(&["vec"]) {
                "a kernel cannot allocate: use an array"
            } else {
                return;
            };
            self.0 = Err(Error::new_spanned(&call.path, refusal));
        }

        fn visit_item(&mut self, _: &Item) {}
    }

    let mut search = Search(Ok(()));
    search.visit_block(body);
    search.0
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
