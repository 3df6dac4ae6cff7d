//! Replaces the statements of a module's functions, one by one.

use naga::{
    AddressSpace, Arena, BinaryOperator, Block, Expression, Function, GlobalVariable, Handle,
    Literal, LocalVariable, Module, Range, Scalar, Span, Statement, Type, UniqueArena,
};

pub type Value = Handle<Expression>;

/// One function, with what it needs of its module.
pub struct Editor<'a> {
    pub types: &'a mut UniqueArena<Type>,
    pub globals: &'a mut Arena<GlobalVariable>,
    pub function: &'a mut Function,
    /// Its place among the module's functions, which the entry points follow.
    pub place: usize,
}

/// Hands each statement to `replace`, which appends what takes its place to the block.
pub fn replace_statements(
    module: &mut Module,
    mut replace: impl FnMut(&mut Editor, &mut Block, Statement, Span),
) {
    let entry_points = module
        .entry_points
        .iter_mut()
        .map(|entry| &mut entry.function);
    for (place, function) in module
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .chain(entry_points)
        .enumerate()
    {
        let mut body = std::mem::take(&mut function.body);
        let mut editor = Editor {
            types: &mut module.types,
            globals: &mut module.global_variables,
            function,
            place,
        };
        editor.visit(&mut body, &mut replace);
        function.body = body;
    }
}

impl Editor<'_> {
    fn visit(
        &mut self,
        block: &mut Block,
        replace: &mut impl FnMut(&mut Editor, &mut Block, Statement, Span),
    ) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            match &mut statement {
                Statement::Block(inner) => self.visit(inner, replace),
                Statement::If { accept, reject, .. } => {
                    self.visit(accept, replace);
                    self.visit(reject, replace);
                }
                Statement::Switch { cases, .. } => {
                    for case in cases {
                        self.visit(&mut case.body, replace);
                    }
                }
                Statement::Loop {
                    body, continuing, ..
                } => {
                    self.visit(body, replace);
                    self.visit(continuing, replace);
                }
                _ => {}
            }
            replace(self, block, statement, span);
        }
    }

    /// Appends one branch for each value of `index` below `count`, which `fill` fills.
    pub fn branch_on(
        &mut self,
        block: &mut Block,
        index: Value,
        count: u32,
        fill: impl Fn(&mut Editor, &mut Block, u32),
    ) {
        let index = self.emit(
            block,
            Expression::As {
                expr: index,
                target: Scalar::U32,
            },
        );
        // An index out of range takes the last branch, as it would under wgpu's clamp.
        let mut branches = Block::new();
        fill(self, &mut branches, count - 1);
        for value in (0..count - 1).rev() {
            let reject = std::mem::take(&mut branches);
            let mut accept = Block::new();
            fill(self, &mut accept, value);
            let right = self
                .function
                .expressions
                .append(Expression::Literal(Literal::U32(value)), Span::UNDEFINED);
            let is_chosen = Expression::Binary {
                op: BinaryOperator::Equal,
                left: index,
                right,
            };
            let condition = self.emit(&mut branches, is_chosen);
            branches.push(
                Statement::If {
                    condition,
                    accept,
                    reject,
                },
                Span::UNDEFINED,
            );
        }
        block.extend_block(branches);
    }

    /// A pointer to a new variable of one invocation, in the function's address space or the private one.
    pub fn new_variable(&mut self, ty: Handle<Type>, space: AddressSpace) -> Value {
        let name = Some("copy".into());
        let pointer = if space == AddressSpace::Private {
            let memory_decorations = Default::default();
            let variable = GlobalVariable {
                name,
                space,
                binding: None,
                ty,
                init: None,
                memory_decorations,
            };
            Expression::GlobalVariable(self.globals.append(variable, Span::UNDEFINED))
        } else {
            let variable = LocalVariable {
                name,
                ty,
                init: None,
            };
            Expression::LocalVariable(
                self.function
                    .local_variables
                    .append(variable, Span::UNDEFINED),
            )
        };
        self.function.expressions.append(pointer, Span::UNDEFINED)
    }

    /// A pointer to a new variable, which holds what `original` points to.
    pub fn copy_of(
        &mut self,
        block: &mut Block,
        original: Value,
        ty: Handle<Type>,
        space: AddressSpace,
    ) -> Value {
        let pointer = self.new_variable(ty, space);
        let value = self.emit(block, Expression::Load { pointer: original });
        block.push(Statement::Store { pointer, value }, Span::UNDEFINED);
        pointer
    }

    /// Evaluates `expression` at the end of `block`.
    pub fn emit(&mut self, block: &mut Block, expression: Expression) -> Value {
        let value = self
            .function
            .expressions
            .append(expression, Span::UNDEFINED);
        block.push(
            Statement::Emit(Range::new_from_bounds(value, value)),
            Span::UNDEFINED,
        );
        value
    }
}
