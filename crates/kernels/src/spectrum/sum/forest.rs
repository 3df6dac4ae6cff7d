//! The bounds of a sorted list of lines, at every scale from a block up.

use super::bounds::Bounds;
use super::op::BLOCK;
use super::order::CHUNK;
use std::ops::Range;

/// The blocks under one tree, which one thread builds.
pub const TREE_BLOCKS: usize = CHUNK / BLOCK;

/// A binary tree over neighbouring blocks. The root is node 1, and the halves of node n are 2n and
/// 2n + 1.
pub struct Tree {
    nodes: Vec<Bounds>,
    blocks: usize,
}

impl Tree {
    pub fn new(blocks: impl ExactSizeIterator<Item = Bounds>) -> Self {
        let block_count = blocks.len();
        let leaves = block_count.next_power_of_two();
        let mut nodes = Vec::with_capacity(2 * leaves);
        nodes.resize(leaves, Bounds::EMPTY);
        nodes.extend(blocks);
        nodes.resize(2 * leaves, Bounds::EMPTY);
        for node in (1..leaves).rev() {
            nodes[node] = nodes[2 * node].and(&nodes[2 * node + 1]);
        }
        Self {
            nodes,
            blocks: block_count,
        }
    }
}

/// A group of neighbouring blocks.
#[derive(Clone, Copy)]
pub struct Node {
    tree: usize,
    index: usize,
}

/// Trees in the order of their lines. Each but the last has [`TREE_BLOCKS`] blocks.
pub struct Forest {
    pub trees: Vec<Tree>,
}

impl Forest {
    pub fn roots(&self) -> impl Iterator<Item = Node> {
        (0..self.trees.len()).map(|tree| Node { tree, index: 1 })
    }

    pub fn block_count(&self) -> usize {
        self.trees.iter().map(|tree| tree.blocks).sum()
    }

    pub fn bounds(&self, node: Node) -> &Bounds {
        &self.trees[node.tree].nodes[node.index]
    }

    /// Returns `None` for a single block.
    pub fn halves(&self, node: Node) -> Option<[Node; 2]> {
        let half = |index| Node { index, ..node };
        let has_halves = 2 * node.index < self.trees[node.tree].nodes.len();
        has_halves.then(|| [half(2 * node.index), half(2 * node.index + 1)])
    }

    pub fn blocks(&self, node: Node) -> Range<usize> {
        let tree = &self.trees[node.tree];
        let leaves = tree.nodes.len() / 2;
        let height = leaves.ilog2() - node.index.ilog2();
        let first = (node.index << height) - leaves;
        let earlier = node.tree * TREE_BLOCKS;
        earlier + first..earlier + tree.blocks.min(first + (1 << height))
    }
}
