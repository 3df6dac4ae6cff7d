//! What ONNX's node tests leave out, or try only in types that are not supported.

use crate::writer::{FLOAT, Writer};
use crate::{GPU, assert_close, failure, first_output, value};
use wgsure_onnx::{ErrorKind, Result, Value};

/// Runs a node `y` on the inputs `a`, `b` and so on.
fn run(node: &str, inputs: &[Value]) -> Result<Vec<f32>> {
    let mut writer = Writer::new();
    for name in &["a", "b", "c"][..inputs.len()] {
        writer.input(name, FLOAT);
    }
    first_output(&writer.nodes(node).output("y", FLOAT).load(&GPU)?, inputs)
}

/// Returns the numbers from 1 on.
fn counting(shape: &[usize]) -> Value {
    let numbers = (1..=shape.iter().product()).map(|number: usize| number as f32);
    value(&Vec::from_iter(numbers), shape)
}

#[test]
fn einsum_multiplies_transposes_and_takes_diagonals() {
    let einsum = |equation: &str, shapes: &[&[usize]]| {
        let names = ["a", "b", "c"][..shapes.len()].join(" ");
        let inputs = Vec::from_iter(shapes.iter().map(|shape| counting(shape)));
        run(&format!("y = Einsum {names} equation={equation}"), &inputs)
    };
    assert_eq!(
        einsum("ij,jk", &[&[2, 2], &[2, 2]]).unwrap(),
        [7.0, 10.0, 15.0, 22.0]
    );
    assert_eq!(einsum("ji", &[&[2, 2]]).unwrap(), [1.0, 3.0, 2.0, 4.0]);
    assert_eq!(
        einsum("...ii->...i", &[&[2, 2, 2]]).unwrap(),
        [1.0, 4.0, 5.0, 8.0]
    );
    assert_eq!(
        einsum("bi,bj->jb", &[&[2, 2], &[2, 2]]).unwrap(),
        [3.0, 21.0, 6.0, 28.0]
    );
    assert_eq!(einsum("i,ij,j->", &[&[2], &[2, 2], &[2]]).unwrap(), [27.0]);
    failure(
        einsum("ij->k", &[&[2, 2]]),
        ErrorKind::Invalid,
        &["no equation"],
    );
}

#[test]
fn a_convolution_along_three_axes_sums_its_planes() {
    let inputs = [counting(&[1, 1, 2, 1, 2]), counting(&[1, 1, 2, 1, 1])];
    let y = run("y = Conv a b pads=1,0,0,0,0,0", &inputs).unwrap();
    assert_eq!(y, [2.0, 4.0, 7.0, 10.0]);
}

#[test]
fn a_global_norm_pools_each_map() {
    let maps = value(&[3.0f32, -4.0, 5.0, 12.0], &[1, 2, 2]);
    assert_close(&run("y = GlobalLpPool a", &[maps]).unwrap(), &[5.0, 13.0]);
}

#[test]
fn the_remainder_of_floats_is_exact_next_to_a_multiple() {
    let dividends = [0.3f32, 6.0, -1000.7, 123_456.7, 2.0];
    let divisors = [0.1f32, 3.0, 0.7, -0.3, f32::INFINITY];
    let expected = Vec::from_iter(dividends.iter().zip(divisors).map(|(a, b)| a % b));
    let inputs = [value(&dividends, &[5]), value(&divisors, &[5])];
    assert_eq!(run("y = Mod a b fmod=1", &inputs).unwrap(), expected);
}
