//! Walks the nodes, and has each lowered to instructions.

use super::{Binding, Output, Pause};
use crate::error::error;
use crate::graph::{Action, Graph, Node, ValueId};
use crate::ir::{Builder, Instruction, Op, Term};
use crate::operators::{Call, Terms};
use crate::value::Place;
use crate::{Result, Value};
use rustc_hash::FxHashMap;
use std::cell::Cell;

pub struct Lowered {
    pub instructions: Vec<Instruction>,
    pub outputs: Vec<Output>,
    pub pause: Option<Pause>,
}

pub struct Lowerer<'a> {
    graph: &'a Graph,
    builder: &'a Builder,
    terms: FxHashMap<ValueId, Term<'a>>,
}

/// What comes after a node.
enum Next {
    Node(usize),
    Pause(Pause),
}

impl<'a> Lowerer<'a> {
    pub fn to_the_end(graph: &Graph, start: usize, bindings: &[Binding]) -> Result<Lowered> {
        let builder = Builder::default();
        let terms = FxHashMap::with_capacity_and_hasher(graph.constants.len(), Default::default());
        let mut lowerer = Lowerer {
            graph,
            builder: &builder,
            terms,
        };
        for (
            number,
            Binding {
                id,
                value,
                is_known,
            },
        ) in bindings.iter().enumerate()
        {
            let term = if *is_known {
                lowerer.constant(value)?
            } else {
                builder.push(Op::Input(number), &[], value.data_type, value.shape())?
            };
            lowerer.terms.insert(*id, term);
        }
        let mut position = start;
        let mut pause = None;
        while position < graph.nodes.len() && pause.is_none() {
            match lowerer.node(position)? {
                Next::Node(next) => position = next,
                Next::Pause(stop) => pause = Some(stop),
            }
        }
        let outputs = match pause {
            Some(pause) => lowerer.outputs(&lowerer.alive_at(pause))?,
            None => lowerer.outputs(&graph.outputs)?,
        };
        Ok(Lowered {
            instructions: builder.finish(),
            outputs,
            pause,
        })
    }

    pub fn one_node(graph: &Graph, position: usize) -> Result<Lowered> {
        let builder = Builder::default();
        let mut lowerer = Lowerer {
            graph,
            builder: &builder,
            terms: FxHashMap::default(),
        };
        let values = Vec::from_iter(graph.nodes[position].outputs.iter().flatten().copied());
        let pause = match lowerer.node(position)? {
            Next::Node(_) => None,
            Next::Pause(pause) => Some(pause),
        };
        let outputs = lowerer.outputs(if pause.is_none() { &values } else { &[] })?;
        Ok(Lowered {
            instructions: builder.finish(),
            outputs,
            pause,
        })
    }

    /// Returns the values that the next program needs and the graph does not hold.
    fn alive_at(&self, pause: Pause) -> Vec<ValueId> {
        let is_alive = |&value: &ValueId| {
            let is_held_by_graph = match self.graph.constants[value]
                .as_ref()
                .map(|constant| &constant.place)
            {
                Some(Place::Host { .. }) => true,
                // A weight that has been read back must stay known.
                Some(Place::Device { .. }) => matches!(self.terms[&value].op(), Op::Weight(_)),
                None => false,
            };
            value == pause.wanted
                || self.graph.last_uses[value] >= pause.position && !is_held_by_graph
        };
        let mut values = Vec::from_iter(self.terms.keys().copied().filter(is_alive));
        values.sort_unstable();
        values
    }

    fn outputs(&mut self, values: &[ValueId]) -> Result<Vec<Output>> {
        values
            .iter()
            .map(|&value| {
                Ok(Output {
                    value,
                    instruction: self.term(value)?.id,
                })
            })
            .collect()
    }

    fn constant(&self, value: &Value) -> Result<Term<'a>> {
        match &value.place {
            Place::Host { constant, .. } => self.builder.constant(constant),
            Place::Device { tensor, .. } => self.builder.push(
                Op::Weight(tensor.clone()),
                &[],
                value.data_type,
                tensor.shape(),
            ),
        }
    }

    fn term(&mut self, value: ValueId) -> Result<Term<'a>> {
        if let Some(&term) = self.terms.get(&value) {
            return Ok(term);
        }
        let constant = self.graph.constants[value].as_ref();
        let term = self.constant(constant.expect("the loader puts each value before its uses"))?;
        self.terms.insert(value, term);
        Ok(term)
    }

    fn node(&mut self, position: usize) -> Result<Next> {
        let node = &self.graph.nodes[position];
        if let Action::Folded = node.action {
            return Ok(Next::Node(position + 1));
        }
        self.builder.node.set(position);
        let mut call = Call {
            builder: self.builder,
            inputs: Default::default(),
            wanted: Cell::new(None),
        };
        self.act(node, position, &mut call)
            .map(Next::Node)
            .or_else(
                |error| match call.wanted.get().and_then(|number| node.inputs[number]) {
                    Some(wanted) => Ok(Next::Pause(Pause { position, wanted })),
                    None => Err(error.at(&node.name)),
                },
            )
    }

    /// Returns the position of the next node.
    fn act(&mut self, node: &Node, position: usize, call: &mut Call<'a>) -> Result<usize> {
        for input in &node.inputs {
            call.inputs
                .push(input.map(|value| self.term(value)).transpose()?);
        }
        let mut next = position + 1;
        let results = match node.action {
            Action::Lower(ref lowering) => lowering(call)?,
            Action::Yield {
                next: after_branches,
            } => {
                next = after_branches;
                Terms::from_slice(&call.all()?)
            }
            Action::Test { otherwise } if call.integer(0)? == 0 => return Ok(otherwise),
            Action::Test { .. } | Action::Folded => return Ok(next),
        };
        if node.outputs.len() > results.len() {
            return Err(error!(
                Invalid,
                "it cannot have {} outputs",
                node.outputs.len()
            ));
        }
        for (output, term) in node.outputs.iter().zip(results) {
            if let &Some(value) = output {
                self.terms.insert(value, term);
            }
        }
        Ok(next)
    }
}
