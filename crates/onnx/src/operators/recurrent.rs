//! The recurrent layers, unrolled over the length of the sequence.

use super::indexing::reversed_within;
use super::{Attributes, Call, Lowering, Terms, several};
use crate::Result;
use crate::data::DataType;
use crate::ir::{Term, Unary};

const WEIGHTS: usize = 1;
const RECURRENCE: usize = 2;
const BIASES: usize = 3;
const LENGTHS: usize = 4;
const FIRST_STATE: usize = 5;
const PEEPHOLES: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    Plain,
    Gru,
    Lstm,
}

impl Cell {
    fn gate_count(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru => 3,
            Self::Lstm => 4,
        }
    }

    fn state_count(self) -> usize {
        if self == Self::Lstm { 2 } else { 1 }
    }

    fn default_activations(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &["Tanh"],
            Self::Gru => &["Sigmoid", "Tanh"],
            Self::Lstm => &["Sigmoid", "Tanh", "Tanh"],
        }
    }
}

struct Layer {
    cell: Cell,
    /// For each direction, whether it runs from the end.
    directions: &'static [bool],
    is_batch_first: bool,
    /// Whether a plain cell ends in a ReLU, and not in `tanh`.
    uses_relu: bool,
    /// Whether a GRU's reset gate scales the product with its state, and not the state.
    resets_product: bool,
}

/// The parameters of one direction.
struct Parameters<'a> {
    width: usize,
    /// The weights of the state, as `[width, gates * width]`.
    recurrence: Term<'a>,
    recurrent_bias: Term<'a>,
    peepholes: Option<Term<'a>>,
}

impl<'a> Parameters<'a> {
    /// Returns the part of `gates`, along the last axis, that belongs to the gate of this number.
    fn gate(&self, gates: Term<'a>, number: usize) -> Result<Term<'a>> {
        gates.narrow(
            gates.rank() - 1,
            number * self.width..(number + 1) * self.width,
        )
    }
}

impl Layer {
    /// Returns the next states, of which the first is the output. `driven` is what the input adds
    /// to each gate.
    fn step<'a>(
        &self,
        parameters: &Parameters<'a>,
        driven: Term<'a>,
        states: &[Term<'a>],
    ) -> Result<Vec<Term<'a>>> {
        let gate = |gates, number| parameters.gate(gates, number);
        let hidden = states[0];
        let recurrent = hidden
            .matmul(parameters.recurrence)?
            .add(parameters.recurrent_bias)?;
        let gates = recurrent.add(driven)?;
        match self.cell {
            Cell::Plain if self.uses_relu => Ok(vec![gates.max(0.0)?]),
            Cell::Plain => Ok(vec![gates.unary(Unary::Tanh)?]),
            Cell::Gru => {
                let update = gate(gates, 0)?.unary(Unary::Sigmoid)?;
                let reset = gate(gates, 1)?.unary(Unary::Sigmoid)?;
                let remembered = if self.resets_product {
                    gate(recurrent, 2)?.mul(reset)?
                } else {
                    hidden
                        .mul(reset)?
                        .matmul(gate(parameters.recurrence, 2)?)?
                        .add(gate(parameters.recurrent_bias, 2)?)?
                };
                let candidate = gate(driven, 2)?.add(remembered)?.unary(Unary::Tanh)?;
                Ok(vec![hidden.sub(candidate)?.mul(update)?.add(candidate)?])
            }
            Cell::Lstm => {
                let opening = |number: usize, cell: Term<'a>| {
                    let mut sum = gate(gates, number)?;
                    if let Some(peepholes) = parameters.peepholes {
                        sum = sum.add(gate(peepholes, number)?.mul(cell)?)?;
                    }
                    sum.unary(Unary::Sigmoid)
                };
                // ONNX orders the gates as input, output, forget and cell.
                let entering = opening(0, states[1])?.mul(gate(gates, 3)?.unary(Unary::Tanh)?)?;
                let cell = opening(2, states[1])?.mul(states[1])?.add(entering)?;
                Ok(vec![opening(1, cell)?.mul(cell.unary(Unary::Tanh)?)?, cell])
            }
        }
    }

    /// Returns the outputs `[time, batch, width]` of one direction, and then each last state.
    fn run<'a>(&self, call: &Call<'a>, input: Term<'a>, direction: usize) -> Result<Vec<Term<'a>>> {
        let [length, batch, features] = input.sizes(["time", "batch", "features"])?;
        let [_, _, width] = call
            .input(RECURRENCE)?
            .sizes(["directions", "gates", "width"])?;
        let all_gates = self.cell.gate_count() * width;
        let own = |given: Term<'a>, sizes: &[usize]| {
            let shape = [&[self.directions.len()], sizes].concat();
            given
                .require_shape("a parameter or a state", &shape)?
                .require_float()?
                .cast(DataType::F32)?
                .at(0, direction)
        };
        let own_or_zeros = |given: Option<Term<'a>>, sizes: &[usize]| match given {
            Some(given) => own(given, sizes),
            None => input.scalar(0.0)?.broadcast_to(sizes),
        };
        let biases = own_or_zeros(call.optional(BIASES), &[2 * all_gates])?;
        let parameters = Parameters {
            width,
            recurrence: own(call.input(RECURRENCE)?, &[all_gates, width])?.t()?,
            recurrent_bias: biases.narrow(0, all_gates..2 * all_gates)?,
            peepholes: call
                .optional(PEEPHOLES)
                .map(|given| own(given, &[3 * width]))
                .transpose()?,
        };
        let mut states = Vec::new();
        for number in 0..self.cell.state_count() {
            let given = call
                .optional(FIRST_STATE + number)
                .map(|state| self.time_first(state));
            states.push(own_or_zeros(given.transpose()?, &[batch, width])?);
        }
        let lengths = call
            .optional(LENGTHS)
            .map(|lengths| lengths.require_shape("sequence_lens", &[batch]))
            .transpose()?;
        let in_order = |sequence: Term<'a>| match lengths {
            _ if !self.directions[direction] => Ok(sequence),
            Some(lengths) => reversed_within(sequence, lengths, 1, 0),
            None => sequence.flip(0),
        };
        let weights = own(call.input(WEIGHTS)?, &[all_gates, features])?.t()?;
        let driven = in_order(input)?
            .matmul(weights)?
            .add(biases.narrow(0, 0..all_gates)?)?;
        let mut outputs = vec![input.scalar(0.0)?.broadcast_to(&[0, batch, width])?];
        for time in 0..length {
            let mut next = self.step(&parameters, driven.at(0, time)?, &states)?;
            let mut output = next[0];
            if let Some(lengths) = lengths {
                let is_running = lengths.gt(time as f64)?.unsqueeze(1)?;
                output = is_running.select(output, 0.0)?;
                for (next, &state) in next.iter_mut().zip(&states) {
                    *next = is_running.select(*next, state)?;
                }
            }
            states = next;
            outputs.push(output.unsqueeze(0)?);
        }
        states.insert(0, in_order(Term::concat(&outputs, 0)?)?);
        Ok(states)
    }

    /// Swaps the first two axes, if the batch is the first in this layer's inputs and outputs.
    fn time_first<'a>(&self, term: Term<'a>) -> Result<Term<'a>> {
        if self.is_batch_first {
            term.move_axis(term.axis(1)?, 0)
        } else {
            Ok(term)
        }
    }

    fn lower<'a>(&self, call: &Call<'a>) -> Result<Terms<'a>> {
        let given = call.input(0)?.require_float()?;
        let input = self.time_first(given.cast(DataType::F32)?)?;
        let mut runs = Vec::new();
        for direction in 0..self.directions.len() {
            runs.push(self.run(call, input, direction)?);
        }
        let mut outputs = Terms::new();
        for number in 0..=self.cell.state_count() {
            // The directions come just before the batch, which is the last axis but one.
            let axis = runs[0][number].rank() - 2;
            let parts: Result<Vec<Term<'a>>> =
                runs.iter().map(|run| run[number].unsqueeze(axis)).collect();
            let joined = Term::concat(&parts?, axis)?.cast(given.data_type())?;
            outputs.push(if self.is_batch_first {
                joined.move_axis(axis + 1, 0)?
            } else {
                joined
            });
        }
        Ok(outputs)
    }
}

pub fn layer(node: &mut Attributes<'_>, cell: Cell) -> Lowering {
    let directions: &[bool] = node.choice(
        "direction",
        &[
            ("forward", &[false]),
            ("reverse", &[true]),
            ("bidirectional", &[false, true]),
        ],
    );
    // The weights' shape says the same.
    node.ignore(&["hidden_size"]);
    node.refuse_flag("input_forget");
    let activations = node.texts("activations").unwrap_or_default();
    let are_all = |names: &[&str]| {
        activations
            .iter()
            .zip(names.iter().cycle())
            .all(|(stated, name)| stated.eq_ignore_ascii_case(name))
    };
    let are_default = are_all(cell.default_activations());
    let uses_relu = cell == Cell::Plain && !are_default && are_all(&["Relu"]);
    if !(are_default || uses_relu) {
        node.refuse(format!("activations = {activations:?}"));
    }
    let layer = Layer {
        cell,
        directions,
        is_batch_first: node.flag("layout").unwrap_or(false),
        uses_relu,
        resets_product: node.flag("linear_before_reset").unwrap_or(false),
    };
    several(move |call| layer.lower(call))
}
