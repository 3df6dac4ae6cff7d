//! A launch with its names resolved against a kernel.

use crate::domain::{Domain, Size};
use crate::formula::{self, ArrayContents, Formulas, Point};
use crate::ir::Global;
use crate::texture::Extent;
use crate::types::{Shape, Type};
use crate::{Error, Kernel, Launch};
use naga::{AddressSpace, Scalar};
use rustc_hash::FxHashMap;
use std::sync::Arc;

const MAX_SUBGROUP_SIZE: u32 = 128;
const WORD_BYTES: u8 = 4;
/// The magnitude up to which an f64 holds every integer.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// What a launch gives, by the numbers of the kernel's globals. Where a size varies, these hold its
/// greatest value.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The workgroup counts. A lint has none.
    pub workgroups: Option<[u32; 3]>,
    /// The length of each global's runtime-sized array.
    pub lengths: Vec<Option<u32>>,
    /// The known 32-bit words, by global and byte offset. A 16-bit scalar has a word to itself.
    pub words: FxHashMap<(usize, u64), u32>,
    /// The known sizes of textures and binding arrays, by global.
    pub extents: FxHashMap<(usize, Extent), u32>,
    /// In a general proof, the ranges that the lengths and the words have in place of their values.
    pub domain: Option<Domain>,
    /// The launch's ranges and preconditions, if it has any.
    pub formulas: Option<Arc<Formulas>>,
    /// In one launch from within the ranges, the value of each variable. Otherwise it is empty.
    pub point: Point,
    /// The positions of the preconditions that may be relied on.
    pub required: Vec<usize>,
    /// In a replay, the words of which the preconditions speak.
    pub contents: Vec<ArrayContents>,
    /// The globals whose every element must be written.
    pub writes_all: Vec<usize>,
}

impl Inputs {
    /// Looks up every name of `launch`, and fails if one does not fit the shader.
    pub fn resolve(kernel: &Kernel, launch: &Launch) -> Result<Self, Error> {
        let mut inputs = Self::of_numbers(kernel, launch).map_err(Error::Argument)?;
        formula::resolve(kernel, launch, &mut inputs)?;
        Ok(inputs)
    }

    /// Resolves all but the formulas.
    fn of_numbers(kernel: &Kernel, launch: &Launch) -> Result<Self, String> {
        validate_subgroup_sizes(launch)?;
        let mut inputs = Self {
            workgroups: launch.workgroups,
            lengths: vec![None; kernel.ir.globals.len()],
            words: FxHashMap::with_capacity_and_hasher(launch.settings.len(), Default::default()),
            ..Self::default()
        };
        for length in &launch.lengths {
            if let Some(size) = length_target(kernel, &length.variable)? {
                validate_extent(&length.variable, size, length.elements)?;
                inputs.give(size, length.elements);
            }
        }
        for setting in &launch.settings {
            inputs.set_value(kernel, &setting.path, setting.value)?;
        }
        for alias in &launch.aliases {
            kernel.find_global(&alias.first)?;
            kernel.find_global(&alias.second)?;
        }
        for name in &launch.writes_all {
            inputs.writes_all.extend(output_named(kernel, name)?);
        }
        validate_allowances(kernel, launch)?;
        Ok(inputs)
    }

    fn set_value(&mut self, kernel: &Kernel, path: &str, value: f64) -> Result<(), String> {
        let Some((size, scalar)) = value_target(kernel, path)? else {
            return Ok(());
        };
        let bits = encode(scalar, value).map_err(|problem| cannot_set(path, &problem))?;
        validate_extent(path, size, bits as u32)?;
        self.give(size, bits as u32);
        if scalar.width > WORD_BYTES
            && let Size::Word(global, offset) = size
        {
            let high_word = Size::Word(global, offset + u64::from(WORD_BYTES));
            self.give(high_word, (bits >> 32) as u32);
        }
        Ok(())
    }

    pub fn give(&mut self, size: Size, value: u32) {
        match size {
            Size::Workgroups(axis) => self.workgroups.get_or_insert([1; 3])[axis] = value,
            Size::Length(global) => self.lengths[global] = Some(value),
            Size::Word(global, offset) => _ = self.words.insert((global, offset), value),
            Size::Extent(global, extent) => _ = self.extents.insert((global, extent), value),
        }
    }

    /// Returns the value of `size`, if the launch gives it.
    pub fn size(&self, size: Size) -> Option<u32> {
        match size {
            Size::Workgroups(axis) => Some(self.workgroups?[axis]),
            Size::Length(global) => self.lengths[global],
            Size::Word(global, offset) => {
                self.words.get(&(global, offset)).copied().or_else(|| {
                    let mut arrays = self.contents.iter();
                    arrays.find_map(|array| array.word_at(global, offset))
                })
            }
            Size::Extent(global, extent) => self.extents.get(&(global, extent)).copied(),
        }
    }

    /// Returns whether every scalar of the value of type `ty` at `offset` is known.
    pub fn gives(&self, global: usize, ty: &Type, offset: u64) -> bool {
        if ty.scalar().is_some() {
            return self.words.contains_key(&(global, offset));
        }
        let mut children = ty.children();
        ty.scalars > 0 && children.all(|child| self.gives(global, child.ty, offset + child.offset))
    }

    /// Returns the formulas, if they make these inputs stand for many launches.
    pub fn ranges(&self) -> Option<&Formulas> {
        let formulas = self.formulas.as_deref()?;
        (self.point.len() < formulas.variables.len()).then_some(formulas)
    }

    /// Returns the one launch at `point`, which must be a point of [`Inputs::ranges`].
    pub fn at(&self, point: &[i128]) -> Self {
        let mut inputs = self.clone();
        let variables = self
            .formulas
            .iter()
            .flat_map(|formulas| &formulas.variables);
        for (variable, &value) in variables.zip(point) {
            if let Some(target) = variable.target {
                inputs.give(target, value as u32);
            }
        }
        inputs.point = point.into();
        inputs
    }

    /// Returns whether a [`Domain`] and the extents hold all that these inputs say.
    pub fn suits_a_general_proof(&self) -> bool {
        self.formulas.is_none() && self.writes_all.is_empty()
    }
}

/// Splits a path such as `params.sizes[2]` after the name of its variable.
pub fn split_variable(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

/// Returns the size that a length for `name` gives, or `None` if only another entry point uses the
/// variable. For a binding array of open length, `name[]` means the array within each binding.
pub fn length_target(kernel: &Kernel, name: &str) -> Result<Option<Size>, String> {
    let variable = name.strip_suffix("[]").unwrap_or(name);
    let Some(global) = kernel.find_global(variable)? else {
        return Ok(None);
    };
    let ty = &kernel.ir.globals[global].ty;
    if variable == name && matches!(ty.shape, Shape::Bindings { length: None, .. }) {
        return Ok(Some(Size::Extent(global, Extent::Bindings)));
    }
    if ty.runtime_array().is_none() {
        return Err(format!(
            "`{name}` has no runtime-sized array, so it takes no length"
        ));
    }
    Ok(Some(Size::Length(global)))
}

/// Returns the size that a value for `path` gives, with its type, or `None` if only another entry
/// point uses the variable.
pub fn value_target(kernel: &Kernel, path: &str) -> Result<Option<(Size, Scalar)>, String> {
    let (name, steps) = split_variable(path);
    let Some(global) = kernel.find_global(name)? else {
        return Ok(None);
    };
    let variable = &kernel.ir.globals[global];
    if let Some(texture) = variable.texture() {
        let extent = steps.strip_prefix('.').and_then(Extent::of_field);
        return match extent.filter(|&extent| texture.has(extent)) {
            Some(extent) => Ok(Some((Size::Extent(global, extent), Scalar::U32))),
            None => Err(cannot_set(
                path,
                "a texture has a width, height, depth, layers, levels and samples, as far as its \
                 type allows",
            )),
        };
    }
    if !can_be_set(variable) {
        return Err(format!(
            "cannot set `{name}`: only uniforms, immediates and read-only storage have known \
             values; for what other storage holds at the start, give a precondition"
        ));
    }
    let mut ty: &Type = &variable.ty;
    let mut offset = 0;
    for index in ty
        .indices_along(steps)
        .map_err(|problem| cannot_set(path, &problem))?
    {
        let child = ty.child(index);
        ty = child.ty;
        offset += child.offset;
    }
    match ty.scalar() {
        Some(scalar) => Ok(Some((Size::Word(global, offset), scalar))),
        None => Err(cannot_set(
            path,
            "it is not a scalar; name one field or component",
        )),
    }
}

fn cannot_set(path: &str, problem: &str) -> String {
    format!("cannot set `{path}`: {problem}")
}

fn validate_extent(name: &str, size: Size, value: u32) -> Result<(), String> {
    let Size::Extent(_, extent) = size else {
        return Ok(());
    };
    let valid = extent.values();
    if (valid.lo..=valid.hi).contains(&value.into()) {
        return Ok(());
    }
    Err(format!(
        "`{name}` must be from {} to {}",
        valid.lo, valid.hi
    ))
}

/// Returns the global that must be wholly written, or `None` if this entry point does not use it.
fn output_named(kernel: &Kernel, name: &str) -> Result<Option<usize>, String> {
    let Some(global) = kernel.find_global(name)? else {
        return Ok(None);
    };
    let variable = &kernel.ir.globals[global];
    let is_writable = variable.is_read_write_storage() || variable.is_written;
    if !is_writable || !variable.is_bound() || matches!(variable.ty.shape, Shape::Bindings { .. }) {
        return Err(format!(
            "`{name}` is no writable buffer or storage texture, so it cannot be wholly written"
        ));
    }
    Ok(Some(global))
}

fn validate_subgroup_sizes(launch: &Launch) -> Result<(), String> {
    let smallest = *launch.subgroup_sizes.start();
    let largest = *launch.subgroup_sizes.end();
    let are_powers = smallest.is_power_of_two() && largest.is_power_of_two();
    if are_powers && smallest <= largest && largest <= MAX_SUBGROUP_SIZE {
        return Ok(());
    }
    Err(format!(
        "a subgroup size must be a power of two, at most {MAX_SUBGROUP_SIZE}"
    ))
}

fn validate_allowances(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    for allowance in &launch.allowances {
        if let Some(variable) = &allowance.variable
            && !kernel.names.can_be_at_fault(variable)
        {
            let file = kernel.source.name();
            return Err(format!(
                "{file} has no variable `{variable}` to allow a finding on"
            ));
        }
    }
    Ok(())
}

/// Returns whether the global keeps its value throughout a launch.
fn can_be_set(global: &Global) -> bool {
    match global.space {
        AddressSpace::Uniform | AddressSpace::Immediate => true,
        AddressSpace::Storage { .. } => !global.is_read_write_storage(),
        _ => false,
    }
}

/// Returns the bits of `value` as a `scalar`. A signed integer is sign-extended.
fn encode(scalar: Scalar, value: f64) -> Result<u64, String> {
    let whole = |type_name: &str, least: f64, greatest: f64| {
        if value.fract() == 0.0 && (least..=greatest).contains(&value) {
            Ok(value as i64 as u64)
        } else {
            Err(format!("{value} is not a value of {type_name}"))
        }
    };
    match scalar {
        Scalar::U16 => whole("u16", 0.0, u16::MAX.into()),
        Scalar::I16 => whole("i16", i16::MIN.into(), i16::MAX.into()),
        Scalar::U32 => whole("u32", 0.0, u32::MAX.into()),
        Scalar::I32 => whole("i32", i32::MIN.into(), i32::MAX.into()),
        Scalar::U64 => whole("u64 below 2^53", 0.0, LARGEST_EXACT),
        Scalar::I64 => whole("i64 below 2^53", -LARGEST_EXACT, LARGEST_EXACT),
        Scalar::F16 => Ok(half::f16::from_f64(value).to_bits().into()),
        Scalar::F32 => Ok((value as f32).to_bits().into()),
        Scalar::F64 => Ok(value.to_bits()),
        _ => Err("a buffer cannot hold its type".into()),
    }
}
