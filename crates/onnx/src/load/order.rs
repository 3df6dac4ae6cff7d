//! Sorts the nodes of one graph so that each comes after those whose outputs it reads.

use super::{name_of, subgraphs, text};
use crate::Result;
use crate::error::error;
use rten_onnx::onnx::NodeProto;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Returns the names of the enclosing graphs that `node` reads, also within its branches.
fn names_read(node: &NodeProto) -> Vec<&str> {
    let mut names = Vec::from_iter(node.input.iter().map(String::as_str));
    for graph in subgraphs(node) {
        // A branch may give its own values the names of outer ones, even of its node's outputs.
        let weights = graph.initializer.iter().map(|tensor| text(&tensor.name));
        let results = graph.node.iter().flat_map(|inner| &inner.output);
        let own = FxHashSet::from_iter(weights.chain(results.map(String::as_str)));
        let outputs = graph.output.iter().map(|output| text(&output.name));
        let read = graph.node.iter().flat_map(names_read).chain(outputs);
        names.extend(read.filter(|name| !own.contains(name)));
    }
    names
}

/// Nodes that are in order already stay so, since the exporter's order keeps few tensors alive.
pub fn sorted(nodes: Vec<NodeProto>) -> Result<Vec<NodeProto>> {
    let mut producers = FxHashMap::default();
    for (number, node) in nodes.iter().enumerate() {
        producers.extend(
            node.output
                .iter()
                .filter(|name| !name.is_empty())
                .map(|name| (name.as_str(), number)),
        );
    }
    let mut sources = Vec::new();
    let mut users = vec![Vec::new(); nodes.len()];
    for (number, node) in nodes.iter().enumerate() {
        let names = names_read(node);
        sources.push(Vec::from_iter(
            names.iter().filter_map(|name| producers.get(name).copied()),
        ));
        for &source in &sources[number] {
            users[source].push(number);
        }
    }
    let mut awaited = Vec::from_iter(sources.iter().map(Vec::len));
    let mut ready = BinaryHeap::from_iter(
        (0..nodes.len())
            .filter(|&number| awaited[number] == 0)
            .map(Reverse),
    );
    let mut order = Vec::new();
    while let Some(Reverse(number)) = ready.pop() {
        order.push(number);
        for &user in &users[number] {
            awaited[user] -= 1;
            if awaited[user] == 0 {
                ready.push(Reverse(user));
            }
        }
    }
    if let Some(mut stuck) = awaited.iter().position(|&count| count > 0) {
        // Each stuck node waits for another, so a walk along those comes back to a node of a cycle.
        let mut is_visited = vec![false; nodes.len()];
        while !std::mem::replace(&mut is_visited[stuck], true) {
            stuck = sources[stuck]
                .iter()
                .copied()
                .find(|&source| awaited[source] > 0)
                .unwrap_or(stuck);
        }
        return Err(error!(
            Invalid,
            "it lies on a cycle, so it depends on its own output"
        )
        .at(&name_of(&nodes[stuck])));
    }
    let mut nodes = Vec::from_iter(nodes.into_iter().map(Some));
    Ok(order
        .into_iter()
        .filter_map(|number| nodes[number].take())
        .collect())
}
