//! Merges the constants and the nodes that are the same. Exporters repeat them for each layer, with
//! the same mask and the same arithmetic on shapes.

use super::flatten::{FlatGraph, Kind};
use crate::graph::ValueId;
use rten_onnx::onnx::{DataLocation, TensorProto};
use rten_onnx::protobuf::{EncodeMessage, ValueWriter};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// Only constants of this many bytes are compared.
const MAX_COMPARED_BYTES: u64 = 256;

/// All that decides what a node gives.
#[derive(PartialEq, Eq, Hash)]
struct NodeKey {
    operator: &'static str,
    inputs: Vec<Option<ValueId>>,
    are_outputs_present: Vec<bool>,
    attributes: Vec<Vec<u8>>,
}

fn encoded(message: &impl EncodeMessage) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    message.encode(ValueWriter::new(&mut bytes)).ok()?;
    Some(bytes)
}

/// Returns the encoding of a small tensor, without its name.
fn contents(tensor: &mut TensorProto) -> Option<Vec<u8>> {
    let name = tensor.name.take();
    let is_small = tensor.data_location != Some(DataLocation::EXTERNAL)
        && tensor
            .encoded_len()
            .is_ok_and(|bytes| bytes <= MAX_COMPARED_BYTES);
    let bytes = if is_small { encoded(tensor) } else { None };
    tensor.name = name;
    bytes
}

pub fn merge(graph: &mut FlatGraph) {
    let mut originals = Vec::from_iter(0..graph.value_count);
    let mut constants = FxHashMap::default();
    for weight in &mut graph.weights {
        if let Some(bytes) = contents(&mut weight.tensor) {
            originals[weight.value] = *constants.entry(bytes).or_insert(weight.value);
        }
    }
    let mut earlier: FxHashMap<NodeKey, Vec<Option<ValueId>>> = FxHashMap::default();
    let mut open_branches = 0;
    graph.nodes.retain_mut(|node| {
        for input in node.inputs.iter_mut().flatten() {
            *input = originals[*input];
        }
        let operator = match node.kind {
            Kind::Operator(operator) => operator.name,
            Kind::Test => {
                open_branches += 1;
                return true;
            }
            Kind::Else => return true,
            Kind::End => {
                open_branches -= 1;
                return true;
            }
        };
        let Some(attributes) = node.attributes.iter().map(encoded).collect() else {
            return true;
        };
        let are_outputs_present = node.outputs.iter().map(Option::is_some).collect();
        match earlier.entry(NodeKey {
            operator,
            inputs: node.inputs.clone(),
            are_outputs_present,
            attributes,
        }) {
            Entry::Occupied(original) => {
                for (&copy, &original) in node
                    .outputs
                    .iter()
                    .flatten()
                    .zip(original.get().iter().flatten())
                {
                    originals[copy] = original;
                }
                return false;
            }
            // A node in a branch may not run, so no other can rely on it.
            Entry::Vacant(place) if open_branches == 0 => {
                place.insert(node.outputs.clone());
            }
            Entry::Vacant(_) => {}
        }
        true
    });
    for output in &mut graph.outputs {
        *output = originals[*output];
    }
}
