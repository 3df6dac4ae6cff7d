//! A launch with its names resolved against a kernel.

use crate::domain::Domain;
use crate::ir::Global;
use crate::types::{COMPONENT_NAMES, Member, Shape, Type};
use crate::{Error, Kernel, Launch};
use naga::{AddressSpace, Scalar};
use rustc_hash::FxHashMap;

const MAX_SUBGROUP_SIZE: u32 = 128;
const WORD_BYTES: u8 = 4;
/// WGSL's other names for the components of a vector.
const COLOUR_NAMES: [&str; 4] = ["r", "g", "b", "a"];
/// The magnitude up to which an f64 holds every integer.
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// What a launch gives, by the numbers of the kernel's globals.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The workgroup counts. A lint has none.
    pub workgroups: Option<[u32; 3]>,
    /// The length of each global's runtime-sized array.
    pub lengths: Vec<Option<u32>>,
    /// The known 32-bit words, by global and byte offset. A 16-bit scalar has a word to itself.
    pub words: FxHashMap<(usize, u64), u32>,
    /// In a general proof, the ranges that the lengths and the words have in place of their values.
    /// The workgroup counts are then the greatest in the domain.
    pub domain: Option<Domain>,
}

/// A scalar within a variable.
struct ScalarPlace {
    /// The offset in bytes from the start of the variable.
    offset: u64,
    scalar: Scalar,
}

impl Inputs {
    /// Looks up every name of `launch`, and fails if one does not fit the shader.
    pub fn resolve(kernel: &Kernel, launch: &Launch) -> Result<Self, Error> {
        validate_subgroup_sizes(launch)?;
        let mut inputs = Self {
            workgroups: launch.workgroups,
            lengths: vec![None; kernel.ir.globals.len()],
            words: FxHashMap::with_capacity_and_hasher(launch.settings.len(), Default::default()),
            domain: None,
        };
        for length in &launch.lengths {
            inputs.set_length(kernel, &length.variable, length.elements)?;
        }
        for setting in &launch.settings {
            inputs.set_value(kernel, &setting.path, setting.value)?;
        }
        for alias in &launch.aliases {
            find_global(kernel, &alias.first)?;
            find_global(kernel, &alias.second)?;
        }
        validate_allowances(kernel, launch)?;
        Ok(inputs)
    }

    fn set_length(&mut self, kernel: &Kernel, name: &str, elements: u32) -> Result<(), Error> {
        let Some(global) = find_global(kernel, name)? else {
            return Ok(());
        };
        if kernel.ir.globals[global].ty.runtime_array().is_none() {
            return Err(Error::Argument(format!(
                "`{name}` has no runtime-sized array, so it takes no length"
            )));
        }
        self.lengths[global] = Some(elements);
        Ok(())
    }

    fn set_value(&mut self, kernel: &Kernel, path: &str, value: f64) -> Result<(), Error> {
        let name_end = path.find(['.', '[']).unwrap_or(path.len());
        let (name, steps) = path.split_at(name_end);
        let Some(global) = find_global(kernel, name)? else {
            return Ok(());
        };
        let variable = &kernel.ir.globals[global];
        if !can_be_set(variable) {
            return Err(Error::Argument(format!(
                "cannot set `{name}`: only uniforms, immediates and read-only storage have known \
                 values"
            )));
        }
        let cannot_set = |problem| Error::Argument(format!("cannot set `{path}`: {problem}"));
        let place = follow(&variable.ty, steps).map_err(cannot_set)?;
        let bits = encode(place.scalar, value).map_err(cannot_set)?;
        self.words.insert((global, place.offset), bits as u32);
        if place.scalar.width > WORD_BYTES {
            let high_offset = place.offset + u64::from(WORD_BYTES);
            self.words
                .insert((global, high_offset), (bits >> 32) as u32);
        }
        Ok(())
    }

    /// Returns whether every scalar of the value of type `ty` at `offset` is known.
    pub fn gives(&self, global: usize, ty: &Type, offset: u64) -> bool {
        if ty.scalar().is_some() {
            return self.words.contains_key(&(global, offset));
        }
        let mut children = ty.children();
        ty.scalars > 0 && children.all(|child| self.gives(global, child.ty, offset + child.offset))
    }
}

fn validate_subgroup_sizes(launch: &Launch) -> Result<(), Error> {
    let smallest = *launch.subgroup_sizes.start();
    let largest = *launch.subgroup_sizes.end();
    let are_powers = smallest.is_power_of_two() && largest.is_power_of_two();
    if are_powers && smallest <= largest && largest <= MAX_SUBGROUP_SIZE {
        return Ok(());
    }
    Err(Error::Argument(format!(
        "a subgroup size must be a power of two, at most {MAX_SUBGROUP_SIZE}"
    )))
}

fn validate_allowances(kernel: &Kernel, launch: &Launch) -> Result<(), Error> {
    for allowance in &launch.allowances {
        if let Some(variable) = &allowance.variable
            && !kernel.names.can_be_at_fault(variable)
        {
            let file = kernel.source.name();
            return Err(Error::Argument(format!(
                "{file} has no variable `{variable}` to allow a finding on"
            )));
        }
    }
    Ok(())
}

/// Returns the number of the global, or `None` if only another entry point uses it.
fn find_global(kernel: &Kernel, name: &str) -> Result<Option<usize>, Error> {
    let mut globals = kernel.ir.globals.iter();
    let position = globals.position(|global| global.name == name);
    if position.is_none() && !kernel.declares(name) {
        let file = kernel.source.name();
        let known = kernel.names.globals.join(", ");
        return Err(Error::Argument(format!(
            "{file} has no variable `{name}`; it has: {known}"
        )));
    }
    Ok(position)
}

/// Returns whether the global keeps its value throughout a launch.
fn can_be_set(global: &Global) -> bool {
    match global.space {
        AddressSpace::Uniform | AddressSpace::Immediate => true,
        AddressSpace::Storage { .. } => !global.is_read_write_storage(),
        _ => false,
    }
}

/// Returns the scalar of `ty` that `steps`, such as `.sizes[2].x`, lead to.
fn follow(mut ty: &Type, steps: &str) -> Result<ScalarPlace, String> {
    let mut offset = 0;
    for step in steps.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let index = match &ty.shape {
            Shape::Struct(members) => member_index(members, step)?,
            &Shape::Sequence { length, .. } => element_index(ty, length, step)?,
            _ => return Err(format!("a scalar has no part `{step}`")),
        };
        let child = ty.child(index);
        ty = child.ty;
        offset += child.offset;
    }
    match ty.scalar() {
        Some(scalar) => Ok(ScalarPlace { offset, scalar }),
        None => Err("it is not a scalar; name one field or component".into()),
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

/// Reads `step` as a number, or as the name of a component if `sequence` is a vector.
fn element_index(sequence: &Type, length: Option<u32>, step: &str) -> Result<u32, String> {
    let is_named = |&index: &usize| COMPONENT_NAMES[index] == step || COLOUR_NAMES[index] == step;
    let index = match (0..COMPONENT_NAMES.len()).find(is_named) {
        Some(component) if sequence.is_vector() => Some(component as u32),
        _ => step.parse().ok(),
    };
    match index {
        Some(index) if index < length.unwrap_or(u32::MAX) => Ok(index),
        _ => Err(format!("there is no element `{step}`")),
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
