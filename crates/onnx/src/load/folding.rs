//! Uploads the weights, and runs once each node whose inputs are all constants.

use super::flatten::{FlatGraph, FlatNode, Kind, Weight};
use super::{Folders, text, value_of};
use crate::compile::{Binding, Program};
use crate::data::map_storage;
use crate::execute::{Checks, Context};
use crate::graph::{Action, Graph, Node};
use crate::ir::Op;
use crate::operators::Attributes;
use crate::value::Place;
use crate::{Result, Value};

pub fn fold(context: &Context, flat: FlatGraph, opset: i64, folders: &Folders) -> Result<Graph> {
    let mut use_counts = flat.use_counts();
    let mut graph = Graph {
        nodes: linked(flat.nodes, opset),
        inputs: flat.inputs,
        outputs: flat.outputs,
        constants: vec![None; flat.value_count],
        last_uses: vec![0; flat.value_count],
    };
    for (position, node) in graph.nodes.iter().enumerate() {
        for &input in node.inputs.iter().flatten() {
            graph.last_uses[input] = position;
        }
    }
    for &output in &graph.outputs {
        graph.last_uses[output] = usize::MAX;
    }

    // A weight is uploaded just before its first use, and dropped from the host then. So weights
    // that are folded into others are never all on the device beside those.
    let mut waiting = Vec::from_iter(std::iter::repeat_with(|| None).take(flat.value_count));
    for weight in flat.weights {
        let value = weight.value;
        waiting[value] = Some(weight);
    }
    for position in 0..graph.nodes.len() {
        let inputs = Vec::from_iter(graph.nodes[position].inputs.iter().flatten().copied());
        for weight in inputs.iter().filter_map(|&input| waiting[input].take()) {
            let value = uploaded(context, &weight, folders);
            graph.constants[weight.value] =
                Some(value.map_err(|error| error.at(&graph.nodes[position].name))?);
        }
        let is_lowered = matches!(graph.nodes[position].action, Action::Lower(_));
        if !is_lowered || inputs.iter().any(|&input| graph.constants[input].is_none()) {
            continue;
        }
        // A node that fails here fails again when it runs, which in a branch may be never.
        let Some(outputs) = evaluated(context, &graph, position) else {
            continue;
        };
        for Binding { id, value, .. } in outputs {
            graph.constants[id] = Some(value);
        }
        graph.nodes[position].action = Action::Folded;
        for input in inputs {
            use_counts[input] -= 1;
            if use_counts[input] == 0 {
                graph.constants[input] = None;
            }
        }
    }
    for weight in graph
        .outputs
        .iter()
        .filter_map(|&output| waiting[output].take())
    {
        graph.constants[weight.value] = Some(uploaded(context, &weight, folders)?);
    }
    Ok(graph)
}

fn uploaded(context: &Context, weight: &Weight, folders: &Folders) -> Result<Value> {
    value_of(&context.gpu, &weight.tensor, folders).map_err(|error| match &weight.node {
        Some(node) => error.at(node),
        None => error.about(format_args!("the weight {:?}", text(&weight.tensor.name))),
    })
}

/// Returns the outputs of a node on constants, unless it fails or needs to wait for the device.
fn evaluated(context: &Context, graph: &Graph, position: usize) -> Option<Vec<Binding>> {
    let program = Program::of_one_node(graph, position)
        .ok()
        .filter(|program| program.pause.is_none())?;
    let mut outputs = context
        .execute(graph, &program, &[], &mut Checks::default())
        .ok()?;
    for (binding, output) in outputs.iter_mut().zip(&program.outputs) {
        let Place::Device { tensor, .. } = &mut binding.value.place else {
            continue;
        };
        // A broadcast takes far less memory as a view, and a chain reads it where it lies.
        if let Op::Broadcast = program.instructions[output.instruction].op {
            continue;
        }
        // A product reads a transpose where it lies, so a weight that two layers share is not
        // copied. Any other view would be copied in each run.
        *tensor = map_storage!(&*tensor, |view| if is_transpose(view) {
            view.view()
        } else {
            view.contiguous().ok()?
        });
    }
    Some(outputs)
}

fn is_transpose<T: wgsure::Element>(view: &wgsure::Tensor<T>) -> bool {
    view.t().is_ok_and(|transposed| transposed.is_contiguous())
}

/// Reads each node's attributes, and tells the nodes of each `If` where to go next.
fn linked(flat_nodes: Vec<FlatNode>, opset: i64) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    // These are the positions of the tests and jumps that wait for their targets.
    let mut open = Vec::new();
    for (position, node) in flat_nodes.into_iter().enumerate() {
        let next = position + 1;
        let action = match node.kind {
            Kind::Operator(operator) => Action::Lower((operator.read)(&mut Attributes::new(
                &node.attributes,
                opset,
                Vec::new(),
                node.outputs.len(),
            ))),
            Kind::Test => Action::Test { otherwise: next },
            Kind::Else | Kind::End => Action::Yield { next },
        };
        if matches!(node.kind, Kind::Else | Kind::End) {
            let earlier: usize = open.pop().expect("each branch was opened");
            if let Action::Test { otherwise: target } | Action::Yield { next: target } =
                &mut nodes[earlier].action
            {
                *target = next;
            }
        }
        if matches!(node.kind, Kind::Test | Kind::Else) {
            open.push(position);
        }
        nodes.push(Node {
            name: node.name,
            inputs: node.inputs,
            outputs: node.outputs,
            action,
        });
    }
    nodes
}
