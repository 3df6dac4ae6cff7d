//! Elementwise arithmetic as a value. A kernel reads its operands through a chain, which is
//! generated as WGSL, so that the arithmetic and any broadcasting cost no pass over memory.

mod formula;
mod function;
mod walk;

pub use function::Function;
pub use walk::Walk;

use crate::{ElementType, Scalars};
use smallvec::SmallVec;

/// One value of a [`Chain`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The element of the chain's input of this number.
    Input(usize),
    /// The call's scalar of this number.
    Scalar(usize),
    /// The value that the kernel hands to the chain: a finished sum, or a position.
    Given,
    /// A function of earlier nodes.
    Apply(Function, SmallVec<[usize; 3]>),
}

/// Nodes in order, each with its type: `f32`, `i32` or `u32`. The last is the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chain {
    nodes: Vec<(Node, ElementType)>,
}

/// The fields of the generated uniform that hold the scalars.
const SCALAR_NAMES: [&str; Chain::MAX_SCALARS] = [
    "chain.scalar0",
    "chain.scalar1",
    "chain.scalar2",
    "chain.scalar3",
    "chain.scalar4",
    "chain.scalar5",
    "chain.scalar6",
    "chain.scalar7",
    "chain.scalar8",
    "chain.scalar9",
    "chain.scalar10",
    "chain.scalar11",
    "chain.scalar12",
    "chain.scalar13",
    "chain.scalar14",
    "chain.scalar15",
];

impl Chain {
    /// With one output, this many inputs take the eight storage buffers that every device has.
    pub const MAX_INPUTS: usize = 7;
    /// A chain has at most this many scalars.
    pub const MAX_SCALARS: usize = 16;
    /// A longer chain would take a driver longer to compile than its fusion saves.
    pub const MAX_NODES: usize = 64;

    /// Returns the chain that gives the elements of its one input as they are.
    pub fn of_input(element: ElementType) -> Self {
        let mut chain = Self::default();
        chain.add(Node::Input(0), element.computed());
        chain
    }

    /// Adds a node unless it is there already, and returns its number.
    pub fn add(&mut self, node: Node, value_type: ElementType) -> usize {
        let typed = (node, value_type);
        let known = self.nodes.iter().position(|other| *other == typed);
        known.unwrap_or_else(|| {
            self.nodes.push(typed);
            self.nodes.len() - 1
        })
    }

    /// Adds `function` of the nodes `operands`, and returns its number.
    pub fn apply(&mut self, function: Function, operands: &[usize]) -> usize {
        let (_, last_type) = self.nodes[operands[operands.len() - 1]];
        self.add(
            Node::Apply(function, operands.into()),
            function.result_type(last_type),
        )
    }

    /// Adds the nodes of `other`, whose inputs and scalars have these numbers here. It returns the
    /// number of its result.
    pub fn append(&mut self, other: &Self, inputs: &[usize], scalars: &[usize]) -> usize {
        let mut numbers: Vec<usize> = Vec::new();
        for (node, value_type) in &other.nodes {
            let renumbered = match node {
                Node::Input(input) => Node::Input(inputs[*input]),
                Node::Scalar(scalar) => Node::Scalar(scalars[*scalar]),
                Node::Given => Node::Given,
                Node::Apply(function, operands) => Node::Apply(
                    *function,
                    operands.iter().map(|&operand| numbers[operand]).collect(),
                ),
            };
            numbers.push(self.add(renumbered, *value_type));
        }
        numbers[numbers.len() - 1]
    }

    /// Returns the nodes with their types.
    pub fn nodes(&self) -> &[(Node, ElementType)] {
        &self.nodes
    }

    /// Returns the type of the result.
    pub fn result_type(&self) -> ElementType {
        self.nodes[self.nodes.len() - 1].1
    }

    /// Tells whether it does no more than read its input.
    pub fn is_copy(&self) -> bool {
        matches!(self.nodes[..], [(Node::Input(_), _)])
    }

    /// Tells whether it uses [`Node::Given`].
    pub fn uses_given(&self) -> bool {
        self.nodes.iter().any(|(node, _)| *node == Node::Given)
    }

    /// Returns the name of the scalar of this number.
    pub fn scalar_name(number: usize) -> &'static str {
        SCALAR_NAMES[number]
    }

    /// Returns the scalars of a call, from the bits of each in order.
    pub fn scalars(bits: impl IntoIterator<Item = u32>) -> Scalars {
        let named = SCALAR_NAMES.into_iter().zip(bits);
        named.fold(Scalars::new(), |scalars, (name, bits)| {
            scalars.word(name, bits)
        })
    }
}
