//! Gives each size of a launch its value. A formula may name other sizes in any order, so each is
//! worked out when it is first needed.
//!
//! Sizes are looked up by name, and not by global, since a formula may use a value that this entry
//! point never reads.

use super::expression::{Expr, Operand};
use super::syntax::{self, Amount, Reference};
use super::{Formulas, Variable};
use crate::domain::Size;
use crate::inputs::{Inputs, length_target, value_target};
use crate::launch::Subject;
use crate::term::Range;
use crate::texture::Extent;
use crate::{Kernel, Launch};
use naga::{Expression, Literal, Scalar, ScalarKind};
use rustc_hash::FxHashMap;

const WORKGROUP_NAMES: [&str; 3] = ["num_workgroups.x", "num_workgroups.y", "num_workgroups.z"];
/// The most formulas that may wait for each other. It bounds the recursion.
const MAX_CHAIN: usize = 16;
const FACES_OF_A_CUBE: &str = "6";

/// A size, and the formula that has yet to be worked out for it.
#[derive(Clone)]
struct Pending<'a> {
    name: String,
    target: Option<Size>,
    valid: Range,
    /// Whether the size is an `f32`, which takes only a number.
    is_float: bool,
    text: &'a str,
}

pub struct Definitions<'a> {
    pub kernel: &'a Kernel,
    pub formulas: Formulas,
    pending: Vec<Pending<'a>>,
    /// The textures that have a size, though its parts may not be among `pending` yet.
    sized_textures: Vec<&'a str>,
    values: FxHashMap<String, Expr>,
    /// The names that are being worked out.
    chain: Vec<String>,
}

impl<'a> Definitions<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch) -> Result<Self, String> {
        let mut definitions = Self {
            kernel,
            formulas: Formulas::default(),
            pending: Vec::new(),
            sized_textures: Vec::new(),
            values: FxHashMap::default(),
            chain: Vec::new(),
        };
        definitions.add_numbers(launch);
        let mut sizes = Vec::new();
        for formula in &launch.formulas {
            let text = formula.text.as_str();
            match &formula.subject {
                Subject::Workgroups => definitions.add_workgroups(text)?,
                Subject::Length(variable) => definitions.add_length(variable, text)?,
                Subject::Value(path) => definitions.add_value(path, text)?,
                Subject::TextureSize(variable) => {
                    definitions.sized_textures.push(variable);
                    sizes.push((variable, text));
                }
            }
        }
        // A size is split by the names in it, so these come when all other names are known.
        for (variable, text) in sizes {
            definitions.add_texture_size(variable, text)?;
        }
        Ok(definitions)
    }

    /// Makes known the whole numbers that the launch gives, and the shader's integer constants.
    fn add_numbers(&mut self, launch: &Launch) {
        let module = &self.kernel.ir.module;
        let mut numbers = Vec::new();
        for (_, constant) in module.constants.iter() {
            let value = match module.global_expressions[constant.init] {
                Expression::Literal(Literal::U32(value)) => value.into(),
                Expression::Literal(Literal::I32(value)) => value.into(),
                _ => continue,
            };
            numbers.extend(constant.name.clone().map(|name| (name, value)));
        }
        for (name, &count) in WORKGROUP_NAMES
            .iter()
            .zip(launch.workgroups.iter().flatten())
        {
            numbers.push((name.to_string(), count.into()));
        }
        for length in &launch.lengths {
            let name = self.name_of(Reference::Length(&length.variable));
            numbers.push((name, length.elements.into()));
        }
        for setting in &launch.settings {
            if setting.value.fract() == 0.0 {
                let name = self.name_of(Reference::Path(&setting.path));
                numbers.push((name, (setting.value as i64).into()));
            }
        }
        for (name, value) in numbers {
            self.values.insert(name, Expr::Number(value));
        }
    }

    /// Adds a formula in place of whatever gave that size before.
    fn add(&mut self, pending: Pending<'a>) {
        self.values.remove(&pending.name);
        self.pending.retain(|earlier| earlier.name != pending.name);
        self.pending.push(pending);
    }

    fn add_count(&mut self, name: String, target: Option<Size>, text: &'a str) {
        let valid = match target {
            Some(Size::Extent(_, extent)) => extent.values(),
            _ => Range::U32,
        };
        self.add(Pending {
            name,
            target,
            valid,
            is_float: false,
            text,
        });
    }

    fn add_workgroups(&mut self, text: &'a str) -> Result<(), String> {
        let counts = syntax::split_list(text);
        if counts.len() > WORKGROUP_NAMES.len() {
            return Err(format!(
                "`{text}` has more than three workgroup counts; give one to three, such as 16,16"
            ));
        }
        for (axis, name) in WORKGROUP_NAMES.into_iter().enumerate() {
            let count = counts.get(axis).copied().unwrap_or("1");
            self.add_count(name.into(), Some(Size::Workgroups(axis)), count);
        }
        Ok(())
    }

    fn add_length(&mut self, variable: &str, text: &'a str) -> Result<(), String> {
        let target = length_target(self.kernel, variable)?;
        self.add_count(self.name_of(Reference::Length(variable)), target, text);
        Ok(())
    }

    fn add_value(&mut self, path: &str, text: &'a str) -> Result<(), String> {
        let target = value_target(self.kernel, path)?;
        let scalar = target.map(|(_, scalar)| scalar);
        let valid = match (target, scalar) {
            (Some((Size::Extent(_, extent), _)), _) => extent.values(),
            (_, Some(Scalar::U32)) => Range::U32,
            (_, Some(Scalar::I32)) => Range::I32,
            (_, Some(Scalar::F32) | None) => Range::U32.hull(Range::I32),
            _ => return Err(format!("cannot set `{path}` to `{text}`: give a number")),
        };
        self.add(Pending {
            name: self.name_of(Reference::Path(path)),
            target: target.map(|(size, _)| size),
            valid,
            is_float: scalar.is_some_and(|scalar| scalar.kind == ScalarKind::Float),
            text,
        });
        Ok(())
    }

    fn add_texture_size(&mut self, variable: &str, text: &'a str) -> Result<(), String> {
        let global = self.kernel.find_global(variable)?;
        let texture = global.and_then(|global| self.kernel.ir.globals[global].texture());
        if global.is_some() && texture.is_none() {
            return Err(format!("`{variable}` is no texture, so it takes no size"));
        }
        let mut splits = syntax::size_splits(text).into_iter();
        let Some(parts) = splits.find(|parts| parts.iter().all(|part| self.can_read(part))) else {
            return Err(format!(
                "cannot read `{text}` as the size of `{variable}`; give it as in 1920x1080, \
                 1..=4096x64 or (p.w)x(p.h), with values that are set"
            ));
        };
        for (extent, part) in Extent::OF_A_SIZE.into_iter().zip(parts) {
            if let Some(texture) = texture
                && !texture.has(extent)
            {
                // wgpu's own sizes have three parts, whatever the texture.
                let is_cube = texture.dimension == naga::ImageDimension::Cube;
                if part.trim() == "1" || is_cube && part.trim() == FACES_OF_A_CUBE {
                    continue;
                }
                return Err(format!("the size {text} has more parts than `{variable}`"));
            }
            let target = global.map(|global| Size::Extent(global, extent));
            self.add_count(extent.name_in(variable), target, part);
        }
        Ok(())
    }

    /// Returns whether `text` is an amount, all of whose names have or will have a value.
    fn can_read(&self, text: &str) -> bool {
        let mut resolve = |reference: Reference| {
            let name = self.name_of(reference);
            let is_extent_of = |texture: &&str| {
                let mut extents = Extent::OF_A_SIZE.into_iter();
                extents.any(|extent| extent.name_in(texture) == name)
            };
            let is_known = self.values.contains_key(&name)
                || self.pending.iter().any(|pending| pending.name == name)
                || self.sized_textures.iter().any(is_extent_of);
            // Only the syntax matters here, so any operand will do.
            let placeholder = Expr::Operand(Operand::Variable(0));
            is_known.then_some(placeholder).ok_or_else(String::new)
        };
        syntax::amount(text, &mut resolve).is_ok()
    }

    /// Returns the one name that all spellings of a size have.
    fn name_of(&self, reference: Reference) -> String {
        let path = match reference {
            Reference::Length(path) => {
                // A variable has one runtime-sized array at most, so its name is enough.
                let variable = path.split('.').next().unwrap_or(path);
                return format!("arrayLength(&{variable})");
            }
            Reference::Path(path) => path,
        };
        if let Ok(Some((word @ Size::Word(..), _))) = value_target(self.kernel, path) {
            return self.kernel.ir.name_of(word);
        }
        if let Some((variable, field)) = path.split_once('.')
            && self.kernel.names.is_texture(variable)
            && let Some(extent) = Extent::of_field(field)
        {
            return extent.name_in(variable);
        }
        path.into()
    }

    /// Works out every formula, and gives `inputs` the greatest value of each size.
    pub fn define_all(&mut self, inputs: &mut Inputs) -> Result<(), String> {
        for pending in self.pending.clone() {
            let value = self.define(&pending)?;
            let greatest = value.range(&|operand| self.formulas.range_of(operand))?.hi;
            let bits = if pending.is_float {
                (greatest as f32).to_bits()
            } else {
                greatest as u32
            };
            if let Some(target) = pending.target {
                inputs.give(target, bits);
            }
        }
        Ok(())
    }

    /// Returns the value of a name, or `None` if the launch does not give it.
    pub fn value_of(&mut self, reference: Reference) -> Result<Option<Expr>, String> {
        let name = self.name_of(reference);
        match self.pending.iter().find(|pending| pending.name == name) {
            Some(pending) => self.define(&pending.clone()).map(Some),
            None => Ok(self.values.get(&name).cloned()),
        }
    }

    fn define(&mut self, pending: &Pending) -> Result<Expr, String> {
        let Pending { name, text, .. } = pending;
        if let Some(known) = self.values.get(name) {
            return Ok(known.clone());
        }
        if self.chain.contains(name) {
            return Err(format!("`{name}` is defined by itself"));
        }
        if self.chain.len() == MAX_CHAIN {
            return Err(format!(
                "more than {MAX_CHAIN} sizes are defined by each other"
            ));
        }
        self.chain.push(name.clone());
        let amount = syntax::amount(text, &mut |reference| {
            let value = self.value_of(reference)?;
            let name = self.name_of(reference);
            value.ok_or_else(|| format!("`{name}` is not set to a whole number or a range"))
        });
        self.chain.pop();
        let value = amount
            .and_then(|amount| self.number_or_variable(pending, amount))
            .map_err(|problem| format!("cannot use `{}` for `{name}`: {problem}", text.trim()))?;
        self.values.insert(name.clone(), value.clone());
        Ok(value)
    }

    fn number_or_variable(&mut self, pending: &Pending, amount: Amount) -> Result<Expr, String> {
        let range_of = |operand| self.formulas.range_of(operand);
        let low = amount.low.range(&range_of)?;
        let high = amount
            .high
            .as_ref()
            .unwrap_or(&amount.low)
            .range(&range_of)?;
        if low.lo > high.hi {
            return Err("the range is empty".into());
        }
        let valid = pending.valid;
        let range = Range::new(low.lo, high.hi);
        if range.intersection(valid).is_empty() {
            return Err(format!("it must be from {} to {}", valid.lo, valid.hi));
        }
        if range.width() == 0 {
            return Ok(Expr::Number(range.lo));
        }
        if pending.is_float {
            return Err("a float takes one value, and this varies".into());
        }
        let variables = &mut self.formulas.variables;
        variables.push(Variable {
            name: pending.name.clone(),
            target: pending.target,
            amount,
            range: range.intersection(valid),
            valid,
        });
        Ok(Expr::Operand(Operand::Variable(variables.len() - 1)))
    }
}
