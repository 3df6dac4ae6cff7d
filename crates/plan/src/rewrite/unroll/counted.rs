//! Recognises `for (var i = START; i < END; i += STEP) { work }` over constants, and finds its trip
//! count.
//!
//! naga lowers that loop to the form below. Where the loop lies in no other, `START` is the
//! variable's initial value, and there is no first store.
//!
//! ```text
//! i = START;
//! loop {
//!     if i < END {} else { break; }
//!     { work }
//!     continuing { i = i + STEP; }
//! }
//! ```

use crate::rewrite::walk::{NestedLoops, constant, local_variable, statements_within};
use naga::{BinaryOperator, Expression, Function, Handle, LocalVariable, Module, Statement};

/// A loop of that form, in which `work` leaves no iteration early.
pub struct CountedLoop<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The pointer through which the increment stores.
    pub counter: Handle<Expression>,
    variable: Handle<LocalVariable>,
    end: u32,
    step: u32,
}

/// The parts of the expression `variable OPERATOR constant`.
struct Operands {
    variable: Handle<LocalVariable>,
    constant: u32,
}

impl<'a> CountedLoop<'a> {
    /// Returns `None` if `statement`, which lies in `function`, has any other form.
    pub fn recognise(
        module: &'a Module,
        function: &'a Function,
        statement: &Statement,
    ) -> Option<Self> {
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
        let condition = condition_to_go_on(head)?;
        let &Statement::Store {
            pointer: counter,
            value: next,
        } = only_effect(continuing)?
        else {
            return None;
        };
        let variable = local_variable(function, counter)?;
        let test = operands(module, function, head, condition, BinaryOperator::Less)?;
        let increment = operands(module, function, continuing, next, BinaryOperator::Add)?;
        if test.variable != variable || increment.variable != variable || leaves_early(work) {
            return None;
        }
        Some(Self {
            module,
            function,
            counter,
            variable,
            end: test.constant,
            step: increment.constant,
        })
    }

    /// Returns the trip count of the loop, which follows `previous` in its block. It is `None` if
    /// the start is unknown or past the end, or if the counter could wrap or stand still.
    pub fn trip_count(&self, previous: Option<&Statement>, is_in_loop: bool) -> Option<u32> {
        let may_wrap = self.end.checked_add(self.step).is_none();
        if self.step == 0 || may_wrap {
            return None;
        }
        let start = self.start(previous, is_in_loop)?;
        let distance = self.end.checked_sub(start)?;
        Some(distance.div_ceil(self.step))
    }

    /// Returns the counter's first value, if only that and the increment ever set it.
    fn start(&self, previous: Option<&Statement>, is_in_loop: bool) -> Option<u32> {
        let writes = self.count_writes();
        if writes == 2
            && let Some(&Statement::Store { pointer, value }) = previous
            && self.is_counter(pointer)
        {
            return constant(self.module, self.function, value);
        }
        // Within another loop, the initial value would hold only the first time round.
        if writes == 1 && !is_in_loop {
            let initial = self.function.local_variables[self.variable].init?;
            return constant(self.module, self.function, initial);
        }
        None
    }

    /// Counts the statements of the whole function that may write the counter.
    fn count_writes(&self) -> usize {
        let may_write = |statement: &&Statement| match statement {
            Statement::Store { pointer, .. } => self.is_counter(*pointer),
            Statement::Call { arguments, .. } => {
                arguments.iter().any(|&argument| self.is_counter(argument))
            }
            _ => false,
        };
        let statements = statements_within(&self.function.body, NestedLoops::Enter);
        statements.into_iter().filter(may_write).count()
    }

    fn is_counter(&self, pointer: Handle<Expression>) -> bool {
        local_variable(self.function, pointer) == Some(self.variable)
    }
}

/// Returns the one statement of `block` that does more than evaluate, if there is just one.
fn only_effect(block: &[Statement]) -> Option<&Statement> {
    let mut effects = block
        .iter()
        .filter(|statement| !matches!(statement, Statement::Emit(_)));
    let first = effects.next()?;
    if effects.next().is_some() {
        return None;
    }
    Some(first)
}

/// Returns `condition`, if all that `head` does is `if condition {} else { break; }`.
fn condition_to_go_on(head: &[Statement]) -> Option<Handle<Expression>> {
    match only_effect(head)? {
        Statement::If {
            condition,
            accept,
            reject,
        } if accept.is_empty() && matches!(reject[..], [Statement::Break]) => Some(*condition),
        _ => None,
    }
}

/// Returns whether `work` holds a `break` or a `continue` outside any loop of its own.
fn leaves_early(work: &[Statement]) -> bool {
    statements_within(work, NestedLoops::Skip)
        .into_iter()
        .any(|statement| matches!(statement, Statement::Break | Statement::Continue))
}

/// Takes `value` apart as `variable OPERATOR constant`. The variable must be loaded in `block`,
/// since a value that was loaded before the loop would not follow the counter.
fn operands(
    module: &Module,
    function: &Function,
    block: &[Statement],
    value: Handle<Expression>,
    operator: BinaryOperator,
) -> Option<Operands> {
    let Expression::Binary { op, left, right } = function.expressions[value] else {
        return None;
    };
    let Expression::Load { pointer } = function.expressions[left] else {
        return None;
    };
    if op != operator || !evaluates(block, left) {
        return None;
    }
    Some(Operands {
        variable: local_variable(function, pointer)?,
        constant: constant(module, function, right)?,
    })
}

/// Returns whether a statement of `block` itself evaluates `value`.
fn evaluates(block: &[Statement], value: Handle<Expression>) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Emit(range) => range.clone().any(|emitted| emitted == value),
        _ => false,
    })
}
