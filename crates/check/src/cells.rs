//! A mark for each scalar of a buffer or texel of a texture, to find one that is not written.

use crate::domain::Size;
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::types::{Shape, Type};

/// The most marks of one output.
const MAX_CELLS: u64 = 1 << 25;
/// The size of the narrowest scalar, and so of a cell of a buffer.
pub const CELL_BYTES: u64 = 2;

pub struct Cells<'a> {
    ty: &'a Type,
    /// The extents of a texture, or the length of a buffer's runtime-sized array if it has one.
    sizes: Vec<u32>,
    is_marked: Vec<bool>,
}

impl Inputs {
    /// Returns the sizes of an output, unless the launch leaves one open.
    fn sizes_of(&self, ir: &KernelIr, global: usize) -> Option<Vec<u32>> {
        let ty = &ir.globals[global].ty;
        let sizes = match ty.texture() {
            Some(texture) => texture
                .bounds()
                .map(|extent| Size::Extent(global, extent))
                .collect(),
            None => Vec::from_iter(ty.runtime_array().map(|_| Size::Length(global))),
        };
        sizes.into_iter().map(|size| self.size(size)).collect()
    }

    /// Returns whether the launch says how many elements an output has.
    pub fn has_size_of(&self, ir: &KernelIr, global: usize) -> bool {
        self.sizes_of(ir, global).is_some()
    }

    /// Returns the path of an output's first element, unless the launch gives it none.
    pub fn first_element_of(&self, ir: &KernelIr, global: usize) -> Option<Vec<u32>> {
        let ty = &ir.globals[global].ty;
        let sizes = self.sizes_of(ir, global).unwrap_or_default();
        let depth = ty
            .texture()
            .map_or(ty.depth.min(1) as usize, |texture| texture.bounds().count());
        (!sizes.contains(&0)).then(|| vec![0; depth])
    }

    /// Returns the cells of an output, none of them marked, unless they are open or too many.
    pub fn cells_of<'a>(&self, ir: &'a KernelIr, global: usize) -> Option<Cells<'a>> {
        let ty = &ir.globals[global].ty;
        let sizes = self.sizes_of(ir, global)?;
        let elements: u64 = sizes.iter().copied().map(u64::from).product();
        let count = match ty.runtime_array() {
            _ if ty.texture().is_some() => elements,
            Some(array) => {
                (u64::from(array.offset) + u64::from(array.stride) * elements) / CELL_BYTES
            }
            None => ty.bytes() / CELL_BYTES,
        };
        (count <= MAX_CELLS).then(|| Cells {
            ty,
            sizes,
            is_marked: vec![false; count as usize],
        })
    }
}

impl Cells<'_> {
    pub fn count(&self) -> usize {
        self.is_marked.len()
    }

    /// Marks the texel that has these coordinates, or else the `bytes` from this one offset on.
    pub fn mark(
        &mut self,
        place: impl DoubleEndedIterator<Item = u64> + ExactSizeIterator,
        bytes: u64,
    ) {
        let cells = if self.ty.texture().is_some() {
            let digits = place.zip(&self.sizes).rev();
            let texel = digits.fold(0, |high, (digit, &radix)| high * u64::from(radix) + digit);
            texel..texel + 1
        } else {
            let offset: u64 = place.sum();
            offset / CELL_BYTES..(offset + bytes) / CELL_BYTES
        };
        if let Some(cells) = self
            .is_marked
            .get_mut(cells.start as usize..cells.end as usize)
        {
            cells.fill(true);
        }
    }

    /// Returns the path of the first scalar or texel that is not marked. Padding needs no mark.
    pub fn first_unmarked(&self) -> Option<Vec<u32>> {
        if self.ty.texture().is_none() {
            let mut path = self.unmarked_in(self.ty, 0)?;
            path.reverse();
            return Some(path);
        }
        let mut texel = self.is_marked.iter().position(|&is_marked| !is_marked)? as u32;
        let digits = self.sizes.iter().map(|&radix| {
            let digit = texel % radix;
            texel /= radix;
            digit
        });
        Some(digits.collect())
    }

    /// Returns, from its end, the path to an unmarked scalar in the part of type `ty` at `offset`.
    fn unmarked_in(&self, ty: &Type, offset: u64) -> Option<Vec<u32>> {
        let count = match &ty.shape {
            Shape::Sequence { length, .. } => length.unwrap_or_else(|| self.sizes[0]),
            Shape::Struct(members) => members.len() as u32,
            _ => return (!self.is_marked[(offset / CELL_BYTES) as usize]).then(Vec::new),
        };
        (0..count).find_map(|index| {
            let child = ty.child(index);
            let mut path = self.unmarked_in(child.ty, offset + child.offset)?;
            path.push(index);
            Some(path)
        })
    }
}
