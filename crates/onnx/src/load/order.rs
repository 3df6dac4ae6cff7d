//! Sorts the nodes of one graph so that each comes after those whose outputs it reads.

use super::{name_of, subgraphs, text};
use crate::Result;
use crate::error::error;
use rten_onnx::onnx::NodeProto;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Adds the names that `node` reads, also within its branches.
fn add_names_read<'a>(node: &'a NodeProto, names: &mut Vec<&'a str>) {
    names.extend(node.input.iter().map(String::as_str));
    for graph in subgraphs(node) {
        names.extend(graph.output.iter().map(|output| text(&output.name)));
        for inner in &graph.node {
            add_names_read(inner, names);
        }
    }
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
        let mut names = Vec::new();
        add_names_read(node, &mut names);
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
