//! Unrolls the `for` loops of a built-in shader whose trip counts are constant.
//!
//! An array stays in registers only if every loop that indexes it is unrolled. A driver decides
//! that by the size of the code, and one loop that it leaves can make a kernel twenty times slower.

mod copy;
mod counted;
mod registers;
#[cfg(test)]
mod tests;

use super::editor::all_functions_mut;
use counted::CountedLoop;
use naga::{Arena, Block, Expression, Function, Module, Statement};

/// The choice of loops to unroll, among those with a constant trip count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    All,
    /// A loop is unrolled only if it would otherwise drive an array out of registers.
    IndexingRegisters,
}

/// Returns `module` with each chosen loop of up to `max_trip_count` iterations replaced by that
/// many copies of its body and its increment.
pub fn unrolled(module: &Module, max_trip_count: u32, loops: Loops) -> Module {
    let mut result = module.clone();
    for function in all_functions_mut(&mut result.functions, &mut result.entry_points) {
        let original = function.clone();
        let mut unroller = Unroller {
            module,
            original: &original,
            max_trip_count,
            loops,
            expressions: &mut function.expressions,
        };
        function.body = unroller.unroll_block(&original.body, false);
    }
    result
}

/// The state of unrolling one function.
struct Unroller<'a> {
    module: &'a Module,
    /// The function before any unrolling. Loops are recognised in this form.
    original: &'a Function,
    max_trip_count: u32,
    loops: Loops,
    /// The expressions of the new function, to which the copies are added.
    expressions: &'a mut Arena<Expression>,
}

impl Unroller<'_> {
    fn unroll_block(&mut self, block: &Block, is_in_loop: bool) -> Block {
        let mut result = Block::new();
        let mut previous = None;
        for (statement, &span) in block.span_iter() {
            result.push(self.unroll_statement(statement, previous, is_in_loop), span);
            previous = Some(statement);
        }
        result
    }

    /// Returns what takes the place of `statement`, which follows `previous` in its block.
    fn unroll_statement(
        &mut self,
        statement: &Statement,
        previous: Option<&Statement>,
        is_in_loop: bool,
    ) -> Statement {
        match statement {
            Statement::Block(inner) => Statement::Block(self.unroll_block(inner, is_in_loop)),
            Statement::If {
                condition,
                accept,
                reject,
            } => Statement::If {
                condition: *condition,
                accept: self.unroll_block(accept, is_in_loop),
                reject: self.unroll_block(reject, is_in_loop),
            },
            Statement::Loop {
                body,
                continuing,
                break_if,
            } => {
                let body = self.unroll_block(body, true);
                if let Some(trip_count) = self.iterations_to_unroll(statement, previous, is_in_loop)
                    && let Some(copies) =
                        copy::iterations(self.expressions, &body, continuing, trip_count)
                {
                    return Statement::Block(copies);
                }
                Statement::Loop {
                    body,
                    continuing: continuing.clone(),
                    break_if: *break_if,
                }
            }
            _ => statement.clone(),
        }
    }

    /// Returns the trip count of `statement`, if it is a loop that should be unrolled.
    fn iterations_to_unroll(
        &self,
        statement: &Statement,
        previous: Option<&Statement>,
        is_in_loop: bool,
    ) -> Option<u32> {
        let counted = CountedLoop::recognise(self.module, self.original, statement)?;
        if self.loops == Loops::IndexingRegisters
            && !registers::may_be_indexed_by(self.module, self.original, counted.counter)
        {
            return None;
        }
        let trip_count = counted.trip_count(previous, is_in_loop)?;
        if trip_count == 0 || trip_count > self.max_trip_count {
            return None;
        }
        Some(trip_count)
    }
}
