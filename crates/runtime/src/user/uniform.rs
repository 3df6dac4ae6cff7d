//! A Rust value for a uniform or an immediate, and whether it fits the variable.
//!
//! Rust tells the scalar type of a primitive or of an array of them, so those are compared with the
//! variable field by field. Of a struct it tells only the size and the alignment.

use smallvec::SmallVec;
use wgpu::naga::{Scalar, ScalarKind};
use wgsure_check::internal::{Binding, Element, Leaf};
use wgsure_plan::admission::Words;

/// Below this, an integer has the bits of a subnormal f32, and an f32 holds every whole number.
const SMALL: u32 = 1 << 23;

pub struct Uniform {
    bytes: SmallVec<[u8; 64]>,
    type_name: &'static str,
    alignment: usize,
}

impl Uniform {
    pub fn new<T: bytemuck::NoUninit>(value: &T) -> Self {
        let bytes = SmallVec::from_slice(bytemuck::bytes_of(value));
        Self {
            bytes,
            type_name: std::any::type_name::<T>(),
            alignment: align_of::<T>(),
        }
    }

    /// An error is the rest of a sentence that starts with the variable's name.
    pub fn require_fit(&self, binding: &Binding) -> Result<(), String> {
        self.require_size(binding)?;
        self.require_types(binding)
    }

    /// Returns the contents of the variable.
    pub fn words(&self, binding: &Binding) -> Words {
        let size = binding.fixed_bytes as usize;
        let mut words = Words::from_elem(0, size.div_ceil(4));
        let used = self.bytes.len().min(size);
        bytemuck::cast_slice_mut(&mut words)[..used].copy_from_slice(&self.bytes[..used]);
        words
    }

    /// Padding at the end may be left out, or added up to a multiple of 16 bytes.
    fn require_size(&self, binding: &Binding) -> Result<(), String> {
        let size = binding.fixed_bytes as usize;
        let given = self.bytes.len();
        let is_cut_off = |leaf: &Leaf| leaf.end() > given;
        if !binding.leaves.last().is_some_and(is_cut_off) && given <= size.next_multiple_of(16) {
            return Ok(());
        }
        let mut problem = format!(
            "has {size} bytes in WGSL's layout, but the value, of type `{}`, has {given}",
            self.type_name
        );
        let cut_field = binding
            .leaves
            .iter()
            .find(|leaf| is_cut_off(leaf) && !leaf.path.is_empty());
        if let Some(leaf) = cut_field {
            problem += &format!(
                ", and ends before the end of `{}{}`",
                binding.name, leaf.path
            );
        }
        Err(problem)
    }

    fn require_types(&self, binding: &Binding) -> Result<(), String> {
        if let Some(scalar) = self.scalar() {
            if binding.element == Element::All(scalar) {
                return Ok(());
            }
            let is_one_integer =
                is_integer(scalar) && self.bytes.len() == usize::from(scalar.width);
            if let [leaf] = &binding.leaves[..]
                && is_one_integer
                && is_integer(leaf.scalar)
            {
                return self.require_range(scalar, leaf.scalar);
            }
            self.require_field_types(scalar, binding)?;
        }
        self.require_no_surplus(binding)
    }

    /// Compares a value whose elements are all of type `given` with each field of the variable.
    fn require_field_types(&self, given: Scalar, binding: &Binding) -> Result<(), String> {
        let is_mixed = binding.element == Element::Mixed;
        for leaf in &binding.leaves {
            if self.carries(given, leaf, is_mixed) {
                continue;
            }
            let place = if leaf.path.is_empty() {
                String::new()
            } else {
                format!(" at `{}`", leaf.path)
            };
            let wanted = type_name(leaf.scalar);
            return Err(format!(
                "holds {wanted}{place}, but the value is of type `{}`; convert it to {wanted}",
                self.type_name
            ));
        }
        Ok(())
    }

    /// A 64-bit field in place of a 32-bit one pushes data past the end, where only padding
    /// belongs.
    fn require_no_surplus(&self, binding: &Binding) -> Result<(), String> {
        let surplus = self
            .bytes
            .get(binding.fixed_bytes as usize..)
            .unwrap_or_default();
        if self.alignment == 8 && surplus.iter().any(|&byte| byte != 0) {
            return Err(format!(
                "has {} bytes, but the value, of type `{}`, has data past them; give each field the type that it \
                 has in WGSL, such as f32 for f64 and u32 for usize",
                binding.fixed_bytes, self.type_name
            ));
        }
        Ok(())
    }

    /// Returns the scalar of a primitive, or of arrays of one. Only the name of the type tells that
    /// for an array of any length.
    fn scalar(&self) -> Option<Scalar> {
        let name = self.type_name.trim_start_matches('[').split(';').next()?;
        let width = size_of::<usize>() as u8;
        Some(match name {
            "f32" => Scalar::F32,
            "f64" => Scalar::F64,
            "u32" => Scalar::U32,
            "u64" => Scalar::U64,
            "i32" => Scalar::I32,
            "i64" => Scalar::I64,
            "usize" => Scalar {
                kind: ScalarKind::Uint,
                width,
            },
            "isize" => Scalar {
                kind: ScalarKind::Sint,
                width,
            },
            _ => return None,
        })
    }

    /// One integer serves for another of any type that holds its value.
    fn require_range(&self, given: Scalar, wanted: Scalar) -> Result<(), String> {
        let value = self.integer(0, given);
        if value == self.integer(0, wanted) {
            return Ok(());
        }
        Err(format!(
            "holds {}, which has no value {value}",
            type_name(wanted)
        ))
    }

    /// Returns whether elements of type `given` can be meant as the contents of `leaf`.
    ///
    /// Unsigned integers carry the bits of any type, as `f32::to_bits` gives them, and so does any
    /// array for a struct of mixed types. But what looks like a plain number was not meant as bits.
    fn carries(&self, given: Scalar, leaf: &Leaf, is_mixed: bool) -> bool {
        let wanted = leaf.scalar;
        if given == wanted {
            return true;
        }
        if given.width == 8 && wanted.width < 8 {
            // Core WGSL has no 64-bit types, so they travel as pairs of u32.
            return wanted == Scalar::U32;
        }
        let are_bits = given.kind == ScalarKind::Uint || is_mixed;
        if given.width != wanted.width {
            return are_bits && is_integer(given);
        }
        let signed = Scalar {
            kind: ScalarKind::Sint,
            width: given.width,
        };
        let bits = self.integer(leaf.offset, signed);
        if !is_integer(given) {
            let is_plain_number = is_small_and_whole(f32::from_bits(bits as u32));
            return are_bits && given == Scalar::F32 && !is_plain_number;
        }
        if is_integer(wanted) {
            return are_bits || bits >= 0;
        }
        let is_plain_number = (1..SMALL.into()).contains(&bits.unsigned_abs());
        are_bits && !is_plain_number
    }

    /// Reads the integer of this type that starts at `offset` in the value.
    fn integer(&self, offset: usize, scalar: Scalar) -> i128 {
        let bytes = &self.bytes[offset..offset + usize::from(scalar.width)];
        match scalar {
            Scalar::I32 => bytemuck::pod_read_unaligned::<i32>(bytes).into(),
            Scalar::U32 => bytemuck::pod_read_unaligned::<u32>(bytes).into(),
            Scalar::I64 => bytemuck::pod_read_unaligned::<i64>(bytes).into(),
            _ => bytemuck::pod_read_unaligned::<u64>(bytes).into(),
        }
    }
}

/// Returns the name of a scalar type in WGSL.
pub fn type_name(scalar: Scalar) -> String {
    let letter = match scalar.kind {
        ScalarKind::Sint => 'i',
        ScalarKind::Uint => 'u',
        _ => 'f',
    };
    format!("{letter}{}", 8 * scalar.width)
}

fn is_integer(scalar: Scalar) -> bool {
    matches!(scalar.kind, ScalarKind::Sint | ScalarKind::Uint)
}

fn is_small_and_whole(value: f32) -> bool {
    value.fract() == 0.0 && (1.0..SMALL as f32).contains(&value.abs())
}
