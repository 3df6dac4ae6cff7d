//! General proofs cover the kernels that a GPU runs, so that a new shape needs no check of its own.

use crate::{class_named, dispatches};
use std::collections::HashMap;
use wgsure::Precision;
use wgsure::conv::Conv2dOp;
use wgsure::internal::{Clip, OldOutput, Sliding};
use wgsure::linalg::MatmulOp;
use wgsure_check::internal::GeneralProofs;
use wgsure_conformance::{Case, Input};

/// It makes a call whose sizes grow with each step.
type Series = fn(usize) -> Case;

fn product(batch: usize, [rows, k, columns]: [usize; 3], precision: Precision) -> Case {
    let op = MatmulOp {
        transpose_a: false,
        transpose_b: false,
        is_gram: false,
        precision,
        old_output: OldOutput::Ignored,
    };
    let left = Input::floats(&[batch, rows, k]);
    let right = Input::floats(&[batch, k, columns]);
    (Case::new(op, [left, right]).scalar("alpha", 1.0)).scalar("beta", 0.0)
}

fn convolution(images: [usize; 4], filters: usize, kernel: usize, precision: Precision) -> Case {
    let op = Conv2dOp {
        sliding: Sliding {
            stride: [1; 2],
            padding: [kernel / 2; 2],
            dilation: [1; 2],
        },
        groups: 1,
        precision,
        uses_winograd: false,
        has_bias: true,
        has_residual: false,
        clip: Clip {
            has_low: true,
            has_high: true,
        },
    };
    let weights = Input::floats(&[filters, images[1], kernel, kernel]);
    let inputs = [Input::floats(&images), weights, Input::floats(&[filters])];
    (Case::new(op, inputs).scalar("low", 0.0)).scalar("high", 6.0)
}

#[test]
fn a_kernel_that_has_run_seldom_needs_a_new_proof() {
    use Precision::{Exact, Reduced, SplitF16};
    let series: [(&str, Series); 7] = [
        ("attention", |step| {
            product(12, [120 + step, 120 + step, 64], Exact)
        }),
        ("cubes", |step| product(1, [520 + step; 3], Exact)),
        ("split channels", |step| {
            convolution([1, 900 + 4 * step, 7, 7], 320, 1, Exact)
        }),
        ("gathers along K", |step| {
            convolution([20 + step, 48, 28, 28], 200, 5, Exact)
        }),
        ("reduced products", |step| {
            product(1, [2_000 + step, 1_024, 2_048], Reduced)
        }),
        ("split products", |step| {
            product(1, [2_000, 2_000 + step, 2_048], SplitF16)
        }),
        ("reduced convolutions", |step| {
            convolution([20 + step, 128, 28, 28], 128, 3, Reduced)
        }),
    ];
    let device = class_named("nvidia");
    let mut failures = Vec::new();
    for (name, case) in series {
        let dispatches = dispatches(&Vec::from_iter((0..24).map(case)), &device);
        let mut kernels = HashMap::new();
        let mut checked_alone = Vec::new();
        for dispatch in &dispatches {
            let is_known = kernels.contains_key(&dispatch.variant);
            let (kernel, proofs) = kernels
                .entry(&dispatch.variant)
                .or_insert_with(|| (dispatch.kernel(), GeneralProofs::default()));
            if proofs.report(kernel, &dispatch.launch()).is_none() {
                proofs.check_and_learn(kernel, &dispatch.launch()).unwrap();
                checked_alone.extend(is_known.then(|| dispatch.variant.path()));
            }
        }
        assert!(
            2 * kernels.len() < dispatches.len(),
            "{name} repeats little"
        );
        if checked_alone.len() > 2 {
            failures.push(format!("{name}: {checked_alone:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
