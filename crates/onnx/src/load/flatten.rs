//! Puts the nodes of a graph and of its branches in one list, and numbers their values.

use super::support::stated_count;
use super::{name_of, order, text};
use crate::Result;
use crate::error::{NodeName, ensure, error};
use crate::graph::ValueId;
use crate::operators::{self, Operator};
use rten_onnx::onnx::{self, AttributeProto, GraphProto, NodeProto, TensorProto};
use rustc_hash::FxHashMap;

/// A graph whose attributes and weights are still as the file has them.
#[derive(Default)]
pub struct FlatGraph {
    pub nodes: Vec<FlatNode>,
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
    pub weights: Vec<Weight>,
    pub value_count: usize,
}

pub struct Weight {
    pub value: ValueId,
    pub tensor: TensorProto,
    /// The `Constant` that holds it, unless it is an initializer.
    pub node: Option<NodeName>,
}

pub struct FlatNode {
    pub name: NodeName,
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<Option<ValueId>>,
    pub attributes: Vec<AttributeProto>,
    pub kind: Kind,
}

/// An `If` becomes a `Test`, a branch, an `Else`, a branch and an `End`. The last two take the
/// outputs of the branch before them, and give those of the `If`.
pub enum Kind {
    Operator(&'static Operator),
    Test,
    Else,
    End,
}

impl FlatGraph {
    pub fn new_value(&mut self) -> ValueId {
        self.value_count += 1;
        self.value_count - 1
    }

    /// Returns how often each value is read, by a node or as an output.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.value_count];
        let inputs = self
            .nodes
            .iter()
            .flat_map(|node| node.inputs.iter().flatten());
        for &value in inputs.chain(&self.outputs) {
            counts[value] += 1;
        }
        counts
    }
}

#[derive(Default)]
struct Flattener {
    flat: FlatGraph,
    /// The names of the main graph, and then those of each branch that is open.
    scopes: Vec<FxHashMap<String, ValueId>>,
}

pub fn flatten(graph: GraphProto) -> Result<FlatGraph> {
    let mut flattener = Flattener::default();
    flattener.scopes.push(FxHashMap::default());
    for input in &graph.input {
        let value = flattener.flat.new_value();
        flattener.define(text(&input.name), value)?;
        flattener.flat.inputs.push(value);
    }
    flattener.flat.outputs = flattener.graph(graph)?;
    Ok(flattener.flat)
}

impl Flattener {
    fn define(&mut self, name: &str, value: ValueId) -> Result<()> {
        let scope = self.scopes.last_mut().expect("a graph is open");
        ensure!(
            scope.insert(name.into(), value).is_none(),
            Invalid,
            "the value {name:?} is defined twice"
        );
        Ok(())
    }

    fn find(&self, name: &str) -> Result<ValueId> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        found
            .copied()
            .ok_or_else(|| error!(Invalid, "no input, weight or node gives the value {name:?}"))
    }

    fn add_weight(
        &mut self,
        name: &str,
        tensor: TensorProto,
        node: Option<NodeName>,
    ) -> Result<()> {
        let value = self.flat.new_value();
        self.flat.weights.push(Weight {
            value,
            tensor,
            node,
        });
        self.define(name, value)
    }

    /// Adds a graph in the open scope, and returns its outputs.
    fn graph(&mut self, graph: GraphProto) -> Result<Vec<ValueId>> {
        for tensor in graph.initializer {
            let name = text(&tensor.name).to_owned();
            self.add_weight(&name, tensor, None)?;
        }
        for node in order::sorted(graph.node)? {
            let name = name_of(&node);
            self.node(node, &name).map_err(|error| error.at(&name))?;
        }
        graph
            .output
            .iter()
            .map(|output| self.find(text(&output.name)))
            .collect()
    }

    fn node(&mut self, mut node: NodeProto, name: &NodeName) -> Result<()> {
        node.input.truncate(stated_count(&node.input));
        node.output.truncate(stated_count(&node.output));
        ensure!(!node.output.is_empty(), Invalid, "it has no output");
        if name.operator == "Constant" {
            return self.add_weight(
                &node.output[0],
                constant_tensor(node.attribute)?,
                Some(name.clone()),
            );
        }
        let mut inputs = Vec::new();
        for input in &node.input {
            inputs.push(if input.is_empty() {
                None
            } else {
                Some(self.find(input)?)
            });
        }
        let outputs = Vec::from_iter(
            node.output
                .iter()
                .map(|output| (!output.is_empty()).then(|| self.flat.new_value())),
        );
        let flat_node = |kind, inputs, outputs| FlatNode {
            name: name.clone(),
            inputs,
            outputs,
            attributes: Vec::new(),
            kind,
        };
        if let Some(operator) = operators::find(&name.operator) {
            let flat = flat_node(Kind::Operator(operator), inputs, outputs.clone());
            self.flat.nodes.push(FlatNode {
                attributes: node.attribute,
                ..flat
            });
        } else {
            self.flat
                .nodes
                .push(flat_node(Kind::Test, inputs, Vec::new()));
            for (attribute, kind) in [("then_branch", Kind::Else), ("else_branch", Kind::End)] {
                let results = self.branch(&mut node.attribute, attribute)?;
                ensure!(
                    results.len() >= outputs.len(),
                    Invalid,
                    "its {attribute} has too few outputs"
                );
                self.flat
                    .nodes
                    .push(flat_node(kind, results, outputs.clone()));
            }
        }
        for (output, value) in node.output.iter().zip(outputs) {
            if let Some(value) = value {
                self.define(output, value)?;
            }
        }
        Ok(())
    }

    fn branch(
        &mut self,
        attributes: &mut [AttributeProto],
        name: &str,
    ) -> Result<Vec<Option<ValueId>>> {
        let attribute = attributes
            .iter_mut()
            .find(|attribute| text(&attribute.name) == name);
        let graph = attribute
            .and_then(|attribute| attribute.g.take())
            .ok_or_else(|| error!(Invalid, "its {name} is missing"))?;
        self.scopes.push(FxHashMap::default());
        let outputs = self.graph(graph)?;
        self.scopes.pop();
        Ok(outputs.into_iter().map(Some).collect())
    }
}

/// Returns the tensor of a `Constant`, in whichever attribute it is stated.
fn constant_tensor(attributes: Vec<AttributeProto>) -> Result<TensorProto> {
    let Ok([attribute]) = <[AttributeProto; 1]>::try_from(attributes) else {
        return Err(error!(Invalid, "it needs exactly one attribute"));
    };
    let floats = |dims, float_data| TensorProto {
        dims,
        float_data,
        data_type: Some(onnx::DataType::FLOAT),
        ..Default::default()
    };
    let integers = |dims, int64_data| TensorProto {
        dims,
        int64_data,
        data_type: Some(onnx::DataType::INT64),
        ..Default::default()
    };
    match text(&attribute.name) {
        "value_float" => Ok(floats(vec![], vec![attribute.f.unwrap_or(0.0)])),
        "value_floats" => Ok(floats(
            vec![attribute.floats.len() as i64],
            attribute.floats,
        )),
        "value_int" => Ok(integers(vec![], vec![attribute.i.unwrap_or(0)])),
        "value_ints" => Ok(integers(vec![attribute.ints.len() as i64], attribute.ints)),
        _ => attribute
            .t
            .ok_or_else(|| error!(Invalid, "its value holds no tensor")),
    }
}
