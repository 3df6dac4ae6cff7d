//! Finds every operator, attribute and type of a model that is not supported.

use super::{is_own_domain, name_of, subgraphs, text};
use crate::data::DataType;
use crate::error::ensure;
use crate::operators::{self, Attributes, NEWEST_OPSET};
use crate::{Error, Result};
use rten_onnx::onnx::{self, GraphProto, NodeProto, ValueInfoProto};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::fmt::Display;

/// Where a model needs one thing.
struct Uses {
    first: String,
    count: usize,
}

struct Survey<'a> {
    opset: i64,
    /// The names of the initializers and the `Constant` nodes so far.
    constants: FxHashSet<&'a str>,
    missing: BTreeMap<String, Uses>,
    /// What is not supported is reported before what is invalid, of which it may be the cause.
    first_problem: Option<Error>,
}

pub fn require(graph: &GraphProto, opset: i64) -> Result<()> {
    let mut survey = Survey {
        opset,
        constants: FxHashSet::default(),
        missing: BTreeMap::new(),
        first_problem: None,
    };
    if opset > NEWEST_OPSET {
        survey.note(
            format!("opset {opset}"),
            format_args!("the model; the newest is {NEWEST_OPSET}"),
        );
    }
    survey.graph(graph);
    if survey.missing.is_empty() {
        return survey.first_problem.map_or(Ok(()), Err);
    }
    let line = |(feature, Uses { first, count }): (String, Uses)| match count {
        1 => format!("{feature}, in {first}"),
        _ => format!("{feature}, in {first} and {} more", count - 1),
    };
    Err(Error::of_unsupported(
        survey.missing.into_iter().map(line).collect(),
    ))
}

/// Returns the number of `names`, without the omitted ones at the end.
pub fn stated_count(names: &[String]) -> usize {
    names
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |last| last + 1)
}

impl<'a> Survey<'a> {
    fn note(&mut self, feature: String, place: impl Display) {
        let uses = self.missing.entry(feature).or_insert_with(|| Uses {
            first: place.to_string(),
            count: 0,
        });
        uses.count += 1;
    }

    fn data_type(&mut self, code: Option<onnx::DataType>, place: impl Display) {
        if let Err(name) = DataType::of_code(code.map_or(0, |code| code.0.into())) {
            self.note(name, place);
        }
    }

    fn value(&mut self, value: &ValueInfoProto, role: &str) {
        // The outputs of a branch need not state a type.
        let Some(stated) = &value.r#type else {
            return;
        };
        let place = format_args!("the {role} {:?}", text(&value.name));
        match &stated.tensor_type {
            Some(tensor) => self.data_type(tensor.elem_type, place),
            None => self.note("a sequence, a map or an optional value".into(), place),
        }
    }

    fn graph(&mut self, graph: &'a GraphProto) {
        for input in &graph.input {
            self.value(input, "input");
        }
        for output in &graph.output {
            self.value(output, "output");
        }
        for tensor in &graph.initializer {
            self.data_type(
                tensor.data_type,
                format_args!("the weight {:?}", text(&tensor.name)),
            );
            self.constants.insert(text(&tensor.name));
        }
        for node in graph
            .node
            .iter()
            .filter(|node| text(&node.op_type) == "Constant")
        {
            self.constants
                .extend(node.output.iter().map(String::as_str));
        }
        for node in &graph.node {
            if let Err(problem) = self.node(node) {
                self.first_problem
                    .get_or_insert_with(|| problem.at(&name_of(node)));
            }
            for subgraph in subgraphs(node) {
                self.graph(subgraph);
            }
        }
    }

    fn node(&mut self, node: &NodeProto) -> Result<()> {
        let place = format!("the node {:?}", name_of(node).name);
        let name = text(&node.op_type);
        if !is_own_domain(&node.domain) {
            self.note(
                format!(
                    "the operator {}.{}",
                    text(&node.domain).escape_debug(),
                    name.escape_debug()
                ),
                place,
            );
            return Ok(());
        }
        let is_varying =
            |input: &String| !input.is_empty() && !self.constants.contains(input.as_str());
        let varying_inputs = node.input.iter().map(is_varying).collect();
        let mut attributes = Attributes::new(
            &node.attribute,
            self.opset,
            varying_inputs,
            stated_count(&node.output),
        );
        let inputs = match (name, operators::find(name)) {
            ("Constant", _) => {
                if let Some(tensor) = attributes.tensor("value") {
                    self.data_type(tensor.data_type, &place);
                }
                attributes.ignore(&["value_float", "value_floats", "value_int", "value_ints"]);
                0..=0
            }
            ("If", _) => {
                attributes.ignore(&["then_branch", "else_branch"]);
                1..=1
            }
            (_, Some(operator)) if operator.since <= self.opset => {
                drop((operator.read)(&mut attributes));
                operator.inputs.clone()
            }
            (_, Some(operator)) => {
                self.note(
                    format!("the operator {name} before opset {}", operator.since),
                    place,
                );
                return Ok(());
            }
            (_, None) => {
                self.note(format!("the operator {}", name.escape_debug()), place);
                return Ok(());
            }
        };
        for refusal in attributes.finish()? {
            self.note(format!("{name} with {refusal}"), &place);
        }
        let count = stated_count(&node.input);
        ensure!(
            inputs.contains(&count),
            Invalid,
            "it cannot take {count} inputs"
        );
        Ok(())
    }
}
