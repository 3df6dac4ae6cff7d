//! naga's types, reduced to what indexing and layout need.

use crate::texture::Texture;
use naga::proc::IndexableLength;
use naga::{Scalar, ScalarKind, TypeInner, VectorSize};
use smallvec::SmallVec;
use std::sync::Arc;

/// The deepest that a type may nest. Deeper ones are refused, so that walking one cannot exhaust
/// the stack.
pub const MAX_TYPE_DEPTH: u32 = 64;
/// The most parts of a composite whose integers the prover follows.
const MAX_TRACKED_PARTS: u64 = 64;
/// The names of a vector's components.
pub const COMPONENT_NAMES: [&str; 4] = ["x", "y", "z", "w"];
/// WGSL's other names for them.
const COLOUR_NAMES: [&str; 4] = ["r", "g", "b", "a"];
/// The bindings of a binding array are given offsets this far apart, which no buffer reaches.
pub const BINDING_STRIDE: u64 = 1 << 40;

/// The placeholder for any type that the prover does not look into.
pub static OPAQUE: Type = Type::leaf(Shape::Other);

#[derive(Debug)]
pub struct Type {
    pub shape: Shape,
    /// The number of scalars in a value, without a runtime-sized array.
    pub scalars: u64,
    /// Whether the prover follows the integers and booleans of a value one by one.
    pub tracked: bool,
    /// The number of symbolic values that the prover keeps for one value of the type.
    pub parts: u64,
    /// How deep the type nests. A scalar has a depth of 0.
    pub depth: u32,
}

#[derive(Debug)]
pub enum Shape {
    Scalar(Scalar),
    Atomic(Scalar),
    /// An array, a matrix or a vector. A vector is one memory location, and the others are many.
    Sequence {
        element: Arc<Type>,
        /// The number of elements. A runtime-sized array has none.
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
    /// A binding array. One whose type gives no length has none.
    Bindings {
        element: Arc<Type>,
        length: Option<u32>,
    },
    Texture(Texture),
    /// A pointer, a sampler or the like.
    Other,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    /// The offset in bytes from the start of the struct.
    pub offset: u32,
    pub ty: Arc<Type>,
}

/// A member or an element of a composite type.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    pub ty: &'a Type,
    /// The offset in bytes from the start of the composite.
    pub offset: u64,
}

/// How a cooperative matrix lies in an array. A line is one of its rows, or one of its columns.
#[derive(Clone, Copy)]
pub struct Lines {
    pub count: u32,
    /// The number of the array's elements in one line.
    pub length: u32,
}

/// The runtime-sized array at the end of a type.
#[derive(Clone, Copy)]
pub struct RuntimeArray {
    /// The offset in bytes at which the array starts.
    pub offset: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
}

/// Returns whether a 32-bit integer is signed, or `None` for any other scalar.
pub fn word_sign(scalar: Scalar) -> Option<bool> {
    match scalar {
        Scalar::I32 => Some(true),
        Scalar::U32 => Some(false),
        _ => None,
    }
}

impl Type {
    /// Returns a type that has no scalars to follow.
    const fn leaf(shape: Shape) -> Self {
        Self {
            shape,
            scalars: 0,
            tracked: false,
            parts: 1,
            depth: 0,
        }
    }

    fn new(shape: Shape) -> Arc<Self> {
        let mut ty = Self::leaf(shape);
        match &ty.shape {
            &(Shape::Scalar(scalar) | Shape::Atomic(scalar)) => {
                ty.scalars = 1;
                ty.tracked = word_sign(scalar).is_some() || scalar.kind == ScalarKind::Bool;
            }
            Shape::Sequence {
                element, length, ..
            } => {
                let count = u64::from(length.unwrap_or(0));
                ty.scalars = element.scalars.saturating_mul(count);
                ty.parts = element.parts * count;
                ty.tracked = element.tracked && count > 0;
                ty.depth = element.depth + 1;
            }
            Shape::Struct(members) => {
                ty.parts = 0;
                for member in members {
                    ty.scalars = ty.scalars.saturating_add(member.ty.scalars);
                    ty.parts += member.ty.parts;
                    ty.tracked |= member.ty.tracked;
                    ty.depth = ty.depth.max(member.ty.depth + 1);
                }
            }
            Shape::Bindings { element, .. } => ty.depth = element.depth + 1,
            Shape::Cooperative { .. } | Shape::Texture(_) | Shape::Other => {}
        }
        // A value that is not followed part by part is kept as one opaque value.
        if !ty.tracked || ty.parts > MAX_TRACKED_PARTS {
            ty.tracked = false;
            ty.parts = 1;
        }
        Arc::new(ty)
    }

    /// Converts one of naga's types, or returns `None` if it nests too deeply. `known` holds the
    /// module's types so far.
    pub fn lower(
        module: &naga::Module,
        known: &[Arc<Self>],
        inner: &TypeInner,
    ) -> Option<Arc<Self>> {
        let ty = Self::new(Shape::lower(module, known, inner));
        (ty.depth <= MAX_TYPE_DEPTH).then_some(ty)
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self.shape {
            Shape::Scalar(scalar) | Shape::Atomic(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Returns the size without padding at the end, and without a runtime-sized array.
    pub fn bytes(&self) -> u64 {
        match &self.shape {
            Shape::Scalar(scalar) | Shape::Atomic(scalar) => scalar.width.into(),
            Shape::Sequence { length, stride, .. } => {
                u64::from(length.unwrap_or(0)) * u64::from(*stride)
            }
            Shape::Struct(members) => match members.last() {
                Some(last) => u64::from(last.offset) + last.ty.bytes(),
                None => 0,
            },
            _ => 0,
        }
    }

    /// Returns how this cooperative matrix lies in `array`, or `None` unless the array's elements
    /// are the matrix's own scalars, or unpadded vectors of them.
    pub fn lines_in(&self, array: &Self) -> Option<Lines> {
        let Shape::Cooperative { side, scalar } = self.shape else {
            return None;
        };
        let Shape::Sequence {
            ref element,
            stride,
            is_vector: false,
            ..
        } = array.shape
        else {
            return None;
        };
        let element_scalar = match &element.shape {
            Shape::Scalar(own) => Some(*own),
            Shape::Sequence {
                element: component,
                is_vector: true,
                ..
            } => component.scalar(),
            _ => None,
        };
        if element_scalar != Some(scalar) || element.bytes() != u64::from(stride) {
            return None;
        }
        Some(Lines {
            count: side,
            length: side * u32::from(scalar.width) / stride,
        })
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

    /// Returns a member or an element. A type that has none, such as a scalar, is its own child.
    pub fn child(&self, index: u32) -> Child<'_> {
        match &self.shape {
            Shape::Sequence {
                element, stride, ..
            } => Child {
                ty: element,
                offset: u64::from(*stride) * u64::from(index),
            },
            Shape::Struct(members) => {
                let member = &members[index as usize];
                Child {
                    ty: &member.ty,
                    offset: member.offset.into(),
                }
            }
            Shape::Bindings { element, .. } => Child {
                ty: element,
                offset: BINDING_STRIDE.wrapping_mul(index.into()),
            },
            _ => Child {
                ty: self,
                offset: 0,
            },
        }
    }

    /// Returns each member or element, but for those of a runtime-sized array.
    pub fn children(&self) -> impl Iterator<Item = Child<'_>> {
        let count = match &self.shape {
            Shape::Sequence { length, .. } => length.unwrap_or(0),
            Shape::Struct(members) => members.len() as u32,
            _ => 0,
        };
        (0..count).map(|index| self.child(index))
    }

    /// Returns the runtime-sized array at the end of the type, if there is one.
    pub fn runtime_array(&self) -> Option<RuntimeArray> {
        match &self.shape {
            &Shape::Sequence {
                length: None,
                stride,
                ..
            } => Some(RuntimeArray { offset: 0, stride }),
            Shape::Struct(members) => {
                let last = members.last()?;
                let mut array = last.ty.runtime_array()?;
                array.offset += last.offset;
                Some(array)
            }
            Shape::Bindings { element, .. } => element.runtime_array(),
            _ => None,
        }
    }

    /// Returns the type of one binding: that of a binding array's elements, or else this type.
    pub fn binding(&self) -> &Self {
        match &self.shape {
            Shape::Bindings { element, .. } => element,
            _ => self,
        }
    }

    pub fn texture(&self) -> Option<Texture> {
        match self.shape {
            Shape::Texture(texture) => Some(texture),
            _ => None,
        }
    }

    /// Returns the indices and member numbers that `steps`, such as `.sizes[2].x`, stand for.
    pub fn indices_along(&self, steps: &str) -> Result<SmallVec<[u32; 4]>, String> {
        let mut indices = SmallVec::new();
        let mut ty = self;
        for step in steps.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let index = match &ty.shape {
                Shape::Struct(members) => member_index(members, step)?,
                &(Shape::Sequence { length, .. } | Shape::Bindings { length, .. }) => {
                    ty.element_index(length, step)?
                }
                _ => return Err(format!("a scalar has no part `{step}`")),
            };
            indices.push(index);
            ty = ty.child(index).ty;
        }
        Ok(indices)
    }

    /// Reads `step` as a number, or as the name of a component if this is a vector.
    fn element_index(&self, length: Option<u32>, step: &str) -> Result<u32, String> {
        let is_named =
            |&index: &usize| COMPONENT_NAMES[index] == step || COLOUR_NAMES[index] == step;
        let index = match (0..COMPONENT_NAMES.len()).find(is_named) {
            Some(component) if self.is_vector() => Some(component as u32),
            _ => step.parse().ok(),
        };
        match index {
            Some(index) if index < length.unwrap_or(u32::MAX) => Ok(index),
            _ => Err(format!("there is no element `{step}`")),
        }
    }

    /// Returns the path to the scalar at `offset`, such as `.vertices[3].x`.
    pub fn path_to_scalar(&self, offset: u64) -> String {
        self.path_until(offset, |_| false)
    }

    /// Returns the path to the memory location at `offset`, which may be a whole vector.
    pub fn path_to_location(&self, offset: u64) -> String {
        self.path_until(offset, Self::is_vector)
    }

    /// Returns the path towards `offset`, as far as a scalar or a type at which it `stops`.
    fn path_until(&self, offset: u64, stops: fn(&Self) -> bool) -> String {
        if stops(self) {
            return String::new();
        }
        let index;
        let step;
        match &self.shape {
            Shape::Sequence { stride, .. } => {
                index = (offset / u64::from(*stride)) as u32;
                step = match COMPONENT_NAMES.get(index as usize) {
                    Some(component) if self.is_vector() => format!(".{component}"),
                    _ => format!("[{index}]"),
                };
            }
            Shape::Struct(members) => {
                let starts_before = |member: &Member| u64::from(member.offset) <= offset;
                index = members.iter().rposition(starts_before).unwrap_or(0) as u32;
                step = format!(".{}", members[index as usize].name);
            }
            Shape::Bindings { .. } => {
                index = (offset / BINDING_STRIDE) as u32;
                step = format!("[{index}]");
            }
            _ => return String::new(),
        }
        let child = self.child(index);
        step + &child.ty.path_until(offset - child.offset, stops)
    }
}

fn member_index(members: &[Member], name: &str) -> Result<u32, String> {
    if let Some(index) = members.iter().position(|member| member.name == name) {
        return Ok(index as u32);
    }
    let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
    let names = names.join(", ");
    Err(format!(
        "there is no field `{name}`; the fields are: {names}"
    ))
}

/// Returns the length of an array, unless its type leaves that open.
fn fixed_length(module: &naga::Module, size: naga::ArraySize) -> Option<u32> {
    match size.resolve(module.to_ctx()) {
        Ok(IndexableLength::Known(length)) => Some(length),
        _ => None,
    }
}

impl Shape {
    fn lower(module: &naga::Module, known: &[Arc<Type>], inner: &TypeInner) -> Self {
        match *inner {
            TypeInner::Scalar(scalar) => Self::Scalar(scalar),
            TypeInner::Atomic(scalar) => Self::Atomic(scalar),
            TypeInner::Vector { size, scalar } => Self::vector(size, scalar),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => Self::Sequence {
                element: Type::new(Self::vector(rows, scalar)),
                length: Some(columns as u32),
                stride: (rows as u32).next_power_of_two() * u32::from(scalar.width),
                is_vector: false,
            },
            TypeInner::Array { base, size, stride } => Self::Sequence {
                element: known[base.index()].clone(),
                length: fixed_length(module, size),
                stride,
                is_vector: false,
            },
            TypeInner::Struct { ref members, .. } => {
                let lower_member = |member: &naga::StructMember| Member {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset,
                    ty: known[member.ty.index()].clone(),
                };
                Self::Struct(members.iter().map(lower_member).collect())
            }
            TypeInner::CooperativeMatrix {
                columns,
                rows,
                scalar,
                ..
            } if columns == rows => Self::Cooperative {
                side: rows as u32,
                scalar,
            },
            TypeInner::BindingArray { base, size } => Self::Bindings {
                element: known[base.index()].clone(),
                length: fixed_length(module, size),
            },
            TypeInner::Image {
                dim,
                arrayed,
                class,
            } => Self::Texture(Texture {
                dimension: dim,
                is_array: arrayed,
                class,
            }),
            _ => Self::Other,
        }
    }

    fn vector(size: VectorSize, scalar: Scalar) -> Self {
        Self::Sequence {
            element: Type::new(Self::Scalar(scalar)),
            length: Some(size as u32),
            stride: scalar.width.into(),
            is_vector: true,
        }
    }
}
