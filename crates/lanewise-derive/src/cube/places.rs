//! Notes where each statement stands, so that a refusal can name its file and line.

use super::skip_host_code;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, LitStr, Stmt, parse_quote};

pub fn mark(body: &mut Block) {
    Marker.visit_block_mut(body);
}

struct Marker;

impl VisitMut for Marker {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let marks = Vec::from_iter(block.stmts.iter().map(|statement| -> Stmt {
            let span = statement.span().unwrap();
            let place = format!("{}:{}", span.file(), span.line());
            // The literal also tells `host::restore` where the statement is.
            let place = LitStr::new(&place, Span::call_site().located_at(span.into()));
            parse_quote!(::lanewise::__at!(#place);)
        }));
        visit_mut::visit_block_mut(self, block);
        let statements = std::mem::take(&mut block.stmts);
        block.stmts = marks.into_iter().zip(statements).flat_map(<[Stmt; 2]>::from).collect();
    }

    skip_host_code!();
}
