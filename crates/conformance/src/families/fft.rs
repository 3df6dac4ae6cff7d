//! Discrete Fourier transforms, by their definition.

use crate::bench::{Benchmark, Cost, Stopwatch};
use crate::reference::{Expected, ROUNDOFF, coordinates};
use crate::verify::Runner;
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use std::f64::consts::TAU;
use wgsure::Result;
use wgsure::fft::{FftOp, Form, fft, ifft, irfft, rfft};
use wgsure::internal::AnyTensor;
use wgsure_plan::{Profile, TensorDesc};

const SIDE: usize = 4_096;

pub fn family() -> Family {
    let row = Benchmark::new("fft-2d", "FFT of 4096 x 4096, in 2-D").cost(Cost::of_sums(
        2 * SIDE * SIDE,
        2 * SIDE * SIDE,
        0,
    ));
    Family::new("fft")
        .op::<FftOp>()
        .end_to_end(large_primes)
        .row(row, time_square)
}

type Complex = [f64; 2];

fn product([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// The transform of one length.
struct Dft {
    roots: Vec<Complex>,
    /// The RMS error of a part of an output, over the 2-norm of the signal.
    rms_error: f64,
}

impl Dft {
    fn new(length: usize, is_inverse: bool) -> Self {
        let turn = if is_inverse { TAU } else { -TAU };
        let root = |number: usize| {
            let (sine, cosine) = (turn * number as f64 / length as f64).sin_cos();
            [cosine, sine]
        };
        Self {
            roots: (0..length).map(root).collect(),
            rms_error: ROUNDOFF * (2.0 + (length as f64).log2()).sqrt(),
        }
    }

    /// Returns output `k` of the signal whose points `point` gives, and the signal's 2-norm.
    fn output(&self, k: usize, point: impl Fn(usize) -> Complex) -> (Complex, f64) {
        let mut sum = [0.0; 2];
        let mut squares = 0.0;
        let mut root = 0;
        for index in 0..self.roots.len() {
            let z = point(index);
            let term = product(z, self.roots[root]);
            sum = [sum[0] + term[0], sum[1] + term[1]];
            squares += z[0] * z[0] + z[1] * z[1];
            root = (root + k) % self.roots.len();
        }
        (sum, squares.sqrt())
    }

    fn expected(&self, value: f64, norm: f64) -> Expected {
        Expected::within(value, self.rms_error * (6.0 * norm + value.abs()))
            .with_rms(self.rms_error * norm)
    }
}

fn op(length: usize) -> FftOp {
    FftOp::new(&Profile::core(), length, 1)
}

fn case(op: FftOp, outer: usize, inner: usize) -> Case {
    let shape = match op.input {
        Form::Complex => [outer, op.signal_length, inner, 2],
        Form::Real => [outer, op.signal_length, inner, 1],
        Form::Hermitian => [outer, op.signal_length / 2 + 1, inner, 2],
    };
    // The call brings its own table. This stands in for it in plans, and is large enough on any
    // device.
    let mut inputs = vec![
        Input::floats(&shape),
        Input::floats(&[1_300 + 3 * op.length().min(4_400) + op.length() / 1_024, 2]),
    ];
    inputs.extend(
        op.has_input_factors
            .then(|| Input::floats(&[op.signal_length, 2])),
    );
    inputs.extend(
        op.has_output_factors
            .then(|| Input::floats(&[op.output_length, 2])),
    );
    let scalars = op.scalars(1.0);
    let mut case = Case::new(
        op,
        Vec::from_iter(inputs.into_iter().map(Input::without_special_values)),
    );
    case.scalars = scalars;
    case
}

fn real(length: usize) -> FftOp {
    let mut op = op(length);
    op.input = Form::Real;
    op.output_length = length / 2 + 1;
    op
}

fn hermitian(length: usize) -> FftOp {
    let mut op = op(length);
    op.input = Form::Hermitian;
    op.is_inverse = true;
    op.has_real_output = true;
    op
}

fn with_factors(length: usize) -> FftOp {
    let mut op = op(length);
    op.signal_length = length / 2;
    op.has_input_factors = true;
    op.has_output_factors = true;
    op
}

fn benchmark(id: &'static str, rows: usize, length: usize) -> Case {
    let row = Benchmark::new(id, format!("FFT of {rows} rows of {length}"));
    case(op(length), rows, 1).benchmark(row.cost(Cost::of_sums(
        2 * rows * length,
        2 * rows * length,
        0,
    )))
}

impl Conformance for FftOp {
    const SCRATCH_FACTOR: u64 = 2;

    fn cases() -> Vec<Case> {
        vec![
            case(op(1), 3, 2),
            case(op(16), 300, 1),
            case(op(7 * 11 * 13), 2, 1),
            case(op(3_125), 1, 1),
            case(op(4_096), 1, 1),
            case(op(2_048), 3, 1),
            case(op(3_600), 2, 1),
            case(real(1_024), 1, 9),
            case(hermitian(9_000), 1, 1),
            case(with_factors(256), 5, 1),
            case(op(24), 3, 1).sized(Size::Tiny),
            case(hermitian(6), 1, 3).sized(Size::Tiny),
            case(op(77), 1, 1).sized(Size::Tiny),
            case(op(60), 100, 1).in_pieces_of(16_384),
            case(op(1 << 22), 1, 1).sized(Size::Large),
            benchmark("fft-4096", 4_096, 4_096),
            benchmark("fft-1000", 65_536, 1_000),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let most = draw.size(Draw::BINDING_FLOATS / 32);
        let mut length = 1;
        while length < most {
            length *= draw.one_of(&[2, 2, 2, 2, 3, 3, 5, 7, 11, 13]);
        }
        let [outer, inner] = draw.sizes(Draw::BINDING_FLOATS / 2 / length);
        case(draw.one_of(&[op, real, hermitian])(length), outer, inner)
    }

    fn for_device(&self, inputs: &[TensorDesc], device: &Profile) -> Self {
        self.on(device, inputs[0].shape()[2])
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [outer_size, stored_length, inner_size, parts] = operands.shape(0);
        let shape = [
            outer_size,
            self.output_length,
            inner_size,
            if self.has_real_output { 1 } else { 2 },
        ];
        let dft = Dft::new(self.length(), self.is_inverse);
        let factor = |is_given: bool, input: usize, index: usize| {
            if is_given {
                [0, 1].map(|part| operands.number(input, 2 * index + part))
            } else {
                [1.0, 0.0]
            }
        };
        let signal = operands.floats(0);
        move |index| {
            let [outer, k, inner, part] = coordinates(index, shape);
            let stored = |index: usize| {
                let point = &signal
                    [((outer * stored_length + index) * inner_size + inner) * parts..][..parts];
                [point[0].into(), point.get(1).copied().unwrap_or(0.0).into()]
            };
            let (sum, norm) = dft.output(k, |index| match index {
                _ if index >= self.signal_length => [0.0; 2],
                _ if index < stored_length => {
                    product(stored(index), factor(self.has_input_factors, 2, index))
                }
                _ => {
                    let [re, im] = stored(self.signal_length - index);
                    [re, -im]
                }
            });
            let factor = factor(
                self.has_output_factors,
                2 + usize::from(self.has_input_factors),
                k,
            );
            dft.expected(
                product(sum, factor)[part],
                norm * factor[0].hypot(factor[1]),
            )
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let factors = [call.optional_input(2)?, call.optional_input(3)?];
        Ok(vec![
            self.run(
                &call.input(0)?,
                &Vec::from_iter(factors.iter().flatten()),
                1.0,
            )?
            .into(),
        ])
    }
}

fn large_primes(runner: &mut Runner) {
    for length in [17, 2 * 1_009] {
        runner.case(("a length with a large prime factor", length), |attempt| {
            let signal = attempt.floats(&[length, 2])?;
            let point =
                |index: usize| [0, 1].map(|part| f64::from(signal.values[2 * index + part]));
            let mut dft = Dft::new(length, false);
            // Bluestein's method has two transforms and three factors.
            dft.rms_error *= 2.0;
            let spectrum = fft(&signal.tensor, 0)?;
            attempt.compare(&spectrum, &[length, 2], |index| {
                let (sum, norm) = dft.output(index / 2, point);
                dft.expected(sum[index % 2], norm)
            })?;
            // A round trip has twice the error, and the parts are at most 1 in size.
            let unchanged = |index: usize| dft.expected(signal.values[index].into(), 1.5);
            attempt.compare(&ifft(&spectrum, 0)?, &[length, 2], unchanged)?;
            attempt.compare(
                &irfft(&rfft(&signal.tensor, [1, 0])?, [1, 0], length)?,
                &[length, 2],
                unchanged,
            )
        });
    }
}

fn time_square(watch: &mut Stopwatch) -> anyhow::Result<f64> {
    let signal = watch.floats(&[SIDE, SIDE, 2])?;
    let timed = watch.time(|| fft(&signal.tensor, [0, 1]))?;
    let dft = Dft::new(SIDE, false);
    watch.check_tensor(&timed.result, |index| {
        let [down, across, part] = coordinates(index, [SIDE, SIDE, 2]);
        let point = |row: usize, column: usize| {
            [0, 1].map(|part| f64::from(signal.values[2 * (row * SIDE + column) + part]))
        };
        let (sum, norm) = dft.output(down, |row| {
            dft.output(across, |column| point(row, column)).0
        });
        dft.expected(sum[part], norm * 2f64.sqrt())
    })?;
    Ok(timed.microseconds)
}
