//! A launch with its names resolved against a kernel.

use crate::ir::Global;
use crate::types::{Shape, Type};
use crate::{Error, Kernel, Launch};
use naga::{AddressSpace, Scalar, StorageAccess};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Inputs {
    pub workgroups: Option<[u32; 3]>,
    /// For each global, the length of its runtime-sized array.
    pub lengths: Vec<Option<u32>>,
    /// Known 32-bit words, by global and byte offset. A 16-bit scalar has a word to itself.
    pub words: FxHashMap<(usize, u64), u32>,
}

impl Inputs {
    pub fn resolve(kernel: &Kernel, launch: &Launch) -> Result<Self, Error> {
        let (smallest, largest) = launch.subgroup_sizes;
        if !smallest.is_power_of_two()
            || !largest.is_power_of_two()
            || smallest > largest
            || largest > 128
        {
            return Err(Error::Argument(
                "a subgroup size must be a power of two, at most 128".into(),
            ));
        }
        let lengths = vec![None; kernel.ir.globals.len()];
        let mut inputs = Self {
            workgroups: launch.workgroups,
            lengths,
            words: FxHashMap::default(),
        };
        for (name, length) in &launch.lengths {
            let Some((index, global)) = find(kernel, name)? else {
                continue;
            };
            if global.ty.runtime_array().is_none() {
                return Err(Error::Argument(format!(
                    "`{name}` has no runtime-sized array, so it takes no length"
                )));
            }
            inputs.lengths[index] = Some(*length);
        }
        for (path, value) in &launch.values {
            let (name, steps) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            let Some((index, global)) = find_constant(kernel, name)? else {
                continue;
            };
            let place = follow(&global.ty, steps)
                .and_then(|(offset, scalar)| Ok((offset, encode(scalar, *value)?)));
            let (offset, words) = place
                .map_err(|problem| Error::Argument(format!("cannot set `{path}`: {problem}")))?;
            inputs.words.extend(
                (offset..)
                    .step_by(4)
                    .map(|offset| (index, offset))
                    .zip(words),
            );
        }
        for (first, second) in &launch.aliases {
            find(kernel, first)?;
            find(kernel, second)?;
        }
        for variable in launch
            .allowances
            .iter()
            .filter_map(|(_, variable)| variable.as_deref())
        {
            if !kernel.names.can_be_at_fault(variable) {
                let file = kernel.source.name();
                return Err(Error::Argument(format!(
                    "{file} has no variable `{variable}` to allow a finding on"
                )));
            }
        }
        Ok(inputs)
    }

    /// Whether every scalar of the value of type `ty` at `offset` is known.
    pub fn gives(&self, global: usize, ty: &Type, offset: u64) -> bool {
        match ty.scalar() {
            Some(_) => self.words.contains_key(&(global, offset)),
            None => {
                ty.scalars > 0
                    && ty
                        .children()
                        .all(|(child, start)| self.gives(global, child, offset + start))
            }
        }
    }
}

/// `None` for a variable that only another entry point uses.
fn find<'a>(kernel: &'a Kernel, name: &str) -> Result<Option<(usize, &'a Global)>, Error> {
    if !kernel.declares(name) {
        let known = kernel.names.globals.join(", ");
        return Err(Error::Argument(format!(
            "{} has no variable `{name}`; it has: {known}",
            kernel.source.name()
        )));
    }
    Ok(kernel
        .ir
        .globals
        .iter()
        .enumerate()
        .find(|(_, global)| global.name == name))
}

fn find_constant<'a>(kernel: &'a Kernel, name: &str) -> Result<Option<(usize, &'a Global)>, Error> {
    let found = find(kernel, name)?;
    match found.map(|(_, global)| global.space) {
        None | Some(AddressSpace::Uniform | AddressSpace::Immediate) => Ok(found),
        Some(AddressSpace::Storage { access }) if !access.contains(StorageAccess::STORE) => {
            Ok(found)
        }
        _ => Err(Error::Argument(format!(
            "cannot set `{name}`: only uniforms, immediates and read-only storage have known values"
        ))),
    }
}

/// The byte offset and type of the scalar that `steps`, such as `.sizes[2].x`, lead to.
pub fn follow(mut ty: &Type, steps: &str) -> Result<(u64, Scalar), String> {
    let mut offset = 0;
    for step in steps.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let index = match &ty.shape {
            Shape::Struct(members) => {
                let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
                let index = names.iter().position(|&name| name == step);
                index.ok_or_else(|| {
                    format!(
                        "there is no field `{step}`; the fields are: {}",
                        names.join(", ")
                    )
                })? as u32
            }
            &Shape::Sequence {
                length, is_vector, ..
            } => {
                let component = ["x", "y", "z", "w", "r", "g", "b", "a"]
                    .iter()
                    .position(|&name| is_vector && name == step);
                let index = component
                    .map(|at| at as u32 % 4)
                    .or_else(|| step.parse().ok());
                index
                    .filter(|&index| index < length.unwrap_or(u32::MAX))
                    .ok_or_else(|| format!("there is no element `{step}`"))?
            }
            _ => return Err(format!("a scalar has no part `{step}`")),
        };
        let (child, start) = ty.child(index);
        (ty, offset) = (child, offset + start);
    }
    Ok((
        offset,
        ty.scalar()
            .ok_or("it is not a scalar; name one field or component")?,
    ))
}

fn encode(scalar: Scalar, value: f64) -> Result<Vec<u32>, String> {
    let whole = |name: &str, lo: f64, hi: f64| {
        let fits = value.fract() == 0.0 && (lo..=hi).contains(&value);
        if fits {
            Ok(value as i64 as u64)
        } else {
            Err(format!("{value} is not a value of {name}"))
        }
    };
    const EXACT: f64 = (1u64 << 53) as f64;
    let bits = match scalar {
        Scalar::U32 => whole("u32", 0.0, u32::MAX.into())?,
        Scalar::I32 => whole("i32", i32::MIN.into(), i32::MAX.into())?,
        Scalar::U64 => whole("u64 below 2^53", 0.0, EXACT)?,
        Scalar::I64 => whole("i64 below 2^53", -EXACT, EXACT)?,
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        Scalar::U16 => whole("u16", 0.0, u16::MAX.into())?,
        Scalar::I16 => whole("i16", i16::MIN.into(), i16::MAX.into())?,
        Scalar::F16 => half::f16::from_f64(value).to_bits().into(),
        _ => return Err("a buffer cannot hold its type".into()),
    };
    Ok([bits as u32, (bits >> 32) as u32][..usize::from(scalar.width.div_ceil(4))].to_vec())
}
