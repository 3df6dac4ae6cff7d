//! naga's types, reduced to what indexing and layout need.

use naga::{Scalar, ScalarKind, TypeInner};
use std::sync::Arc;

/// Deeper types are refused, so that walking one cannot exhaust the stack.
pub const MAX_TYPE_DEPTH: u32 = 64;
/// The prover follows the integers in a composite only up to this many.
const MAX_TRACKED_PARTS: u64 = 64;

#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// How many scalars a value holds, without a runtime-sized array.
    pub scalars: u64,
    /// Whether the prover follows its integers and booleans one by one.
    pub tracked: bool,
    /// How many values the prover keeps for it.
    pub parts: u64,
    pub depth: u32,
}

#[derive(Debug)]
pub enum Shape {
    Scalar(Scalar),
    Atomic(Scalar),
    /// A vector is one memory location; arrays and matrices are many.
    Sequence {
        element: Arc<Type>,
        length: Option<u32>,
        stride: u32,
        is_vector: bool,
    },
    Struct(Vec<Member>),
    /// A square cooperative matrix.
    Cooperative {
        side: u32,
        scalar: Scalar,
    },
    /// Pointers, textures and the like.
    Other,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub offset: u32,
    pub ty: Arc<Type>,
}

/// `Some(signed)` for `i32` and `u32`.
pub fn word_sign(scalar: Scalar) -> Option<bool> {
    (scalar == Scalar::I32 || scalar == Scalar::U32).then_some(scalar == Scalar::I32)
}

impl Type {
    fn new(shape: Shape) -> Arc<Self> {
        let (scalars, parts, tracked, depth) = match &shape {
            &(Shape::Scalar(scalar) | Shape::Atomic(scalar)) => (
                1,
                1,
                word_sign(scalar).is_some() || scalar.kind == ScalarKind::Bool,
                0,
            ),
            Shape::Sequence {
                element, length, ..
            } => {
                let count = u64::from(length.unwrap_or(0));
                (
                    element.scalars.saturating_mul(count),
                    element.parts * count,
                    element.tracked && count > 0,
                    element.depth + 1,
                )
            }
            Shape::Struct(members) => {
                members
                    .iter()
                    .fold((0u64, 0, false, 0), |sum, Member { ty, .. }| {
                        (
                            sum.0.saturating_add(ty.scalars),
                            sum.1 + ty.parts,
                            sum.2 || ty.tracked,
                            sum.3.max(ty.depth + 1),
                        )
                    })
            }
            Shape::Cooperative { .. } | Shape::Other => (0, 1, false, 0),
        };
        let tracked = tracked && parts <= MAX_TRACKED_PARTS;
        Arc::new(Self {
            shape,
            scalars,
            tracked,
            parts: if tracked { parts } else { 1 },
            depth,
        })
    }

    /// `known` holds the module's types so far. `None` if the type nests too deeply.
    pub fn lower(
        module: &naga::Module,
        known: &[Arc<Self>],
        inner: &TypeInner,
    ) -> Option<Arc<Self>> {
        let vector = |size: naga::VectorSize, scalar: Scalar| {
            let element = Self::new(Shape::Scalar(scalar));
            Self::new(Shape::Sequence {
                element,
                length: Some(size as u32),
                stride: scalar.width.into(),
                is_vector: true,
            })
        };
        let shape = match *inner {
            TypeInner::Scalar(scalar) => Shape::Scalar(scalar),
            TypeInner::Atomic(scalar) => Shape::Atomic(scalar),
            TypeInner::Vector { size, scalar } => return Some(vector(size, scalar)),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => {
                let stride = (rows as u32).next_power_of_two() * u32::from(scalar.width);
                Shape::Sequence {
                    element: vector(rows, scalar),
                    length: Some(columns as u32),
                    stride,
                    is_vector: false,
                }
            }
            TypeInner::Array { base, size, stride } => {
                let length = match size.resolve(module.to_ctx()) {
                    Ok(naga::proc::IndexableLength::Known(length)) => Some(length),
                    _ => None,
                };
                Shape::Sequence {
                    element: known[base.index()].clone(),
                    length,
                    stride,
                    is_vector: false,
                }
            }
            TypeInner::Struct { ref members, .. } => {
                let lower = |member: &naga::StructMember| Member {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset,
                    ty: known[member.ty.index()].clone(),
                };
                Shape::Struct(members.iter().map(lower).collect())
            }
            TypeInner::CooperativeMatrix {
                columns,
                rows,
                scalar,
                ..
            } if columns == rows => Shape::Cooperative {
                side: rows as u32,
                scalar,
            },
            _ => Shape::Other,
        };
        Some(Self::new(shape)).filter(|ty| ty.depth <= MAX_TYPE_DEPTH)
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self.shape {
            Shape::Scalar(scalar) | Shape::Atomic(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The size without padding at the end, and without a runtime-sized array.
    pub fn bytes(&self) -> u64 {
        match &self.shape {
            Shape::Scalar(scalar) | Shape::Atomic(scalar) => scalar.width.into(),
            Shape::Sequence { length, stride, .. } => {
                u64::from(length.unwrap_or(0)) * u64::from(*stride)
            }
            Shape::Struct(members) => members
                .last()
                .map_or(0, |last| u64::from(last.offset) + last.ty.bytes()),
            Shape::Cooperative { .. } | Shape::Other => 0,
        }
    }

    /// For a cooperative matrix in `array`: its rows or columns, and the elements of the array in each.
    pub fn lines_in(&self, array: &Self) -> Option<[u32; 2]> {
        let (
            &Shape::Cooperative { side, scalar },
            Shape::Sequence {
                element,
                stride,
                is_vector: false,
                ..
            },
        ) = (&self.shape, &array.shape)
        else {
            return None;
        };
        let is_plain = !element.is_atomic() && (element.scalar().is_some() || element.is_vector());
        let is_packed =
            element.child(0).0.scalar() == Some(scalar) && element.bytes() == u64::from(*stride);
        (is_plain && is_packed).then(|| [side, side * u32::from(scalar.width) / stride])
    }

    pub fn is_vector(&self) -> bool {
        matches!(
            self.shape,
            Shape::Sequence {
                is_vector: true,
                ..
            }
        )
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.shape, Shape::Atomic(_))
    }

    /// The type and byte offset of a member or element.
    pub fn child(&self, index: u32) -> (&Self, u64) {
        match &self.shape {
            Shape::Sequence {
                element, stride, ..
            } => (element, u64::from(*stride) * u64::from(index)),
            Shape::Struct(members) => (
                &members[index as usize].ty,
                members[index as usize].offset.into(),
            ),
            _ => (self, 0),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = (&Self, u64)> {
        let count = match &self.shape {
            Shape::Sequence { length, .. } => length.unwrap_or(0),
            Shape::Struct(members) => members.len() as u32,
            _ => 0,
        };
        (0..count).map(|index| self.child(index))
    }

    /// The byte offset and stride of the runtime-sized array at the end, if there is one.
    pub fn runtime_array(&self) -> Option<(u32, u32)> {
        match &self.shape {
            &Shape::Sequence {
                length: None,
                stride,
                ..
            } => Some((0, stride)),
            Shape::Struct(members) => {
                let last = members.last()?;
                last.ty
                    .runtime_array()
                    .map(|(offset, stride)| (offset + last.offset, stride))
            }
            _ => None,
        }
    }

    /// The path, such as `.vertices[3].x`, to what lies at `offset`, and its type.
    pub fn path_to(&self, offset: u64, into_vectors: bool) -> (String, &Self) {
        let (step, index) = match &self.shape {
            Shape::Sequence {
                is_vector: true, ..
            } if !into_vectors => return (String::new(), self),
            &Shape::Sequence {
                stride, is_vector, ..
            } => {
                let index = (offset / u64::from(stride)) as u32;
                let component = ["x", "y", "z", "w"]
                    .get(index as usize)
                    .filter(|_| is_vector);
                (
                    component.map_or_else(|| format!("[{index}]"), |name| format!(".{name}")),
                    index,
                )
            }
            Shape::Struct(members) => {
                let index = members
                    .iter()
                    .rposition(|member| u64::from(member.offset) <= offset)
                    .unwrap_or(0);
                (format!(".{}", members[index].name), index as u32)
            }
            _ => return (String::new(), self),
        };
        let (child, start) = self.child(index);
        let (rest, ty) = child.path_to(offset - start, into_vectors);
        (step + &rest, ty)
    }
}

/// Stands for any type that the prover does not look into.
pub static OPAQUE: Type = Type {
    shape: Shape::Other,
    scalars: 0,
    tracked: false,
    parts: 1,
    depth: 0,
};
