//! Writes out the `for` loops of a built-in shader that count over constants.
//!
//! An array stays in registers only if every loop that indexes it is unrolled. A driver decides that by
//! the size of the code, and one loop that it leaves can make a kernel twenty times slower.

use super::editor::Value;
use naga::{
    AddressSpace, Arena, BinaryOperator, Block, Expression, Function, Literal, Module, Range, Span,
    Statement,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Which of the loops that count over constants are written out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    All,
    /// Only those that would otherwise drive an array out of registers.
    IndexingRegisters,
}

/// `module` with each such loop of up to `max_turns` replaced by that many copies of its body and its step.
pub fn unrolled(module: &Module, max_turns: u32, loops: Loops) -> Module {
    let mut result = module.clone();
    let entry_points = result
        .entry_points
        .iter_mut()
        .map(|entry| &mut entry.function);
    for function in result
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .chain(entry_points)
    {
        let original = function.clone();
        let mut unroller = Unroller {
            module,
            original: &original,
            max_turns,
            loops,
            expressions: &mut function.expressions,
        };
        function.body = unroller.block(&original.body, false);
    }
    result
}

/// Whether `test` holds of a statement of `block`, at any depth.
fn any_within(
    block: &[Statement],
    enters_loops: bool,
    test: &mut impl FnMut(&Statement) -> bool,
) -> bool {
    block.iter().any(|statement| {
        let inner: Vec<&Block> = match statement {
            Statement::Block(inner) => vec![inner],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            Statement::Loop {
                body, continuing, ..
            } if enters_loops => vec![body, continuing],
            _ => Vec::new(),
        };
        test(statement)
            || inner
                .into_iter()
                .any(|inner| any_within(inner, enters_loops, test))
    })
}

/// The one statement of `block` that does more than evaluate.
fn only_effect(block: &[Statement]) -> Option<&Statement> {
    let mut effects = block
        .iter()
        .filter(|statement| !matches!(statement, Statement::Emit(_)));
    effects.next().filter(|_| effects.next().is_none())
}

struct Unroller<'a> {
    module: &'a Module,
    original: &'a Function,
    max_turns: u32,
    loops: Loops,
    expressions: &'a mut Arena<Expression>,
}

impl Unroller<'_> {
    fn block(&mut self, block: &Block, is_in_loop: bool) -> Block {
        let mut result = Block::new();
        for (at, (statement, &span)) in block.span_iter().enumerate() {
            let turns = self.turns(
                statement,
                at.checked_sub(1).map(|before| &block[before]),
                is_in_loop,
            );
            let mut statement = statement.clone();
            match &mut statement {
                Statement::Block(inner) => *inner = self.block(inner, is_in_loop),
                Statement::If { accept, reject, .. } => {
                    (*accept, *reject) = (
                        self.block(accept, is_in_loop),
                        self.block(reject, is_in_loop),
                    );
                }
                Statement::Loop {
                    body, continuing, ..
                } => {
                    *body = self.block(body, true);
                    if let Some(copies) =
                        turns.and_then(|turns| self.copies(body, continuing, turns))
                    {
                        statement = Statement::Block(copies);
                    }
                }
                _ => {}
            }
            result.push(statement, span);
        }
        result
    }

    fn constant(&self, value: Value) -> Option<u32> {
        let expression = match &self.original.expressions[value] {
            Expression::Constant(constant) => {
                &self.module.global_expressions[self.module.constants[*constant].init]
            }
            other => other,
        };
        if let Expression::Literal(Literal::U32(number)) = *expression {
            Some(number)
        } else {
            None
        }
    }

    /// For `*counter op constant`: the pointer and the constant.
    fn counter_and(&self, wanted: BinaryOperator, value: Value) -> Option<(Value, u32)> {
        let expressions = &self.original.expressions;
        let Expression::Binary { op, left, right } = expressions[value] else {
            return None;
        };
        let Expression::Load { pointer } = expressions[left] else {
            return None;
        };
        Some((pointer, self.constant(right)?)).filter(|_| op == wanted)
    }

    /// Whether arithmetic on `*counter` indexes anything but shared memory, or goes to a function, which may.
    fn may_index_registers(&self, counter: Value) -> bool {
        let mut derived = FxHashSet::default();
        for (value, expression) in self.original.expressions.iter() {
            let is_derived = match *expression {
                Expression::Load { pointer } => pointer == counter,
                Expression::Binary { left, right, .. } => {
                    derived.contains(&left) || derived.contains(&right)
                }
                Expression::Access { base, index }
                    if derived.contains(&index) && !self.is_shared(base) =>
                {
                    return true;
                }
                _ => false,
            };
            if is_derived {
                derived.insert(value);
            }
        }
        any_within(
            &self.original.body,
            true,
            &mut |statement| match statement {
                Statement::Call { arguments, .. } => {
                    arguments.iter().any(|value| derived.contains(value))
                }
                _ => false,
            },
        )
    }

    /// Whether `pointer` leads into a buffer or into workgroup memory.
    fn is_shared(&self, pointer: Value) -> bool {
        match self.original.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                self.is_shared(base)
            }
            Expression::GlobalVariable(global) => {
                self.module.global_variables[global].space != AddressSpace::Private
            }
            _ => false,
        }
    }

    /// Of `for (var i = START; i < END; i += STEP) { .. }`, if nothing else changes `i` or leaves a turn.
    fn turns(
        &self,
        statement: &Statement,
        before: Option<&Statement>,
        is_in_loop: bool,
    ) -> Option<u32> {
        let Statement::Loop {
            body,
            continuing,
            break_if: None,
        } = statement
        else {
            return None;
        };
        let (Statement::Block(work), head) = body.split_last()? else {
            return None;
        };
        let Statement::If {
            condition,
            accept,
            reject,
        } = only_effect(head)?
        else {
            return None;
        };
        let &Statement::Store {
            pointer: counter,
            value: next,
        } = only_effect(continuing)?
        else {
            return None;
        };
        let Expression::LocalVariable(variable) = self.original.expressions[counter] else {
            return None;
        };
        if self.loops == Loops::IndexingRegisters && !self.may_index_registers(counter) {
            return None;
        }
        let (tested, end) = self.counter_and(BinaryOperator::Less, *condition)?;
        let (stepped, step) = self.counter_and(BinaryOperator::Add, next)?;

        let is_counter = |value: &Value| {
            self.original.expressions[*value] == Expression::LocalVariable(variable)
        };
        let mut changes = 0;
        any_within(&self.original.body, true, &mut |statement| {
            changes += match statement {
                Statement::Store { pointer, .. } => usize::from(is_counter(pointer)),
                Statement::Call { arguments, .. } => usize::from(arguments.iter().any(is_counter)),
                _ => 0,
            };
            false
        });
        let start = match (before, changes) {
            (Some(Statement::Store { pointer, value }), 2) if is_counter(pointer) => {
                self.constant(*value)?
            }
            (_, 1) if !is_in_loop => {
                self.constant(self.original.local_variables[variable].init?)?
            }
            _ => return None,
        };
        // A value that was loaded before the loop would not follow the counter.
        let is_fresh = |block: &[Statement], value: Value| {
            let Expression::Binary { left, .. } = self.original.expressions[value] else {
                return false;
            };
            block
                .iter()
                .any(|statement| matches!(statement, Statement::Emit(range) if range.clone().any(|at| at == left)))
        };
        let is_plain = accept.is_empty()
            && matches!(reject[..], [Statement::Break])
            && [tested, stepped].iter().all(is_counter)
            && is_fresh(head, *condition)
            && is_fresh(continuing, next)
            && !any_within(work, false, &mut |statement| {
                matches!(statement, Statement::Break | Statement::Continue)
            });
        let turns = end.checked_sub(start)?.checked_add(step.checked_sub(1)?)? / step;
        (is_plain && end.checked_add(step).is_some() && (1..=self.max_turns).contains(&turns))
            .then_some(turns)
    }

    /// `None` if the loop holds something that cannot be copied.
    fn copies(&mut self, body: &Block, continuing: &Block, turns: u32) -> Option<Block> {
        let mut turn = body.clone();
        turn.cull(
            ..body
                .iter()
                .position(|statement| matches!(statement, Statement::If { .. }))?
                + 1,
        );
        turn.extend_block(continuing.clone());
        let mut expressions = self.expressions.clone();
        let mut all = Block::from_vec(vec![Statement::Block(turn.clone())]);
        for _ in 1..turns {
            let copy = Copier {
                expressions: &mut expressions,
                copies: FxHashMap::default(),
            }
            .block(&turn)?;
            all.push(Statement::Block(copy), Span::UNDEFINED);
        }
        *self.expressions = expressions;
        Some(all)
    }
}

/// Copies statements, with new expressions for those that they evaluate.
struct Copier<'a> {
    expressions: &'a mut Arena<Expression>,
    copies: FxHashMap<Value, Value>,
}

impl Copier<'_> {
    fn follow<'v>(&self, values: impl IntoIterator<Item = &'v mut Value>) {
        values
            .into_iter()
            .for_each(|value| *value = self.copies.get(value).copied().unwrap_or(*value));
    }

    fn expression(&mut self, original: Value) -> Option<Value> {
        let mut expression = self.expressions[original].clone();
        match &mut expression {
            Expression::CallResult(_) => {}
            Expression::AccessIndex { base: only, .. }
            | Expression::Splat { value: only, .. }
            | Expression::Swizzle { vector: only, .. }
            | Expression::Load { pointer: only }
            | Expression::Unary { expr: only, .. }
            | Expression::As { expr: only, .. }
            | Expression::Bitcast { expr: only, .. } => self.follow([only]),
            Expression::Access { base: a, index: b }
            | Expression::Binary {
                left: a, right: b, ..
            } => self.follow([a, b]),
            Expression::Select {
                condition: a,
                accept: b,
                reject: c,
            }
            | Expression::CooperativeMultiplyAdd { a, b, c } => {
                self.follow([a, b, c]);
            }
            Expression::Compose { components, .. } => self.follow(components),
            Expression::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => self.follow([arg1, arg2, arg3].into_iter().flatten().chain([arg])),
            Expression::CooperativeLoad { data, .. } => {
                self.follow([&mut data.pointer, &mut data.stride])
            }
            _ => return None,
        }
        let copy = self.expressions.append(expression, Span::UNDEFINED);
        self.copies.insert(original, copy);
        Some(copy)
    }

    fn block(&mut self, block: &Block) -> Option<Block> {
        block
            .iter()
            .map(|statement| self.statement(statement.clone()))
            .collect::<Option<_>>()
            .map(Block::from_vec)
    }

    fn statement(&mut self, mut statement: Statement) -> Option<Statement> {
        match &mut statement {
            Statement::Break | Statement::Continue | Statement::ControlBarrier(_) => {}
            Statement::Emit(range) => {
                let copies = range
                    .clone()
                    .map(|value| self.expression(value))
                    .collect::<Option<Vec<_>>>()?;
                *range = Range::new_from_bounds(*copies.first()?, *copies.last()?);
            }
            Statement::Block(inner) => *inner = self.block(inner)?,
            Statement::If {
                condition,
                accept,
                reject,
            } => {
                self.follow([condition]);
                (*accept, *reject) = (self.block(accept)?, self.block(reject)?);
            }
            Statement::Loop {
                body,
                continuing,
                break_if,
            } => {
                (*body, *continuing) = (self.block(body)?, self.block(continuing)?);
                self.follow(break_if);
            }
            Statement::Store { pointer, value } => self.follow([pointer, value]),
            Statement::CooperativeStore { target, data } => {
                self.follow([target, &mut data.pointer, &mut data.stride])
            }
            Statement::Call {
                arguments, result, ..
            } => {
                self.follow(arguments);
                if let Some(result) = result {
                    *result = self.expression(*result)?;
                }
            }
            _ => return None,
        }
        Some(statement)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    /// The loops that are left, and the calls of `work`.
    fn counts(code: &str) -> [usize; 2] {
        counts_with(code, Loops::All)
    }

    fn counts_with(code: &str, loops: Loops) -> [usize; 2] {
        let source = format!(
            "fn work(i: u32) -> u32 {{ return i; }} fn bump(i: ptr<function, u32>) {{ *i += 1u; }}
             var<workgroup> tile: array<u32, 8>;
             @compute @workgroup_size(1) fn main(@builtin(local_invocation_index) me: u32) {{ var sum = 0u; {code} }}"
        );
        let module = unrolled(&naga::front::wgsl::parse_str(&source).unwrap(), 8, loops);
        Validator::new(ValidationFlags::all(), Capabilities::empty())
            .validate(&module)
            .unwrap();
        let mut counts = [0; 2];
        any_within(
            &module.entry_points[0].function.body,
            true,
            &mut |statement| {
                counts[0] += usize::from(matches!(statement, Statement::Loop { .. }));
                counts[1] += usize::from(matches!(
                    statement,
                    Statement::Call {
                        result: Some(_),
                        ..
                    }
                ));
                false
            },
        );
        counts
    }

    #[test]
    fn counted_loops_become_copies() {
        assert_eq!(
            counts("for (var i = 1u; i < 8u; i += 3u) { sum += work(i); }"),
            [0, 3]
        );
        assert_eq!(
            counts(
                "for (var i = 0u; i < 2u; i++) { for (var j = 0u; j < 3u; j++) { sum += work(i + j); } }"
            ),
            [0, 6]
        );
        assert_eq!(
            counts(
                "for (var i = me; i < 9u; i++) { for (var j = 0u; j < 3u; j++) { sum += work(i + j); } }"
            ),
            [1, 3]
        );
        assert_eq!(
            counts(
                "for (var i = 0u; i < 2u; i++) { for (var j = 0u; j < me; j++) { sum += work(j); } }"
            ),
            [2, 2]
        );
    }

    #[test]
    fn a_loop_that_indexes_only_shared_memory_can_be_left() {
        let nest = "var sums: array<u32, 4>;
            for (var k = 0u; k < 8u; k++) { for (var i = 0u; i < 2u; i++) { sums[2u * i] += work(tile[k]); } }";
        assert_eq!(counts_with(nest, Loops::All), [0, 16]);
        assert_eq!(counts_with(nest, Loops::IndexingRegisters), [1, 2]);
        let call = "for (var i = 0u; i < 3u; i++) { sum += work(i + 1u); }";
        assert_eq!(counts_with(call, Loops::IndexingRegisters), [0, 3]);
    }

    #[test]
    fn other_loops_stay() {
        for code in [
            "for (var i = 0u; i < 9u; i++) { sum += work(i); }",
            "for (var i = 0u; i <= 3u; i++) { sum += work(i); }",
            "for (var i = 0u; i < 4u; i += 0u) { sum += work(i); }",
            "for (var i = 0u; i < 4u; i++) { sum += work(i); i += me; }",
            "for (var i = 0u; i < 4u; i++) { sum += work(i); bump(&i); }",
            "for (var i = 0u; i < 4u; i++) { sum += work(i); if i == me { break; } }",
            "for (var i = 0u; i < 4u; i++) { if i == me { continue; } sum += work(i); }",
            "for (var i = 0u; i < 4u; i++) { sum += work(i); switch me { default {} } }",
            "var i = 0u; let old = i; for (; old < 4u; i++) { sum += work(i); }",
            "for (var i = 4294967293u; i < 4294967295u; i += 3u) { sum += work(i); }",
        ] {
            assert_eq!(counts(code), [1, 1], "{code}");
        }
        assert_eq!(
            counts("var i = 0u; while sum < me { for (; i < 4u; i++) { sum += work(i); } }"),
            [2, 1]
        );
    }
}
