//! A model as it is after loading: one list of nodes, with numbers in place of names.

use crate::Value;
use crate::error::NodeName;
use crate::operators::Lowering;

/// The number of a tensor that the model names.
pub type ValueId = usize;

/// The nodes are in an order in which they can run. The branches of an `If` lie in line, as in
/// machine code: a test, the one branch, a jump over the other, and the other.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
    /// For each value, its elements if no input can change them.
    pub constants: Vec<Option<Value>>,
    /// For each value, the position of the last node that reads it. That of an output lies past
    /// every node.
    pub last_uses: Vec<usize>,
}

pub struct Node {
    pub name: NodeName,
    /// An optional input or output may be absent.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<Option<ValueId>>,
    pub action: Action,
}

pub enum Action {
    Lower(Lowering),
    /// Nothing is left to do, since its outputs are constants.
    Folded,
    /// If its input is false, the node at this position comes next.
    Test {
        otherwise: usize,
    },
    /// A branch ends: its inputs become its outputs, and the node at this position comes next.
    Yield {
        next: usize,
    },
}
