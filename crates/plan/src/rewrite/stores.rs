//! FXC cannot store by a variable index into a vector, a matrix, or an array within a struct in registers. It
//! tries to unroll the loops around such a store, and then fails (X3500, X3511, X3550) or never returns.
//!
//! A store into a vector or a matrix becomes one branch for each index, so it writes no more memory than
//! before, and no race can come of it. An array within a struct is changed in a copy, which only its own
//! invocation can see. Buffers need neither, since HLSL addresses them by bytes.

use super::editor::{Editor, Value, replace_statements};
use naga::{AddressSpace, Block, Expression, Handle, Module, Span, Statement, Type, TypeInner};

/// Rewrites each such store.
pub fn make_addressable(module: &mut Module) {
    replace_statements(module, |editor, block, statement, span| {
        if let Statement::Store { pointer, value } = statement
            && let Some(path) = editor.path(pointer)
            && !path.is_addressable()
        {
            editor.store(block, path.root, &path.steps, value);
        } else {
            block.push(statement, span);
        }
    });
}

/// A pointer, as the way to it from a variable or a parameter.
struct Path {
    root: Value,
    steps: Vec<Step>,
    /// The type that it points to.
    ty: Handle<Type>,
    /// Whether the variable belongs to one invocation.
    is_private: bool,
    /// Whether the way has passed through a struct.
    is_in_struct: bool,
}

#[derive(Clone, Copy)]
enum Step {
    Constant(u32),
    /// A variable index that FXC can store by.
    Element(Value),
    /// A variable index into the `count` components of a vector, or columns of a matrix.
    Component {
        index: Value,
        count: u32,
    },
    /// A variable index into an `array` that lies within a struct in registers.
    ElementInStruct {
        index: Value,
        array: Handle<Type>,
    },
}

impl Path {
    fn is_addressable(&self) -> bool {
        self.steps
            .iter()
            .all(|step| matches!(step, Step::Constant(_) | Step::Element(_)))
    }
}

impl Editor<'_> {
    /// `None` for a pointer into a buffer.
    fn path(&mut self, pointer: Value) -> Option<Path> {
        let start = |ty: Handle<Type>, space: AddressSpace| {
            let is_private = matches!(space, AddressSpace::Function | AddressSpace::Private);
            let path = Path {
                root: pointer,
                steps: Vec::new(),
                ty,
                is_private,
                is_in_struct: false,
            };
            (is_private || space == AddressSpace::WorkGroup).then_some(path)
        };
        match self.function.expressions[pointer] {
            Expression::LocalVariable(local) => start(
                self.function.local_variables[local].ty,
                AddressSpace::Function,
            ),
            Expression::GlobalVariable(global) => {
                start(self.globals[global].ty, self.globals[global].space)
            }
            Expression::FunctionArgument(place) => {
                match self.types[self.function.arguments[place as usize].ty].inner {
                    TypeInner::Pointer { base, space } => start(base, space),
                    _ => None,
                }
            }
            Expression::AccessIndex { base, index } => {
                let mut path = self.path(base)?;
                path.is_in_struct |= matches!(self.types[path.ty].inner, TypeInner::Struct { .. });
                path.steps.push(Step::Constant(index));
                path.ty = self.part_of(path.ty, index)?;
                Some(path)
            }
            Expression::Access { base, index } => {
                let mut path = self.path(base)?;
                let step = match self.types[path.ty].inner {
                    TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
                        Step::Component {
                            index,
                            count: size as u32,
                        }
                    }
                    _ if path.is_in_struct && path.is_private => {
                        // The later steps go through the copy, which is in no struct.
                        path.is_in_struct = false;
                        Step::ElementInStruct {
                            index,
                            array: path.ty,
                        }
                    }
                    _ => Step::Element(index),
                };
                path.steps.push(step);
                path.ty = self.part_of(path.ty, 0)?;
                Some(path)
            }
            _ => None,
        }
    }

    fn part_of(&mut self, whole: Handle<Type>, index: u32) -> Option<Handle<Type>> {
        let inner = match self.types[whole].inner {
            TypeInner::Array { base, .. } => return Some(base),
            TypeInner::Struct { ref members, .. } => return Some(members[index as usize].ty),
            TypeInner::Matrix { rows, scalar, .. } => TypeInner::Vector { size: rows, scalar },
            TypeInner::Vector { scalar, .. } => TypeInner::Scalar(scalar),
            _ => return None,
        };
        Some(
            self.types
                .insert(Type { name: None, inner }, Span::UNDEFINED),
        )
    }

    /// Appends statements to `block` that store `value` at the end of `steps` from `base`.
    fn store(&mut self, block: &mut Block, base: Value, steps: &[Step], value: Value) {
        let Some((&step, rest)) = steps.split_first() else {
            return block.push(
                Statement::Store {
                    pointer: base,
                    value,
                },
                Span::UNDEFINED,
            );
        };
        match step {
            Step::Constant(index) => {
                let part = self.emit(block, Expression::AccessIndex { base, index });
                self.store(block, part, rest, value);
            }
            Step::Element(index) => {
                let part = self.emit(block, Expression::Access { base, index });
                self.store(block, part, rest, value);
            }
            Step::ElementInStruct { index, array } => {
                let copy = self.copy_of(block, base, array, AddressSpace::Function);
                self.store(
                    block,
                    copy,
                    &[&[Step::Element(index)], rest].concat(),
                    value,
                );
                let changed = self.emit(block, Expression::Load { pointer: copy });
                self.store(block, base, &[], changed);
            }
            Step::Component { index, count } => {
                self.branch_on(block, index, count, |editor, branch, component| {
                    editor.store(
                        branch,
                        base,
                        &[&[Step::Constant(component)], rest].concat(),
                        value,
                    );
                })
            }
        }
    }
}
