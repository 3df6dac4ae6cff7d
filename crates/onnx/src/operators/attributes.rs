//! Reads the attributes of one node, and notes all that is wrong or not supported among them.

use crate::data::{DataType, Shape, shape};
use crate::error::error;
use crate::{Error, Result};
use rten_onnx::onnx::{AttributeProto, AttributeType, TensorProto};

/// A reader never fails: it gives the default, and keeps the problem for [`finish`](Self::finish).
/// So one pass finds everything that a model needs and is not supported.
pub struct Attributes<'a> {
    pub opset: i64,
    /// The number of the node's outputs, without the omitted ones at the end.
    pub output_count: usize,
    /// For each input, whether it is there and is no constant of the file.
    varying_inputs: Vec<bool>,
    unread: Vec<&'a AttributeProto>,
    refusals: Vec<String>,
    problem: Option<Error>,
}

impl<'a> Attributes<'a> {
    pub fn new(
        attributes: &'a [AttributeProto],
        opset: i64,
        varying_inputs: Vec<bool>,
        output_count: usize,
    ) -> Self {
        Self {
            opset,
            output_count,
            varying_inputs,
            unread: attributes.iter().collect(),
            refusals: Vec::new(),
            problem: None,
        }
    }

    /// Returns a phrase for each thing that is not supported, or the first attribute that is invalid.
    pub fn finish(mut self) -> Result<Vec<String>> {
        for attribute in self.unread {
            let name = attribute.name.as_deref().unwrap_or_default();
            self.refusals.push(format!("the attribute {name:?}"));
        }
        match self.problem {
            Some(problem) if self.refusals.is_empty() => Err(problem),
            _ => Ok(self.refusals),
        }
    }

    pub fn refuse(&mut self, what: impl Into<String>) {
        self.refusals.push(what.into());
    }

    pub fn is_input_varying(&self, number: usize) -> bool {
        self.varying_inputs.get(number) == Some(&true)
    }

    /// Returns the value of `outcome`, or keeps its error as that of the attribute `name`.
    pub fn checked<T>(&mut self, name: &str, outcome: Result<T>) -> Option<T> {
        let keep = |error: Error| {
            self.problem
                .get_or_insert(error.about(format_args!("the attribute {name}")));
        };
        outcome.map_err(keep).ok()
    }

    /// Returns `value`, and notes a problem if it is absent.
    pub fn required<T: Default>(
        &mut self,
        name: &str,
        read: fn(&mut Self, &str) -> Option<T>,
    ) -> T {
        let value = read(self, name).ok_or_else(|| error!(Invalid, "it is missing"));
        self.checked(name, value).unwrap_or_default()
    }

    fn remove(&mut self, name: &str) -> Option<&'a AttributeProto> {
        let position = self
            .unread
            .iter()
            .position(|attribute| attribute.name.as_deref() == Some(name))?;
        Some(self.unread.remove(position))
    }

    fn take(
        &mut self,
        name: &str,
        kind: AttributeType,
        kind_name: &str,
    ) -> Option<&'a AttributeProto> {
        let attribute = self.remove(name)?;
        let typed = if attribute.r#type == Some(kind) {
            Ok(attribute)
        } else {
            Err(error!(Invalid, "it must be {kind_name}"))
        };
        self.checked(name, typed)
    }

    /// Accepts attributes that change no result here.
    pub fn ignore(&mut self, names: &[&str]) {
        for name in names {
            self.remove(name);
        }
    }

    pub fn int(&mut self, name: &str) -> Option<i64> {
        Some(
            self.take(name, AttributeType::INT, "an integer")?
                .i
                .unwrap_or(0),
        )
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        Some(self.int(name)? != 0)
    }

    /// Refuses a flag that is set.
    pub fn refuse_flag(&mut self, name: &str) {
        if self.flag(name) == Some(true) {
            self.refuse(format!("{name} = 1"));
        }
    }

    pub fn size(&mut self, name: &str) -> Option<usize> {
        let stated = self.int(name)?;
        self.checked(name, shape::size(stated))
    }

    /// Reads a size that is at least 1.
    pub fn count(&mut self, name: &str) -> Option<usize> {
        let size = self.size(name)?;
        let count = if size > 0 {
            Ok(size)
        } else {
            Err(error!(Invalid, "it cannot be 0"))
        };
        self.checked(name, count)
    }

    pub fn float(&mut self, name: &str) -> Option<f32> {
        Some(
            self.take(name, AttributeType::FLOAT, "a float")?
                .f
                .unwrap_or(0.0),
        )
    }

    /// Reads a float for arithmetic on terms.
    pub fn factor(&mut self, name: &str, default: f32) -> f64 {
        self.float(name).unwrap_or(default).into()
    }

    pub fn ints(&mut self, name: &str) -> Option<Vec<i64>> {
        Some(
            self.take(name, AttributeType::INTS, "a list of integers")?
                .ints
                .clone(),
        )
    }

    pub fn sizes(&mut self, name: &str) -> Option<Shape> {
        let stated = self.ints(name)?;
        self.checked(name, shape::sizes(&stated))
    }

    pub fn floats(&mut self, name: &str) -> Option<Vec<f32>> {
        Some(
            self.take(name, AttributeType::FLOATS, "a list of floats")?
                .floats
                .clone(),
        )
    }

    pub fn text(&mut self, name: &str) -> Option<&'a str> {
        Some(
            self.take(name, AttributeType::STRING, "a string")?
                .s
                .as_deref()
                .unwrap_or_default(),
        )
    }

    pub fn texts(&mut self, name: &str) -> Option<&'a [String]> {
        Some(
            &self
                .take(name, AttributeType::STRINGS, "a list of strings")?
                .strings,
        )
    }

    pub fn tensor(&mut self, name: &str) -> Option<&'a TensorProto> {
        self.take(name, AttributeType::TENSOR, "a tensor")?
            .t
            .as_ref()
    }

    /// Reads a string that names one of `choices`, of which the first is the default.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> T {
        let (default_text, default) = choices[0];
        let text = self.text(name).unwrap_or(default_text);
        match choices.iter().find(|(known, _)| *known == text) {
            Some(&(_, choice)) => choice,
            None => {
                self.refuse(format!("{name} = {text:?}"));
                default
            }
        }
    }

    pub fn data_type(&mut self, name: &str) -> Option<DataType> {
        let code = self.int(name)?;
        self.supported_type(code)
    }

    pub fn supported_type(&mut self, code: i64) -> Option<DataType> {
        DataType::of_code(code)
            .map_err(|name| self.refuse(name))
            .ok()
    }
}
