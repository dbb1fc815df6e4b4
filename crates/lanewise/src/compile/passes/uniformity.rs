//! Refuses a collective or a barrier under a condition that derives from the thread's index.
//!
//! The check runs through the kernel once, and through each loop until nothing changes, with the
//! set of values and variables that may differ between threads for that reason. What is loaded from
//! a buffer or from shared memory is not in the set: a condition on that is the user's promise.

use super::ir::*;
use crate::compile::marks::{Mark, Place};
use crate::cubecl;
use cubecl::ir::attributes::IndexAttr;
use cubecl::ir::dialect::asm::InlineAsmOp;
use cubecl::ir::dialect::branch::{ConditionOp, RangeLoopOp, WhileOp};
use cubecl::ir::dialect::general::ReadBuiltinOp;
use cubecl::ir::dialect::math::IAddOp;
use cubecl::ir::dialect::memory::{DeclareVariableOp, IndexOp, LoadOp, StoreOp};
use cubecl::ir::dialect::vector::{CompositeConstructOp, CompositeExtractOp};
use cubecl::ir::pliron::builtin::ops::ConstantOp;
use cubecl::ir::{AddressSpace, Builtin};
use std::collections::{HashMap, HashSet};

/// A variable, or an item of a local array. `None` is an item that is not known.
type Cell = (Value, Option<usize>);

/// The branch or loop that only some threads take.
type Divergence = Option<Ptr<Operation>>;

struct Check<'a> {
    code: &'a Code<'a>,
    values: HashSet<Value>,
    cells: HashSet<Cell>,
    places: HashMap<Ptr<Operation>, Place>,
    /// The first collective that is at fault, and the branch that it is under.
    fault: Option<(Ptr<Operation>, Ptr<Operation>)>,
}

pub(super) fn check(code: &Code) -> Result<(), String> {
    let sites = code.sites();
    if !sites.iter().any(|site| is_collective(code.context(), site.op)) {
        return Ok(());
    }
    let places = sites.iter().map(|site| (site.op, site.place)).collect();
    let mut check =
        Check { code, values: HashSet::new(), cells: HashSet::new(), places, fault: None };
    check.visit(code.root(), None);
    let Some((collective, branch)) = check.fault else { return Ok(()) };
    let condition = match check.places.get(&branch) {
        Some(Some(place)) => format!("the condition at {place}"),
        _ => "a condition".into(),
    };
    let site = sites.iter().find(|site| site.op == collective).expect("it has a place");
    Err(site.refusal(&format!(
        "every thread of the group must call a collective or a barrier, but {condition} derives from \
         the thread's index: make the call outside it, and before any `return`, `break` or `continue` \
         in it, and give it the condition as a value, such as `keeps as u32`"
    )))
}

fn is_collective(context: &Context, op: Ptr<Operation>) -> bool {
    let instruction = Operation::get_op::<InlineAsmOp>(op, context);
    ["plane", "sync"].contains(&&*Operation::get_opid(op, context).dialect.to_string())
        || instruction
            .is_some_and(|instruction| instruction.asm(context).as_str().contains(".sync."))
}

impl Check<'_> {
    fn visit(&mut self, op: Ptr<Operation>, divergence: Divergence) {
        let context = self.code.context();
        let (inputs, regions) = (operands(context, op), regions(context, op));
        let mut differs = inputs.iter().any(|input| self.values.contains(input));
        if let Some(Mark::Follow { values, sources }) = self.code.marks.table.get(&op) {
            let differs = sources.iter().any(|source| self.values.contains(source));
            return values.iter().for_each(|&value| self.set(value, differs));
        } else if !regions.is_empty() {
            return self.visit_regions(op, &regions, divergence, differs);
        } else if is_collective(context, op) {
            if let Some(branch) = divergence.filter(|_| self.places.contains_key(&op)) {
                self.fault.get_or_insert((op, branch));
            }
            let name = Operation::get_opid(op, context).name.to_string();
            differs =
                name == "elect" || name.starts_with("inclusive") || name.starts_with("exclusive");
        } else if let Some(read) = Operation::get_op::<ReadBuiltinOp>(op, context) {
            use Builtin::*;
            differs = matches!(
                read.builtin(context).0,
                UnitPos | UnitPosX | UnitPosPlane | PlanePos | AbsolutePos | AbsolutePosX
            );
        } else if Operation::is_op::<DeclareVariableOp>(op, context) {
            let variable = op.deref(context).get_result(0);
            self.cells.retain(|cell| cell.0 != variable);
        } else if Operation::is_op::<StoreOp>(op, context) {
            self.store(inputs[0], differs || divergence.is_some());
        } else if Operation::is_op::<LoadOp>(op, context) {
            differs = self.load(inputs[0]);
        } else if inputs.iter().any(|input| input.is_ptr(context)) {
            // This is an atomic, or an address. Neither carries the index on.
            differs = false;
        }
        op.deref(context).results().for_each(|result| self.set(result, differs));
    }

    fn visit_regions(
        &mut self,
        op: Ptr<Operation>,
        regions: &[Vec<Ptr<Operation>>],
        outer: Divergence,
        mut differs: bool,
    ) {
        let context = self.code.context();
        let range = Operation::get_op::<RangeLoopOp>(op, context);
        let before = self.cells.clone();
        if range.is_none() && !Operation::is_op::<WhileOp>(op, context) {
            let mut after = HashSet::new();
            for region in regions {
                self.cells = before.clone();
                region.iter().for_each(|&inner| self.visit(inner, outer.or(differs.then_some(op))));
                after.extend(self.cells.drain());
            }
            self.cells = after;
            return;
        }
        range.into_iter().for_each(|range| self.set(range.iter_var(context), differs));
        let mut entering = before;
        loop {
            let known = (entering.len(), differs);
            for &inner in regions.iter().flatten() {
                self.visit(inner, outer.or(differs.then_some(op)));
                if Operation::is_op::<ConditionOp>(inner, context) {
                    differs |= self.values.contains(&operands(context, inner)[0]);
                    entering.extend(&self.cells);
                }
            }
            entering.extend(&self.cells);
            self.cells = entering.clone();
            if (entering.len(), differs) == known {
                return;
            }
        }
    }

    fn set(&mut self, value: Value, differs: bool) {
        if differs {
            self.values.insert(value)
        } else {
            self.values.remove(&value)
        };
    }

    fn store(&mut self, pointer: Value, differs: bool) {
        let Some(cell) = self.cell(pointer) else { return };
        let index = self.index(pointer);
        if differs || index.is_some_and(|index| self.values.contains(&index)) {
            self.cells.insert(cell);
        } else if index.is_none() || cell.1.is_some() {
            self.cells.remove(&cell);
        }
    }

    /// Whether what it reads may differ. An item that is not known may be any of them.
    fn load(&self, pointer: Value) -> bool {
        let Some((variable, item)) = self.cell(pointer) else { return false };
        let may_be_it = |cell: &Cell| {
            cell.0 == variable && (cell.1 == item || cell.1.is_none() || item.is_none())
        };
        match self.index(pointer) {
            Some(index) => self.values.contains(&index) || self.cells.iter().any(may_be_it),
            None => self.cells.contains(&(variable, None)),
        }
    }

    fn index(&self, pointer: Value) -> Option<Value> {
        made_by::<IndexOp>(self.code.context(), pointer).map(|item| item.index(self.code.context()))
    }

    /// `None` for memory that other threads can reach.
    fn cell(&self, pointer: Value) -> Option<Cell> {
        let context = self.code.context();
        pointee(context, pointer).filter(|&(space, _)| space == AddressSpace::Local)?;
        let Some(item) = made_by::<IndexOp>(context, pointer) else { return Some((pointer, None)) };
        Some((self.origin(item.base(context)), self.constant(item.index(context))))
    }

    /// The value that went into a slice, for one that is taken out of it.
    fn origin(&self, value: Value) -> Value {
        let context = self.code.context();
        let within = made_by::<CompositeExtractOp>(context, value).and_then(|part| {
            let whole = made_by::<CompositeConstructOp>(context, part.composite(context))?;
            Some(operands(context, whole.get_operation())[part.index(context).0])
        });
        within.map_or(value, |value| self.origin(value))
    }

    fn constant(&self, index: Value) -> Option<usize> {
        let (context, index) = (self.code.context(), self.origin(index));
        if let Some(sum) = made_by::<IAddOp>(context, index) {
            return self.constant(sum.lhs(context))?.checked_add(self.constant(sum.rhs(context))?);
        }
        let constant = made_by::<ConstantOp>(context, index)?;
        constant
            .get_attr_builtin_constant_value(context)?
            .downcast_ref::<IndexAttr>()
            .map(|index| index.0)
    }
}
