//! What a runtime needs to bind a kernel's resources, or to refuse a launch.

use crate::influence::{Path, deciding_parts};
use crate::ir::{Global, KernelIr};
use crate::types::{Shape, Type, word_sign};
use crate::{Kernel, Kind, Report, Severity, Verdict};
use naga::{
    AddressSpace, GlobalVariable, ImageClass, ImageDimension, Scalar, ScalarKind, TypeInner,
};

/// The offset at which the listing of a uniform's scalars stops.
const MAX_UNIFORM_BYTES: u64 = 64 << 10;
/// The same for the integers of read-only storage. Sizes and counts lie at its start.
const MAX_STORAGE_BYTES: u64 = 1 << 10;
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
    /// What it takes, if that is one texture or one sampler.
    pub handle: Option<Handle>,
}

/// A texture or a sampler, as the entry point uses it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Handle {
    Texture {
        dimension: ImageDimension,
        is_array: bool,
        class: ImageClass,
        is_sampled: bool,
    },
    Sampler {
        compares: bool,
        /// Whether every texture that it samples holds floats that can be filtered.
        may_filter: bool,
    },
}

/// The layout of a variable as elements of one type. One that is no array is a single element.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Elements {
    /// The scalars of one element, by rising offset.
    pub leaves: Vec<Leaf>,
    /// The distance between two elements, if it is an array.
    pub stride: Option<u32>,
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
    fn of(ir: &KernelIr, variable: &GlobalVariable, global: &Global) -> Option<Self> {
        let module = &ir.module;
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
            handle: Handle::of(ir, global, naga_type),
        })
    }
}

impl Handle {
    fn of(ir: &KernelIr, global: &Global, naga_type: &TypeInner) -> Option<Self> {
        let holds_floats = |&texture: &usize| {
            let class = ir.globals[texture].texture().map(|texture| texture.class);
            matches!(
                class,
                Some(ImageClass::Sampled {
                    kind: ScalarKind::Float,
                    ..
                })
            )
        };
        match *naga_type {
            TypeInner::Image {
                dim,
                arrayed,
                class,
            } => Some(Self::Texture {
                dimension: dim,
                is_array: arrayed,
                class,
                is_sampled: !global.sampled_with.is_empty(),
            }),
            TypeInner::Sampler { comparison } => Some(Self::Sampler {
                compares: comparison,
                may_filter: global.sampled_with.iter().all(holds_floats),
            }),
            _ => None,
        }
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

/// The integers of one variable that a verdict can depend on, while they are listed.
struct DecidingFields<'a> {
    whole: &'a Type,
    /// The offset at which the listing stops.
    end: u64,
    fields: Vec<Field>,
}

impl DecidingFields<'_> {
    /// Appends those of `part`, which lies at `start`. `paths` lead on from there.
    fn collect(&mut self, part: &Type, start: u64, paths: &[&[Option<u32>]]) {
        if let Some(scalar) = part.scalar() {
            if word_sign(scalar).is_some() {
                self.fields.push(Field {
                    path: self.whole.path_to_scalar(start),
                    word: start as usize / WORD_BYTES,
                    scalar,
                });
            }
            return;
        }
        let count = match &part.shape {
            Shape::Sequence { length, .. } => length.unwrap_or(u32::MAX),
            Shape::Struct(members) => members.len() as u32,
            _ => 0,
        };
        for index in 0..count {
            let child = part.child(index);
            if start + child.offset >= self.end {
                break;
            }
            let mut onward = Vec::new();
            for &path in paths {
                match path {
                    [] => onward.push(path),
                    [step, rest @ ..] if step.is_none_or(|step| step == index) => onward.push(rest),
                    _ => {}
                }
            }
            if !onward.is_empty() {
                self.collect(child.ty, start + child.offset, &onward);
            }
        }
    }
}

fn deciding_fields(binding: &Binding, whole: &Type, mut paths: Vec<Path>) -> Vec<Field> {
    let end = match binding.space {
        _ if paths.is_empty() => return Vec::new(),
        BindingSpace::Uniform | BindingSpace::Immediate => MAX_UNIFORM_BYTES,
        BindingSpace::ReadOnly => MAX_STORAGE_BYTES,
        BindingSpace::ReadWrite | BindingSpace::Other => return Vec::new(),
    };
    paths.sort_unstable();
    paths.dedup();
    let mut listing = DecidingFields {
        whole,
        end,
        fields: Vec::new(),
    };
    listing.collect(whole, 0, &Vec::from_iter(paths.iter().map(Vec::as_slice)));
    listing.fields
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
                bindings.extend(Binding::of(&self.ir, variable, global));
            }
        }
        bindings
    }

    /// Does what [`bindings`](Self::bindings) does, but the `fields` are the integers that a verdict
    /// can depend on, those at the start of read-only storage included.
    #[doc(hidden)]
    pub fn deciding_bindings(&self) -> Vec<Binding> {
        let mut bindings = self.bindings();
        for (global, paths) in self.ir.globals.iter().zip(deciding_parts(&self.ir)) {
            if let Some(binding) = bindings
                .iter_mut()
                .find(|binding| binding.name == global.name)
            {
                binding.fields = deciding_fields(binding, &global.ty, paths);
            }
        }
        bindings
    }

    /// Returns the layout of a variable's elements. Returns `None` if the entry point does not use it,
    /// or if it is a struct that ends in a runtime-sized array beside other members.
    #[doc(hidden)]
    pub fn elements_of(&self, variable: &str) -> Option<Elements> {
        let mut ty: &Type = &self.ir.globals[self.find_global(variable).ok()??].ty;
        while let Shape::Struct(members) = &ty.shape
            && ty.runtime_array().is_some()
        {
            let [only] = &members[..] else { return None };
            ty = &only.ty;
        }
        let mut stride = None;
        if let Shape::Sequence {
            element,
            stride: distance,
            is_vector: false,
            ..
        } = &ty.shape
        {
            stride = Some(*distance);
            ty = element;
        }
        let mut leaves = Vec::new();
        collect_leaves(ty, ty, 0, &mut leaves);
        Some(Elements { leaves, stride })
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
