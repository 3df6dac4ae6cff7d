//! Tests of `wgsure-onnx`, on models that they write themselves. ONNX's own node tests, which judge
//! each operator, are `cargo xtask onnx nodes`.

mod damage;
mod external;
mod fusion;
mod integers;
mod loading;
mod memory;
mod operators;
mod random_graphs;
mod running;
mod writer;

use std::fmt::Debug;
use std::sync::LazyLock;
use wgsure::Gpu;
use wgsure_onnx::{Element, Error, ErrorKind, Model, Result, Value};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new().expect("the tests need an adapter"));

fn value<T: Element>(elements: &[T], shape: &[usize]) -> Value {
    Value::new(&GPU, elements, shape).unwrap()
}

/// Returns seeded multiples of a quarter from -1 to 1, with which short sums are exact.
fn quarters(seed: u64, shape: &[usize]) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Vec::from_iter((0..shape.iter().product()).map(|_| f32::from(random.i8(-4..=4)) / 4.0))
}

/// Runs a model on its inputs in order, and returns its first output.
fn first_output<T: Element>(model: &Model, inputs: &[Value]) -> Result<Vec<T>> {
    let names = model.inputs().iter().map(|input| &input.name);
    model.run(names.zip(inputs))?.values()[0].to_vec()
}

/// Returns the error of `outcome`, which must be of `kind` and say all of `words`.
#[track_caller]
fn failure<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(
            error.to_string().contains(word),
            "{word:?} is not in: {error}"
        );
    }
    error
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    let largest = expected
        .iter()
        .fold(1.0f32, |largest, value| largest.max(value.abs()));
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 1e-5 * largest,
            "element {position} is {found}, not {expected}"
        );
    }
}
