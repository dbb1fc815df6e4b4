//! Joins a user's WGSL to a kernel.
//!
//! CubeCL cannot call foreign code. So the kernel marks each call by an instruction that it has no
//! other use for, and the text of each mark is then replaced by an expression of the user's module.

use crate::cube::*;
use std::any::Any;

/// WGSL that a kernel calls. Only wgpu can run such a kernel.
#[derive(Debug)]
#[cfg_attr(not(wgpu), allow(dead_code))]
pub(crate) struct Linked {
    pub source: String,
    /// A `u32` expression for each [`call`] of the kernel, in order. `OPERAND` stands for its operand.
    pub calls: Vec<String>,
    /// wgpu's layouts of the bind groups from 1 on.
    pub layouts: Vec<Box<dyn Any + Send + Sync>>,
    /// Of all the above.
    pub hash: u128,
}

/// Evaluates the next of [`Linked::calls`]. The cell is never touched.
#[cube]
#[cfg_attr(not(wgpu), allow(dead_code))]
pub(crate) fn call(any_cell: &Atomic<u32>, operand: u32) -> u32 {
    any_cell.fetch_xor(operand)
}

#[cfg(wgpu)]
impl Linked {
    /// The user's text comes first, so that errors give its own lines and its directives are in place.
    pub fn joined_to(&self, kernel: &str) -> Result<String, String> {
        let (mut calls, mut joined) = (self.calls.iter(), self.source.clone());
        for line in kernel.split_inclusive('\n') {
            let Some((declaration, operands)) = line.split_once("atomicXor(") else {
                joined += line;
                continue;
            };
            let operand =
                operands.trim_end().strip_suffix(");").and_then(|both| both.split_once(", "));
            let (Some(call), Some((_, operand))) = (calls.next(), operand) else {
                return Err(format!("CubeCL wrote a call that was not expected: `{line}`"));
            };
            joined += &format!("{declaration}{};\n", call.replace("OPERAND", operand));
        }
        calls.next().map_or(Ok(joined), |call| Err(format!("CubeCL left out the call of `{call}`")))
    }
}
