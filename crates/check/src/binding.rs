//! What a runtime needs to know to bind a kernel's resources.

use crate::Kernel;
use crate::inputs::follow;
use crate::types::{Shape, Type};
use naga::{AddressSpace, Scalar, StorageAccess};

/// A resource that the entry point uses.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub group: u32,
    pub binding: u32,
    pub space: BindingSpace,
    /// The size in bytes, up to the runtime-sized array if there is one.
    pub fixed_bytes: u32,
    /// The stride of the runtime-sized array.
    pub stride: Option<u32>,
    pub element: Element,
    pub is_written: bool,
    /// The 32-bit scalars of a uniform or an immediate.
    pub fields: Vec<Field>,
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for the binding itself, else such as `.sizes[2].x`.
    pub path: String,
    /// The offset in 32-bit words.
    pub word: usize,
    pub scalar: Scalar,
}

fn fields(ty: &Type) -> Vec<Field> {
    const MAX_UNIFORM_BYTES: u64 = 64 << 10;
    let field = |offset: u64| {
        let (path, leaf) = ty.path_to(offset, true);
        let scalar = leaf.scalar().filter(|scalar| scalar.width == 4)?;
        // Padding leads to the scalar before it.
        let is_padding = follow(ty, &path).map(|(start, _)| start) != Ok(offset);
        (!is_padding).then_some(Field { path, word: offset as usize / 4, scalar })
    };
    (0..ty.bytes().min(MAX_UNIFORM_BYTES)).step_by(4).filter_map(field).collect()
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingSpace {
    Uniform,
    Immediate,
    ReadOnly,
    ReadWrite,
    /// A texture or sampler.
    Other,
}

/// What all the scalars of a binding are.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    All(Scalar),
    Mixed,
}

impl Element {
    fn of(ty: &Type) -> Self {
        match &ty.shape {
            &(Shape::Scalar(scalar) | Shape::Atomic(scalar)) => Self::All(scalar),
            Shape::Sequence { element, .. } => Self::of(element),
            Shape::Struct(members) => {
                let mut elements = members.iter().map(|member| Self::of(&member.ty));
                let first = elements.next().unwrap_or(Self::Mixed);
                if elements.all(|element| element == first) { first } else { Self::Mixed }
            }
            Shape::Cooperative { .. } | Shape::Other => Self::Mixed,
        }
    }
}

impl Kernel {
    #[doc(hidden)]
    pub fn bindings(&self) -> Vec<Binding> {
        let module = &self.program.module;
        let globals = module.global_variables.iter().zip(&self.program.globals).filter(|(_, global)| global.is_used);
        let describe = |((_, variable), global): ((_, &naga::GlobalVariable), &crate::program::Global)| {
            let space = match global.space {
                AddressSpace::Private | AddressSpace::WorkGroup => return None,
                AddressSpace::Uniform => BindingSpace::Uniform,
                AddressSpace::Immediate => BindingSpace::Immediate,
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => BindingSpace::ReadWrite,
                AddressSpace::Storage { .. } => BindingSpace::ReadOnly,
                _ => BindingSpace::Other,
            };
            let array = global.ty.runtime_array();
            let (group, binding) = variable.binding.map_or((0, 0), |slot| (slot.group, slot.binding));
            Some(Binding {
                name: global.name.clone(),
                group,
                binding,
                space,
                fixed_bytes: array
                    .map_or_else(|| module.types[variable.ty].inner.size(module.to_ctx()), |array| array.0),
                stride: array.map(|array| array.1),
                element: Element::of(&global.ty),
                is_written: global.is_written,
                fields: if matches!(space, BindingSpace::Uniform | BindingSpace::Immediate) {
                    fields(&global.ty)
                } else {
                    Vec::new()
                },
            })
        };
        globals.filter_map(describe).collect()
    }
}
