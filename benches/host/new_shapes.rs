//! The host time of a call whose kernels are built, but whose shapes are new, as in a decoder whose
//! length grows with each call. It covers planning, the proof and recording.

use std::ops::Range;
use std::time::Instant;
use wgsure::conv::{Conv2d, conv2d};
use wgsure::internal::counters;
use wgsure::linalg::{Gemv, Matmul, gemv, matmul};
use wgsure::softmax::softmax;
use wgsure::{Gpu, Result, Tensor, elementwise};

const LENGTHS: Range<usize> = 200..400;

/// Calls of one operation, on two operands whose shapes follow from a length.
struct Series {
    name: &'static str,
    shapes: fn(usize) -> [Vec<usize>; 2],
    call: fn(&Tensor, &Tensor) -> Result<Tensor>,
    /// Gives the first element of the result, where the operands hold nothing but ones.
    first_element: fn(usize) -> f32,
}

const SERIES: [Series; 9] = [
    Series {
        name: "`affine`, n",
        shapes: |n| [vec![n], vec![0]],
        call: |x, _| elementwise::affine(x, [10.0, 1.0, 1.0]),
        first_element: |_| 8.0,
    },
    Series {
        name: "`softmax`, 12 x n",
        shapes: |n| [vec![12, n], vec![0]],
        call: |x, _| softmax(x, 1),
        first_element: |n| 1.0 / n as f32,
    },
    Series {
        name: "`gemv`, n x 768",
        shapes: |n| [vec![n, 768], vec![768]],
        call: |a, x| gemv(a, x, &Gemv::new()),
        first_element: |_| 768.0,
    },
    Series {
        name: "`gemv`, n x 768, transposed",
        shapes: |n| [vec![n, 768], vec![n]],
        call: |a, x| gemv(a, x, &Gemv::new().transpose(true)),
        first_element: |n| n as f32,
    },
    Series {
        name: "`matmul`, 12 of 1 x 64 by 64 x n",
        shapes: |n| [vec![12, 1, 64], vec![12, n, 64]],
        call: |query, keys| matmul(query, keys, &Matmul::new().transpose_b(true)),
        first_element: |_| 64.0,
    },
    Series {
        name: "`matmul`, 12 of n x n by n x 64",
        shapes: |n| [vec![12, n, n], vec![12, n, 64]],
        call: |scores, values| matmul(scores, values, &Matmul::new()),
        first_element: |n| n as f32,
    },
    Series {
        name: "`matmul`, n x 768 by 768 x 768",
        shapes: |n| [vec![n, 768], vec![768, 768]],
        call: |x, weights| matmul(x, weights, &Matmul::new()),
        first_element: |_| 768.0,
    },
    Series {
        name: "`conv2d` 3x3, 32 to 64 at 40 x n",
        shapes: |n| [vec![1, 32, 40, n], vec![64, 32, 3, 3]],
        call: |x, weights| conv2d(x, weights, &Conv2d::new().padding([1; 2])),
        first_element: |_| 4.0 * 32.0,
    },
    Series {
        name: "`conv2d` 3x3 depthwise, 32 at 40 x n",
        shapes: |n| [vec![1, 32, 40, n], vec![32, 1, 3, 3]],
        call: |x, weights| conv2d(x, weights, &Conv2d::new().padding([1; 2]).groups(32)),
        first_element: |_| 4.0,
    },
];

/// Returns the first elements of `tensor`, in this shape.
fn view(tensor: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let elements = tensor.reshape([tensor.len()])?;
    elements.first_rows(shape.iter().product())?.reshape(shape)
}

/// The calls of a series that built no pipeline.
struct Calls {
    /// The time of each, in rising order.
    microseconds: Vec<f64>,
    /// The number of them with a launch that no general proof covered.
    uncovered: usize,
}

fn run(gpu: &Gpu, series: &Series) -> Result<Calls> {
    // As in a decoder, the operands are on the device already, and each call's result is awaited.
    let [all_of_first, all_of_second] = (series.shapes)(LENGTHS.end)
        .map(|shape| gpu.tensor(&vec![1.0; shape.iter().product()], shape));
    let operands = [all_of_first?, all_of_second?];
    let mut uncovered = 0;
    let mut times = Vec::new();
    for length in LENGTHS {
        let [first, second] = (series.shapes)(length);
        let first = view(&operands[0], &first)?;
        let second = view(&operands[1], &second)?;
        let before = counters(gpu);
        let start = Instant::now();
        let result = (series.call)(&first, &second)?;
        let time = start.elapsed();
        let found = view(&result, &[1])?.to_vec()?[0];
        let expected = (series.first_element)(length);
        assert!(
            (found - expected).abs() <= 1e-5 * expected,
            "{} gives {found} at {length}",
            series.name
        );
        let after = counters(gpu);
        if after.pipelines == before.pipelines {
            uncovered += usize::from(after.checks_alone > before.checks_alone);
            times.push(time.as_secs_f64() * 1e6);
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(Calls {
        microseconds: times,
        uncovered,
    })
}

pub fn print_table(gpu: &Gpu) -> Result<()> {
    println!(
        "| New shape, n in {LENGTHS:?} | Calls | Uncovered | Median, µs | Mean, µs | Worst, µs |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for series in &SERIES {
        let Calls {
            microseconds: times,
            uncovered,
        } = run(gpu, series)?;
        let calls = times.len();
        let mean = times.iter().sum::<f64>() / calls as f64;
        println!(
            "| {} | {calls} | {uncovered} | {:.0} | {mean:.0} | {:.0} |",
            series.name,
            times[calls / 2],
            times[calls - 1]
        );
    }
    Ok(())
}
