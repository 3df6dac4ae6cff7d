//! What a runtime needs to bind a kernel's resources, or to refuse a launch.

use crate::ir::Global;
use crate::types::{Shape, Type};
use crate::{Kernel, Kind, Report, Severity, Verdict};
use naga::{AddressSpace, GlobalVariable, Module, Scalar, TypeInner};

/// The offset at which the listing of a uniform's scalars stops.
const MAX_UNIFORM_BYTES: u64 = 64 << 10;
const WORD_BYTES: usize = 4;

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
    /// The scalars among `leaves` that have 32 bits.
    pub fields: Vec<Field>,
}

/// A 32-bit scalar of a uniform or an immediate.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Field {
    /// The way to the scalar, such as `.sizes[2].x`. It is empty if the binding is that scalar.
    pub path: String,
    /// The offset in 32-bit words.
    pub word: usize,
    pub scalar: Scalar,
}

/// A scalar of a uniform or an immediate, of any width.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Leaf {
    /// The way to the scalar, written as for a [`Field`].
    pub path: String,
    /// The offset in bytes.
    pub offset: usize,
    pub scalar: Scalar,
}

/// The kind of memory that a binding lies in.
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

/// The type of a binding's scalars, if they all have the same.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    All(Scalar),
    Mixed,
}

impl Binding {
    /// Describes a global, or returns `None` if it is memory that nobody binds.
    fn of(module: &Module, variable: &GlobalVariable, global: &Global) -> Option<Self> {
        let naga_type = &module.types[variable.ty].inner;
        let space = BindingSpace::of(global, naga_type)?;
        let runtime_array = global.ty.runtime_array();
        let fixed_bytes = match runtime_array {
            Some(array) => array.offset,
            None => naga_type.size(module.to_ctx()),
        };
        let mut leaves = Vec::new();
        if matches!(space, BindingSpace::Uniform | BindingSpace::Immediate) {
            collect_leaves(&global.ty, &global.ty, 0, &mut leaves);
        }
        Some(Self {
            name: global.name.clone(),
            // An immediate has no group and no binding number.
            group: variable.binding.map_or(0, |slot| slot.group),
            binding: variable.binding.map_or(0, |slot| slot.binding),
            space,
            fixed_bytes,
            stride: runtime_array.map(|array| array.stride),
            element: Element::of(&global.ty),
            is_written: global.is_written,
            fields: leaves.iter().filter_map(Leaf::as_field).collect(),
            leaves,
        })
    }
}

impl Leaf {
    /// Returns the offset of the first byte after the scalar.
    pub fn end(&self) -> usize {
        self.offset + usize::from(self.scalar.width)
    }

    fn as_field(&self) -> Option<Field> {
        (usize::from(self.scalar.width) == WORD_BYTES).then(|| Field {
            path: self.path.clone(),
            word: self.offset / WORD_BYTES,
            scalar: self.scalar,
        })
    }
}

/// Appends the scalars of `part`, which lies at `start` in `whole`.
fn collect_leaves(whole: &Type, part: &Type, start: u64, leaves: &mut Vec<Leaf>) {
    if let Some(scalar) = part.scalar() {
        leaves.push(Leaf {
            path: whole.path_to_scalar(start),
            offset: start as usize,
            scalar,
        });
    }
    for child in part.children() {
        let offset = start + child.offset;
        if offset >= MAX_UNIFORM_BYTES {
            break;
        }
        collect_leaves(whole, child.ty, offset, leaves);
    }
}

impl BindingSpace {
    fn of(global: &Global, naga_type: &TypeInner) -> Option<Self> {
        let is_binding_array = matches!(naga_type, TypeInner::BindingArray { .. });
        let space = match global.space {
            AddressSpace::Private | AddressSpace::WorkGroup => return None,
            _ if is_binding_array => Self::Other,
            AddressSpace::Uniform => Self::Uniform,
            AddressSpace::Immediate => Self::Immediate,
            AddressSpace::Storage { .. } if global.is_read_write_storage() => Self::ReadWrite,
            AddressSpace::Storage { .. } => Self::ReadOnly,
            _ => Self::Other,
        };
        Some(space)
    }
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
            _ => Self::Mixed,
        }
    }
}

impl Kernel {
    /// Returns the resources that the entry point uses, in the order of the module's globals.
    #[doc(hidden)]
    pub fn bindings(&self) -> Vec<Binding> {
        let module = &self.ir.module;
        let mut bindings = Vec::new();
        for (handle, variable) in module.global_variables.iter() {
            let global = &self.ir.globals[handle.index()];
            if global.is_used {
                bindings.extend(Binding::of(module, variable, global));
            }
        }
        bindings
    }

    /// Returns `report` with one more finding, which says why a runtime refuses its launch.
    #[doc(hidden)]
    pub fn refusal(&self, mut report: Report, message: &str, help: &str) -> Report {
        let finding = self.finding(Kind::Launch, Severity::Undecided, message.into());
        let findings = &mut report.findings;
        let first_warning = findings.partition_point(|other| other.severity < Severity::Warning);
        findings.insert(first_warning, finding.with_help(help));
        report.verdict = report.verdict.max(Verdict::Undecided);
        report
    }
}
