//! Replaces the statements of a module's functions, one by one.

use naga::{
    AddressSpace, Arena, BinaryOperator, Block, EntryPoint, Expression, Function, GlobalVariable,
    Handle, Literal, LocalVariable, Module, Range, Scalar, Span, Statement, Type, TypeInner,
    UniqueArena,
};

/// One function that is being rewritten, with what it needs of its module.
pub struct Editor<'a> {
    pub types: &'a mut UniqueArena<Type>,
    pub globals: &'a mut Arena<GlobalVariable>,
    pub function: &'a mut Function,
    /// The function's place in the order of [`all_functions`].
    pub function_index: usize,
}

/// Returns the functions of `module`, and then those of its entry points.
pub fn all_functions(module: &Module) -> impl Iterator<Item = &Function> {
    let functions = module.functions.iter().map(|(_, function)| function);
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    functions.chain(entry_points)
}

/// Does as [`all_functions`] for a caller that changes them, and leaves the rest of the module
/// free.
pub fn all_functions_mut<'a>(
    functions: &'a mut Arena<Function>,
    entry_points: &'a mut [EntryPoint],
) -> impl Iterator<Item = &'a mut Function> {
    let functions = functions.iter_mut().map(|(_, function)| function);
    let entry_points = entry_points.iter_mut().map(|entry| &mut entry.function);
    functions.chain(entry_points)
}

/// Hands each statement to `replace`, which appends what takes its place to the block.
pub fn replace_statements(
    module: &mut Module,
    mut replace: impl FnMut(&mut Editor, &mut Block, Statement, Span),
) {
    let functions = all_functions_mut(&mut module.functions, &mut module.entry_points);
    for (function_index, function) in functions.enumerate() {
        let mut body = std::mem::take(&mut function.body);
        let mut editor = Editor {
            types: &mut module.types,
            globals: &mut module.global_variables,
            function,
            function_index,
        };
        editor.visit(&mut body, &mut replace);
        function.body = body;
    }
}

/// Returns the statement that evaluates `value` alone.
pub fn emit_statement(value: Handle<Expression>) -> Statement {
    Statement::Emit(Range::new_from_bounds(value, value))
}

/// Appends `*pointer = value` to `block`.
pub fn store(block: &mut Block, pointer: Handle<Expression>, value: Handle<Expression>) {
    block.push(Statement::Store { pointer, value }, Span::UNDEFINED);
}

/// Returns the unnamed type that `inner` describes, and adds it to `types` if it is new.
pub fn unnamed_type(types: &mut UniqueArena<Type>, inner: TypeInner) -> Handle<Type> {
    types.insert(Type { name: None, inner }, Span::UNDEFINED)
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
        index: Handle<Expression>,
        count: u32,
        fill: impl Fn(&mut Editor, &mut Block, u32),
    ) {
        let as_unsigned = Expression::As {
            expr: index,
            target: Scalar::U32,
        };
        let index = self.emit(block, as_unsigned);
        // An index out of range takes the last branch, as it would under wgpu's clamp.
        let mut branches = Block::new();
        fill(self, &mut branches, count - 1);
        for value in (0..count - 1).rev() {
            let reject = std::mem::take(&mut branches);
            let mut accept = Block::new();
            fill(self, &mut accept, value);
            let literal = self.append(Expression::Literal(Literal::U32(value)));
            let is_chosen = Expression::Binary {
                op: BinaryOperator::Equal,
                left: index,
                right: literal,
            };
            let condition = self.emit(&mut branches, is_chosen);
            let branch = Statement::If {
                condition,
                accept,
                reject,
            };
            branches.push(branch, Span::UNDEFINED);
        }
        block.extend_block(branches);
    }

    /// Returns a pointer to a new variable of one invocation. `space` is the function's or the
    /// private one.
    pub fn new_variable(&mut self, ty: Handle<Type>, space: AddressSpace) -> Handle<Expression> {
        let name = Some("copy".into());
        if space == AddressSpace::Private {
            let variable = GlobalVariable {
                name,
                space,
                binding: None,
                ty,
                init: None,
                memory_decorations: Default::default(),
            };
            let global = self.globals.append(variable, Span::UNDEFINED);
            self.append(Expression::GlobalVariable(global))
        } else {
            let variable = LocalVariable {
                name,
                ty,
                init: None,
            };
            let locals = &mut self.function.local_variables;
            let local = locals.append(variable, Span::UNDEFINED);
            self.append(Expression::LocalVariable(local))
        }
    }

    /// Returns a pointer to a new variable, which holds what `original` points to.
    pub fn copy_of(
        &mut self,
        block: &mut Block,
        original: Handle<Expression>,
        ty: Handle<Type>,
        space: AddressSpace,
    ) -> Handle<Expression> {
        let copy = self.new_variable(ty, space);
        let value = self.load(block, original);
        store(block, copy, value);
        copy
    }

    /// Evaluates `*pointer` at the end of `block`.
    pub fn load(&mut self, block: &mut Block, pointer: Handle<Expression>) -> Handle<Expression> {
        self.emit(block, Expression::Load { pointer })
    }

    /// Evaluates `expression` at the end of `block`.
    pub fn emit(&mut self, block: &mut Block, expression: Expression) -> Handle<Expression> {
        let value = self.append(expression);
        block.push(emit_statement(value), Span::UNDEFINED);
        value
    }

    /// Adds an expression that needs no `Emit` statement.
    pub fn append(&mut self, expression: Expression) -> Handle<Expression> {
        let expressions = &mut self.function.expressions;
        expressions.append(expression, Span::UNDEFINED)
    }
}
