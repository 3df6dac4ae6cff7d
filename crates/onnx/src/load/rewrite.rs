//! The changes to a graph that need no shapes.

use super::flatten::{FlatGraph, FlatNode, Kind};
use crate::operators::{BATCH_NORM_FOLDING, NON_ZERO_COUNT};

impl FlatNode {
    fn is(&self, operator: &str) -> bool {
        matches!(self.kind, Kind::Operator(own) if own.name == operator)
    }
}

pub fn apply(graph: &mut FlatGraph) {
    let use_counts = graph.use_counts();
    // A convolution that a batch norm takes over leaves a gap, so that positions stay valid.
    let mut nodes: Vec<Option<FlatNode>> = Vec::new();
    let mut convolutions = vec![None; graph.value_count];
    for mut node in std::mem::take(&mut graph.nodes) {
        if node.is("BatchNormalization")
            && let Some(input) = node.inputs[0].filter(|&input| use_counts[input] == 1)
            && let Some(convolution) =
                convolutions[input].and_then(|position: usize| nodes[position].take())
        {
            nodes.extend(with_batch_norm(graph, convolution, node).map(Some));
            continue;
        }
        if node.is("NonZero") || node.is("Compress") {
            nodes.push(Some(count_for(graph, &mut node)));
        }
        if node.is("Conv")
            && let [Some(output)] = node.outputs[..]
        {
            convolutions[output] = Some(nodes.len());
        }
        nodes.push(Some(node));
    }
    graph.nodes = nodes.into_iter().flatten().collect();
}

/// Returns a node that applies `norm` to the weights and the bias, and the convolution that takes
/// its results. The first has only constants for inputs, so it runs once, at load.
fn with_batch_norm(
    graph: &mut FlatGraph,
    mut convolution: FlatNode,
    mut norm: FlatNode,
) -> [FlatNode; 2] {
    let folded = vec![Some(graph.new_value()), Some(graph.new_value())];
    norm.kind = Kind::Operator(&BATCH_NORM_FOLDING);
    norm.inputs[0] = convolution.inputs[1];
    norm.inputs.extend(convolution.inputs.get(2));
    convolution.inputs.splice(1.., folded.clone());
    convolution.outputs = std::mem::replace(&mut norm.outputs, folded);
    [norm, convolution]
}

/// Returns the node that counts what `node` selects, and gives `node` that count as a last input.
fn count_for(graph: &mut FlatGraph, node: &mut FlatNode) -> FlatNode {
    let mask = node.inputs[node.inputs.len() - 1];
    let count = Some(graph.new_value());
    node.inputs.push(count);
    FlatNode {
        name: node.name.clone(),
        inputs: vec![mask],
        outputs: vec![count],
        attributes: Vec::new(),
        kind: Kind::Operator(&NON_ZERO_COUNT),
    }
}
