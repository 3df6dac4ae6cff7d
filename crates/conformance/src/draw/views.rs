//! Random views, and random chains that read them.

use super::Draw;
use crate::Input;
use wgsure_plan::{Chain, ElementType, Function, Node};

impl Draw {
    /// Draws a shape of one to four axes, none of them empty.
    pub fn any_rank(&mut self, most: usize) -> Vec<usize> {
        let rank = self.rng.usize(1..=4);
        let mut shape = self.sizes::<4>(most).to_vec();
        shape.truncate(rank);
        shape
    }

    /// Draws a view of `shape`, which may be permuted, sliced, reversed and broadcast. The tensor
    /// that holds it has at most three times its elements.
    pub fn view(&mut self, element: ElementType, shape: &[usize]) -> Input {
        let mut order = Vec::from_iter(0..shape.len());
        if self.one_in(3) {
            self.rng.shuffle(&mut order);
        }
        let mut own_shape = shape.to_vec();
        if self.one_in(3) {
            own_shape[self.rng.usize(..shape.len())] = 1;
        }
        let axis = self.rng.usize(..shape.len());
        let step = self.step(2);
        let start = self.step(2) - 1;
        let mut stored_shape = vec![0; shape.len()];
        for (own_axis, &stored_axis) in order.iter().enumerate() {
            let size = own_shape[own_axis];
            stored_shape[stored_axis] = if own_axis == axis {
                start + size * step
            } else {
                size
            };
        }
        let flipped_axis = self.one_in(4).then(|| self.rng.usize(..shape.len()));
        Input::numbers(element, &stored_shape).through(|stored| {
            let view =
                stored
                    .permuted(&order)
                    .stepped(axis, start..start + own_shape[axis] * step, step);
            flipped_axis
                .map_or(view.clone(), |axis| view.flipped(axis))
                .broadcast_to(shape)
        })
    }

    /// Draws the product of one to three views of `shape`.
    pub fn chain(&mut self, shape: &[usize]) -> (Chain, Vec<Input>) {
        let element = self.one_of(&[ElementType::F32, ElementType::F16, ElementType::I32]);
        let mut chain = Chain::of_input(element);
        let mut inputs = vec![self.view(element, shape)];
        for number in 1..self.rng.usize(1..=3) {
            let so_far = chain.nodes().len() - 1;
            let next = chain.add(Node::Input(number), element.computed());
            chain.apply(Function::Multiply, &[so_far, next]);
            inputs.push(self.view(element, shape));
        }
        (chain, inputs)
    }
}
