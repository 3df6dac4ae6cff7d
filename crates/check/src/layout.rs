//! How much workgroup memory a kernel takes.
//!
//! naga lays a `bool` out in one byte, where WGSL and the drivers take four. So every type is laid
//! out again, with the padding that naga's layout shows to have been asked for.

use crate::ir::KernelIr;
use crate::source::{Source, blank_comments};
use naga::proc::Layouter;
use naga::{Handle, Module, Scalar, StructMember, TypeInner};

/// The multiple up to which WebGPU rounds the size of each variable.
const VARIABLE_ALIGNMENT: u64 = 16;
const BOOL_BYTES: u64 = 4;

/// The size and the alignment of a type, in bytes.
#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

/// The layouts of a module's types, by naga's rules and by WGSL's.
struct Layouts {
    naga: Layouter,
    wgsl: Vec<Layout>,
}

/// Returns the bytes of workgroup memory that the entry point uses.
pub fn workgroup_bytes(ir: &KernelIr, source: &Source) -> u64 {
    let layouts = Layouts::of(&ir.module, source);
    let mut bytes = 0;
    for (handle, variable) in ir.module.global_variables.iter() {
        let global = &ir.globals[handle.index()];
        if global.is_used && global.is_workgroup() {
            let size = layouts.by_wgsl(variable.ty).size;
            bytes += size.next_multiple_of(VARIABLE_ALIGNMENT);
        }
    }
    bytes
}

impl Layouts {
    fn of(module: &Module, source: &Source) -> Self {
        let mut naga = Layouter::default();
        naga.update(module.to_ctx())
            .expect("naga has laid these types out in validation");
        let mut layouts = Self {
            naga,
            wgsl: Vec::new(),
        };
        // naga orders each type after those within it.
        for (handle, _) in module.types.iter() {
            let layout = layouts.lay_out(module, source, handle);
            layouts.wgsl.push(layout);
        }
        layouts
    }

    fn by_naga(&self, ty: Handle<naga::Type>) -> Layout {
        Layout {
            size: self.naga[ty].size.into(),
            // naga gives an alignment as a number only through a product.
            alignment: (self.naga[ty].alignment * 1).into(),
        }
    }

    fn by_wgsl(&self, ty: Handle<naga::Type>) -> Layout {
        self.wgsl[ty.index()]
    }

    /// Lays out `ty` by WGSL's rules. The types within it must have been laid out.
    fn lay_out(&self, module: &Module, source: &Source, ty: Handle<naga::Type>) -> Layout {
        let by_naga = self.by_naga(ty);
        match module.types[ty].inner {
            TypeInner::Scalar(Scalar::BOOL)
            | TypeInner::Vector {
                scalar: Scalar::BOOL,
                ..
            } => Layout {
                size: BOOL_BYTES * by_naga.size,
                alignment: BOOL_BYTES * by_naga.alignment,
            },
            TypeInner::Array { base, stride, .. } => {
                let element = self.by_wgsl(base);
                let length = by_naga.size / u64::from(stride);
                Layout {
                    size: length * element.size.next_multiple_of(element.alignment),
                    alignment: element.alignment,
                }
            }
            TypeInner::Struct { ref members, span } => {
                let declaration = source.text_at(module.types.get_span(ty)).unwrap_or("");
                self.lay_out_struct(members, span, largest_align(declaration))
            }
            _ => by_naga,
        }
    }

    /// Lays out a struct to which naga gives `naga_size` bytes.
    ///
    /// naga keeps no `@size` or `@align`, only the offsets that follow from them. A gap that plain
    /// alignment does not explain is taken for the `@size` of the member before it.
    fn lay_out_struct(
        &self,
        members: &[StructMember],
        naga_size: u32,
        least_alignment: u64,
    ) -> Layout {
        let naga_alignment_of = |member: &StructMember| self.by_naga(member.ty).alignment;
        let naga_alignment = members.iter().map(naga_alignment_of).max().unwrap_or(1);
        let mut end = 0u64;
        let mut alignment = least_alignment;
        for (at, member) in members.iter().enumerate() {
            // After the last member comes the end of the struct.
            let next = members.get(at + 1);
            let next_offset = next.map_or(naga_size, |next| next.offset);
            let next_alignment = next.map_or(naga_alignment, naga_alignment_of);
            let naga_end = u64::from(member.offset) + self.by_naga(member.ty).size;
            let is_padded = u64::from(next_offset) > naga_end.next_multiple_of(next_alignment);

            let mut layout = self.by_wgsl(member.ty);
            if is_padded {
                layout.size = layout.size.max((next_offset - member.offset).into());
            }
            end = end.next_multiple_of(layout.alignment) + layout.size;
            alignment = alignment.max(layout.alignment);
        }
        Layout {
            size: end.next_multiple_of(alignment),
            alignment,
        }
    }
}

/// Returns the largest `@align` of a struct's declaration that is a plain number. naga does not
/// pass it on to the types around the struct.
fn largest_align(declaration: &str) -> u64 {
    let code = blank_comments(declaration);
    let attributes = code.split('@');
    attributes.filter_map(align_argument).max().unwrap_or(1)
}

/// Returns the number in text that starts like `align(16u)`.
fn align_argument(attribute: &str) -> Option<u64> {
    let after_name = attribute.trim_start().strip_prefix("align")?;
    let arguments = after_name.trim_start().strip_prefix('(')?;
    let literal = arguments.split([')', ',']).next()?.trim();
    literal.trim_end_matches(['u', 'i']).parse().ok()
}
