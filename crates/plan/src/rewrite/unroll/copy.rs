//! Copies the statements of a loop, once for each iteration.
//!
//! naga evaluates an expression at one place only, so each copy needs expressions of its own.

use naga::{Arena, Block, Expression, Handle, Range, Span, Statement};
use rustc_hash::FxHashMap;

/// Returns `trip_count` iterations of a counted loop, one after another and without its exit test.
/// If the loop holds something that cannot be copied, it returns `None` and adds no expression.
pub fn iterations(
    expressions: &mut Arena<Expression>,
    body: &Block,
    continuing: &Block,
    trip_count: u32,
) -> Option<Block> {
    let exit_test = body
        .iter()
        .position(|statement| matches!(statement, Statement::If { .. }))?;
    let mut iteration = body.clone();
    iteration.cull(..=exit_test);
    iteration.extend_block(continuing.clone());

    let mut extended = expressions.clone();
    let mut all = Block::from_vec(vec![Statement::Block(iteration.clone())]);
    for _ in 1..trip_count {
        let mut copier = Copier {
            expressions: &mut extended,
            copies: FxHashMap::default(),
        };
        all.push(
            Statement::Block(copier.copy_block(&iteration)?),
            Span::UNDEFINED,
        );
    }
    *expressions = extended;
    Some(all)
}

/// The state of copying one iteration. A method returns `None` at a form that it does not know.
struct Copier<'a> {
    expressions: &'a mut Arena<Expression>,
    /// The copy of each expression that the iteration has evaluated so far.
    copies: FxHashMap<Handle<Expression>, Handle<Expression>>,
}

impl Copier<'_> {
    /// Points each operand at its copy. One that was evaluated outside the loop has none, and
    /// stays.
    fn redirect<'v>(&self, operands: impl IntoIterator<Item = &'v mut Handle<Expression>>) {
        for operand in operands {
            if let Some(&copy) = self.copies.get(operand) {
                *operand = copy;
            }
        }
    }

    fn copy_expression(&mut self, original: Handle<Expression>) -> Option<Handle<Expression>> {
        let mut expression = self.expressions[original].clone();
        match &mut expression {
            Expression::CallResult(_) => {}
            Expression::AccessIndex { base: operand, .. }
            | Expression::Splat { value: operand, .. }
            | Expression::Swizzle {
                vector: operand, ..
            }
            | Expression::Load { pointer: operand }
            | Expression::Unary { expr: operand, .. }
            | Expression::As { expr: operand, .. }
            | Expression::Bitcast { expr: operand, .. } => self.redirect([operand]),
            Expression::Access { base, index } => self.redirect([base, index]),
            Expression::Binary { left, right, .. } => self.redirect([left, right]),
            Expression::Select {
                condition,
                accept,
                reject,
            } => self.redirect([condition, accept, reject]),
            Expression::Compose { components, .. } => self.redirect(components),
            Expression::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => {
                self.redirect([arg]);
                self.redirect(arg1);
                self.redirect(arg2);
                self.redirect(arg3);
            }
            Expression::CooperativeMultiplyAdd { a, b, c } => self.redirect([a, b, c]),
            Expression::CooperativeLoad { data, .. } => {
                self.redirect([&mut data.pointer, &mut data.stride])
            }
            _ => return None,
        }
        let copy = self.expressions.append(expression, Span::UNDEFINED);
        self.copies.insert(original, copy);
        Some(copy)
    }

    fn copy_range(&mut self, range: Range<Expression>) -> Option<Range<Expression>> {
        let mut copies = Vec::new();
        for original in range {
            copies.push(self.copy_expression(original)?);
        }
        Some(Range::new_from_bounds(*copies.first()?, *copies.last()?))
    }

    fn copy_block(&mut self, block: &Block) -> Option<Block> {
        let mut statements = Vec::new();
        for statement in block {
            statements.push(self.copy_statement(statement)?);
        }
        Some(Block::from_vec(statements))
    }

    fn copy_statement(&mut self, original: &Statement) -> Option<Statement> {
        let mut statement = original.clone();
        match &mut statement {
            Statement::Break | Statement::Continue | Statement::ControlBarrier(_) => {}
            Statement::Emit(range) => *range = self.copy_range(range.clone())?,
            Statement::Block(inner) => *inner = self.copy_block(inner)?,
            Statement::If {
                condition,
                accept,
                reject,
            } => {
                self.redirect([condition]);
                *accept = self.copy_block(accept)?;
                *reject = self.copy_block(reject)?;
            }
            Statement::Loop {
                body,
                continuing,
                break_if,
            } => {
                *body = self.copy_block(body)?;
                *continuing = self.copy_block(continuing)?;
                self.redirect(break_if);
            }
            Statement::Store { pointer, value } => self.redirect([pointer, value]),
            Statement::CooperativeStore { target, data } => {
                self.redirect([target, &mut data.pointer, &mut data.stride]);
            }
            Statement::Call {
                arguments, result, ..
            } => {
                self.redirect(arguments);
                if let Some(result) = result {
                    *result = self.copy_expression(*result)?;
                }
            }
            _ => return None,
        }
        Some(statement)
    }
}
