//! FXC cannot store by a variable index into a vector, a matrix, or an array within a struct in
//! registers. It tries to unroll the loops around such a store, and then fails (X3500, X3511,
//! X3550) or never returns.
//!
//! A store into a vector or a matrix becomes one branch for each index, so it writes no more memory
//! than before, and no race can come of it. An array within a struct is changed in a copy, which
//! only its own invocation can see. Buffers need neither, since HLSL addresses them by bytes.

use super::editor::{Editor, replace_statements, store, unnamed_type};
use naga::{AddressSpace, Block, Expression, Handle, Module, Statement, Type, TypeInner};

/// Rewrites each such store.
pub fn make_addressable(module: &mut Module) {
    replace_statements(module, |editor, block, statement, span| {
        if let Statement::Store { pointer, value } = statement
            && let Some(path) = path_to(editor, pointer)
            && !path.is_addressable()
        {
            store_along(editor, block, path.root, &path.segments, value);
        } else {
            block.push(statement, span);
        }
    });
}

/// A pointer, as the way to it from a variable or a parameter.
struct Path {
    root: Handle<Expression>,
    segments: Vec<Segment>,
    /// The type that the whole path points to.
    ty: Handle<Type>,
    /// Whether the variable belongs to one invocation.
    is_private: bool,
    /// Whether the way has passed through a struct.
    is_in_struct: bool,
}

/// One index of a [`Path`].
#[derive(Clone, Copy)]
enum Segment {
    Constant(u32),
    /// A variable index that FXC can store by.
    ArrayElement(Handle<Expression>),
    /// A variable index into the `count` components of a vector, or columns of a matrix.
    Component {
        index: Handle<Expression>,
        count: u32,
    },
    /// A variable index into an `array` that lies within a struct in registers.
    ArrayElementInStruct {
        index: Handle<Expression>,
        array: Handle<Type>,
    },
}

impl Path {
    /// Returns the path to the whole of `root`, or `None` if that is a buffer.
    fn new(root: Handle<Expression>, ty: Handle<Type>, space: AddressSpace) -> Option<Self> {
        let is_private = match space {
            AddressSpace::Function | AddressSpace::Private => true,
            AddressSpace::WorkGroup => false,
            _ => return None,
        };
        Some(Self {
            root,
            segments: Vec::new(),
            ty,
            is_private,
            is_in_struct: false,
        })
    }

    fn with_constant_index(mut self, editor: &mut Editor, index: u32) -> Option<Self> {
        if let TypeInner::Struct { .. } = editor.types[self.ty].inner {
            self.is_in_struct = true;
        }
        self.segments.push(Segment::Constant(index));
        self.ty = type_of_part(editor, self.ty, index)?;
        Some(self)
    }

    fn with_variable_index(
        mut self,
        editor: &mut Editor,
        index: Handle<Expression>,
    ) -> Option<Self> {
        let segment = match editor.types[self.ty].inner {
            TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
                Segment::Component {
                    index,
                    count: size as u32,
                }
            }
            _ if self.is_in_struct && self.is_private => {
                // The later segments go through the copy, which is in no struct.
                self.is_in_struct = false;
                Segment::ArrayElementInStruct {
                    index,
                    array: self.ty,
                }
            }
            _ => Segment::ArrayElement(index),
        };
        self.segments.push(segment);
        // Whatever takes a variable index has parts of one type, so the first stands for all.
        self.ty = type_of_part(editor, self.ty, 0)?;
        Some(self)
    }

    /// Returns whether FXC can store through the path as it is.
    fn is_addressable(&self) -> bool {
        self.segments
            .iter()
            .all(|segment| matches!(segment, Segment::Constant(_) | Segment::ArrayElement(_)))
    }
}

/// Returns the path that `pointer` stands for, or `None` if it leads into a buffer.
fn path_to(editor: &mut Editor, pointer: Handle<Expression>) -> Option<Path> {
    match editor.function.expressions[pointer] {
        Expression::LocalVariable(local) => {
            let variable = &editor.function.local_variables[local];
            Path::new(pointer, variable.ty, AddressSpace::Function)
        }
        Expression::GlobalVariable(global) => {
            let variable = &editor.globals[global];
            Path::new(pointer, variable.ty, variable.space)
        }
        Expression::FunctionArgument(index) => {
            let parameter = &editor.function.arguments[index as usize];
            match editor.types[parameter.ty].inner {
                TypeInner::Pointer { base, space } => Path::new(pointer, base, space),
                _ => None,
            }
        }
        Expression::AccessIndex { base, index } => {
            path_to(editor, base)?.with_constant_index(editor, index)
        }
        Expression::Access { base, index } => {
            path_to(editor, base)?.with_variable_index(editor, index)
        }
        _ => None,
    }
}

fn type_of_part(editor: &mut Editor, whole: Handle<Type>, index: u32) -> Option<Handle<Type>> {
    let part = match editor.types[whole].inner {
        TypeInner::Array { base, .. } => return Some(base),
        TypeInner::Struct { ref members, .. } => return Some(members[index as usize].ty),
        TypeInner::Matrix { rows, scalar, .. } => TypeInner::Vector { size: rows, scalar },
        TypeInner::Vector { scalar, .. } => TypeInner::Scalar(scalar),
        _ => return None,
    };
    Some(unnamed_type(editor.types, part))
}

/// Appends statements to `block` that store `value` at the end of `segments` from `base`.
fn store_along(
    editor: &mut Editor,
    block: &mut Block,
    base: Handle<Expression>,
    segments: &[Segment],
    value: Handle<Expression>,
) {
    let Some((&segment, rest)) = segments.split_first() else {
        store(block, base, value);
        return;
    };
    match segment {
        Segment::Constant(index) => {
            let part = editor.emit(block, Expression::AccessIndex { base, index });
            store_along(editor, block, part, rest, value);
        }
        Segment::ArrayElement(index) => {
            let part = editor.emit(block, Expression::Access { base, index });
            store_along(editor, block, part, rest, value);
        }
        Segment::ArrayElementInStruct { index, array } => {
            let copy = editor.copy_of(block, base, array, AddressSpace::Function);
            let part = editor.emit(block, Expression::Access { base: copy, index });
            store_along(editor, block, part, rest, value);
            let changed = editor.load(block, copy);
            store(block, base, changed);
        }
        Segment::Component { index, count } => {
            editor.branch_on(block, index, count, |editor, branch, index| {
                let part = editor.emit(branch, Expression::AccessIndex { base, index });
                store_along(editor, branch, part, rest, value);
            });
        }
    }
}
