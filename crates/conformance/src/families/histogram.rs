//! The counts of values between edges.

use crate::reference::Expected;
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::array::HistogramOp;

pub fn family() -> Family {
    Family::new("histogram").op::<HistogramOp>()
}

/// Many of the values lie on an edge, and some outside them all.
fn of_floats(count: usize, bins: usize) -> Case {
    let values = Input::made(&[count], move |_, rng| match rng.u8(..50) {
        0 => f32::NAN,
        _ => rng.usize(..2 * bins + 9) as f32 / 2.0 - 3.0,
    });
    let edges = Input::made(&[bins + 1], |edge, _| edge as f32 - 1.0);
    Case::new(
        HistogramOp::default(),
        [values, edges].map(Input::without_special_values),
    )
}

impl Conformance for HistogramOp {
    fn cases() -> Vec<Case> {
        let integers = [
            Input::made(&[50_000], |_, rng| rng.i32(-9..9)),
            Input::exactly(&[5], &[-7, -2, -2, 0, 7]),
        ];
        vec![
            of_floats(0, 3),
            of_floats(100_003, 1),
            of_floats(100_003, 3_001),
            Case::new(Self::default(), integers),
            of_floats(40, 5).sized(Size::Tiny),
            of_floats(3_000, 100).in_pieces_of(4_096),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        of_floats(draw.size(draw.max_elements), draw.size(1 << 24))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let edges =
            Vec::from_iter((0..operands.inputs[1].len()).map(|edge| operands.number(1, edge)));
        let bins = edges.len() - 1;
        let mut counts = vec![0u32; bins];
        for value in (0..operands.inputs[0].len()).map(|index| operands.number(0, index)) {
            if (edges[0]..=edges[bins]).contains(&value) {
                counts[edges[..bins].partition_point(|&edge| edge <= value) - 1] += 1;
            }
        }
        move |bin| Expected::exactly(counts[bin])
    }
}
