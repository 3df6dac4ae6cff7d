//! How much workgroup memory a kernel takes.
//!
//! naga lays a `bool` out in one byte, where WGSL and the drivers take four. So every type is laid out
//! again, with the padding that naga's layout shows to have been asked for.

use crate::ir::KernelIr;
use crate::source::{Source, blank_comments};
use naga::proc::Layouter;
use naga::{Scalar, StructMember, TypeInner};

/// WebGPU counts each variable up to a multiple of this.
const VARIABLE_ALIGNMENT: u64 = 16;
const BOOL_BYTES: u64 = 4;

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

pub fn workgroup_bytes(ir: &KernelIr, source: &Source) -> u64 {
    let module = &ir.module;
    let mut naga = Layouter::default();
    naga.update(module.to_ctx())
        .expect("naga has laid these types out in validation");
    // naga orders each type after those within it.
    let mut layouts: Vec<Layout> = Vec::new();
    for (handle, ty) in module.types.iter() {
        let as_naga = Layout {
            size: naga[handle].size.into(),
            alignment: (naga[handle].alignment * 1).into(),
        };
        let layout = match ty.inner {
            TypeInner::Scalar(Scalar::BOOL)
            | TypeInner::Vector {
                scalar: Scalar::BOOL,
                ..
            } => Layout {
                size: BOOL_BYTES * as_naga.size,
                alignment: BOOL_BYTES * as_naga.alignment,
            },
            TypeInner::Array { base, stride, .. } => {
                let element = layouts[base.index()];
                let length = as_naga.size / u64::from(stride);
                Layout {
                    size: length * element.size.next_multiple_of(element.alignment),
                    ..element
                }
            }
            TypeInner::Struct { ref members, span } => {
                let text = module
                    .types
                    .get_span(handle)
                    .to_range()
                    .and_then(|range| source.text.get(range));
                struct_layout(
                    members,
                    span,
                    largest_align(text.unwrap_or_default()),
                    &naga,
                    &layouts,
                )
            }
            _ => as_naga,
        };
        layouts.push(layout);
    }
    let mut bytes = 0;
    for ((_, variable), global) in module.global_variables.iter().zip(&ir.globals) {
        if global.is_used && global.is_workgroup() {
            bytes += layouts[variable.ty.index()]
                .size
                .next_multiple_of(VARIABLE_ALIGNMENT);
        }
    }
    bytes
}

/// The largest `@align` of a struct's declaration that is a plain number. naga does not pass it on to the types
/// around the struct.
fn largest_align(declaration: &str) -> u64 {
    let number = |attribute: &str| {
        let argument = attribute
            .trim_start()
            .strip_prefix("align")?
            .trim_start()
            .strip_prefix('(')?;
        argument
            .split([')', ','])
            .next()?
            .trim()
            .trim_end_matches(['u', 'i'])
            .parse()
            .ok()
    };
    blank_comments(declaration)
        .split('@')
        .filter_map(number)
        .max()
        .unwrap_or(1)
}

/// naga keeps no `@size` or `@align`, only the offsets that follow from them. A gap that plain alignment
/// does not explain is taken for the `@size` of the member before it.
fn struct_layout(
    members: &[StructMember],
    span: u32,
    least_alignment: u64,
    naga: &Layouter,
    layouts: &[Layout],
) -> Layout {
    let naga_alignment = members
        .iter()
        .map(|member| naga[member.ty].alignment * 1)
        .max()
        .unwrap_or(1);
    let mut whole = Layout {
        size: 0,
        alignment: least_alignment,
    };
    for (at, member) in members.iter().enumerate() {
        let (next_offset, next_alignment) = match members.get(at + 1) {
            Some(next) => (next.offset, naga[next.ty].alignment * 1),
            None => (span, naga_alignment),
        };
        let plain_end = u64::from(member.offset) + u64::from(naga[member.ty].size);
        let is_padded = u64::from(next_offset) > plain_end.next_multiple_of(next_alignment.into());
        let own = layouts[member.ty.index()];
        let size = if is_padded {
            own.size.max((next_offset - member.offset).into())
        } else {
            own.size
        };
        whole.size = whole.size.next_multiple_of(own.alignment) + size;
        whole.alignment = whole.alignment.max(own.alignment);
    }
    Layout {
        size: whole.size.next_multiple_of(whole.alignment),
        ..whole
    }
}
