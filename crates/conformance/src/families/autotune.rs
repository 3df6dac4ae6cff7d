//! The autotuner's comparison of a candidate's result with the trusted one.

use crate::reference::Expected;
use crate::{Array, Case, Conformance, Draw, Family, Input, Operands, Values};
use std::rc::Rc;
use wgsure::internal::CompareOp;

/// The comparison leaves this in every element, which no sum of whole numbers gives.
const SPOILED: f32 = 0.5;

pub fn family() -> Family {
    Family::new("autotune").op::<CompareOp>().unlisted()
}

/// Returns a case in which the candidate is right.
fn agreeing(length: usize) -> Case {
    let trusted = Input::floats(&[length]).without_special_values();
    Case::new(CompareOp, [trusted])
        .old_output(Values::SameAs(0))
        .giving(&[length])
}

/// Returns a case in which the trusted result is all zeros, and the candidate's is `candidate`.
fn against_zeros(candidate: [f32; 4]) -> Case {
    let values = Values::Made(Rc::new(move |shape, _| {
        Array::from_fn(shape, |index| candidate[index])
    }));
    Case::new(CompareOp, [Input::exactly(&[4], &[0f32; 4])]).old_output(values)
}

impl Conformance for CompareOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![
            agreeing(1_000),
            against_zeros([0.0, -0.0, 0.0, -0.0]),
            against_zeros([0.0, 0.0, 1.0, 1.0]).failing_at(2),
            against_zeros([0.0, f32::NAN, 0.0, 0.0]).failing_at(1),
        ];
        cases.extend(Case::at_scales(|scale| agreeing(301 * scale)));
        cases.extend(Case::at_scales(|scale| agreeing(2_048 * scale)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        agreeing(draw.size(Draw::BINDING_FLOATS))
    }

    fn reference(&self, _: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        |_| Expected::exactly(SPOILED)
    }
}
