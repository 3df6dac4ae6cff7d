//! What a runtime needs to bind a kernel's resources, or to refuse a launch.

use crate::types::{Shape, Type};
use crate::{Finding, Kernel, Kind, Report, Severity, Verdict};
use naga::{AddressSpace, Scalar, StorageAccess, TypeInner};

const MAX_UNIFORM_BYTES: u64 = 64 << 10;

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
    /// The scalars of a uniform or an immediate, by rising offset.
    pub leaves: Vec<Leaf>,
    /// Those of them that have 32 bits.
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

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Leaf {
    /// As in [`Field`].
    pub path: String,
    /// The offset in bytes.
    pub offset: usize,
    pub scalar: Scalar,
}

impl Leaf {
    pub fn end(&self) -> usize {
        self.offset + usize::from(self.scalar.width)
    }
}

/// Appends the scalars of `part`, which lies at `start` in `whole`.
fn collect_leaves(whole: &Type, part: &Type, start: u64, leaves: &mut Vec<Leaf>) {
    if let Some(scalar) = part.scalar() {
        leaves.push(Leaf {
            path: whole.path_to(start, true).0,
            offset: start as usize,
            scalar,
        });
    }
    for (child, offset) in part.children() {
        if start + offset >= MAX_UNIFORM_BYTES {
            break;
        }
        collect_leaves(whole, child, start + offset, leaves);
    }
}

fn fields(leaves: &[Leaf]) -> Vec<Field> {
    let words = leaves.iter().filter(|leaf| leaf.scalar.width == 4);
    words
        .map(|leaf| Field {
            path: leaf.path.clone(),
            word: leaf.offset / 4,
            scalar: leaf.scalar,
        })
        .collect()
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingSpace {
    Uniform,
    Immediate,
    ReadOnly,
    ReadWrite,
    /// A texture, a sampler or an array of bindings.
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
                if elements.all(|element| element == first) {
                    first
                } else {
                    Self::Mixed
                }
            }
            Shape::Cooperative { .. } | Shape::Other => Self::Mixed,
        }
    }
}

impl Kernel {
    #[doc(hidden)]
    pub fn bindings(&self) -> Vec<Binding> {
        let module = &self.ir.module;
        let globals = module
            .global_variables
            .iter()
            .zip(&self.ir.globals)
            .filter(|(_, global)| global.is_used);
        let describe =
            |((_, variable), global): ((_, &naga::GlobalVariable), &crate::ir::Global)| {
                let space = match global.space {
                    AddressSpace::Private | AddressSpace::WorkGroup => return None,
                    _ if matches!(
                        module.types[variable.ty].inner,
                        TypeInner::BindingArray { .. }
                    ) =>
                    {
                        BindingSpace::Other
                    }
                    AddressSpace::Uniform => BindingSpace::Uniform,
                    AddressSpace::Immediate => BindingSpace::Immediate,
                    AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                        BindingSpace::ReadWrite
                    }
                    AddressSpace::Storage { .. } => BindingSpace::ReadOnly,
                    _ => BindingSpace::Other,
                };
                let array = global.ty.runtime_array();
                let (group, binding) = variable
                    .binding
                    .map_or((0, 0), |slot| (slot.group, slot.binding));
                let mut leaves = Vec::new();
                if matches!(space, BindingSpace::Uniform | BindingSpace::Immediate) {
                    collect_leaves(&global.ty, &global.ty, 0, &mut leaves);
                }
                Some(Binding {
                    name: global.name.clone(),
                    group,
                    binding,
                    space,
                    fixed_bytes: array.map_or_else(
                        || module.types[variable.ty].inner.size(module.to_ctx()),
                        |array| array.0,
                    ),
                    stride: array.map(|array| array.1),
                    element: Element::of(&global.ty),
                    is_written: global.is_written,
                    fields: fields(&leaves),
                    leaves,
                })
            };
        globals.filter_map(describe).collect()
    }

    /// `report`, with a finding that says why a runtime refuses its launch.
    #[doc(hidden)]
    pub fn refusal(&self, mut report: Report, message: &str, help: &str) -> Report {
        let finding = Finding::new(
            &self.source,
            Kind::Launch,
            Severity::Undecided,
            self.entry_span,
            message.into(),
        );
        let before_warnings = report
            .findings
            .partition_point(|finding| finding.severity < Severity::Warning);
        report
            .findings
            .insert(before_warnings, finding.with_help(help));
        report.verdict = report.verdict.max(Verdict::Undecided);
        report
    }
}
