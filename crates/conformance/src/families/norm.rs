//! Layer, RMS and group norms, and the logarithm of the softmax.

use crate::bench::{Benchmark, Cost};
use crate::reference::{Expected, ROUNDOFF, SoftmaxLine};
use crate::verify::Runner;
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure::norm::{Norm, RowKind, RowsOp, group_norm, layer_norm, rms_norm};
use wgsure::softmax::{log_softmax, softmax};

const EPSILON: f32 = 1e-5;

pub fn family() -> Family {
    Family::new("norm").op::<RowsOp>().end_to_end(in_passes)
}

fn case(kind: RowKind, rows: usize, length: usize) -> Case {
    let op = RowsOp {
        kind,
        has_weight: kind != RowKind::LogSoftmax,
        has_bias: kind == RowKind::LayerNorm,
    };
    let mut inputs = vec![Input::floats(&[rows, length])];
    inputs.resize(
        1 + usize::from(op.has_weight) + usize::from(op.has_bias),
        Input::floats(&[length]),
    );
    Case::new(op, inputs).scalar("epsilon", EPSILON)
}

/// The statistics of one row of a norm.
struct Moments {
    mean: Expected,
    deviation: f64,
    /// The error of the deviation, relative to itself.
    deviation_error: f64,
}

impl Moments {
    fn new(row: &[f64], is_centred: bool) -> Self {
        let count = row.len() as f64;
        let mean = if is_centred {
            Expected::sum(row.iter().copied()).divided(count)
        } else {
            Expected::exactly(0)
        };
        let variance =
            Expected::sum(row.iter().map(|value| (value - mean.value).powi(2))).divided(count);
        let square = variance.value + f64::from(EPSILON);
        Self {
            mean,
            deviation: square.sqrt(),
            deviation_error: (variance.tolerance + mean.tolerance.powi(2)) / square / 2.0
                + 6.0 * ROUNDOFF,
        }
    }

    fn normalised(&self, value: f64, weight: f64, bias: f64) -> Expected {
        let scaled = (value - self.mean.value) / self.deviation * weight;
        let error = (self.mean.tolerance / self.deviation * weight).abs()
            + scaled.abs() * (self.deviation_error + 4.0 * ROUNDOFF)
            + bias.abs() * ROUNDOFF;
        Expected::within(scaled + bias, error)
    }
}

fn in_f64(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// What is known of one row.
enum Row {
    Norm(Moments),
    Softmax(SoftmaxLine),
}

impl Conformance for RowsOp {
    fn cases() -> Vec<Case> {
        const FLOATS: usize = 16_384 * 4_096;
        let row = Benchmark::new("layer-norm", "layer norm of 16384 rows of 4096")
            .cost(Cost::of_sums(FLOATS, FLOATS, 1));
        let mut cases = vec![
            case(RowKind::LayerNorm, 300, 1),
            case(RowKind::LayerNorm, 9, 768),
            case(RowKind::LayerNorm, 2, 16_384),
            case(RowKind::RmsNorm, 5, 4_095),
            case(RowKind::LogSoftmax, 9, 1_000),
            case(RowKind::RmsNorm, 3, 7).sized(Size::Tiny),
            case(RowKind::LogSoftmax, 3, 7).sized(Size::Small),
            case(RowKind::LayerNorm, 16_384, 4_096).benchmark(row),
        ];
        cases.extend(Case::at_scales(|scale| {
            case(RowKind::LayerNorm, 3 * scale, 40)
        }));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let length = draw.size(4_096) * draw.one_of(&[1, 4]);
        case(
            RowKind::LayerNorm,
            draw.size(draw.max_elements / length),
            length,
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [_, length] = operands.shape(0);
        let rows = Vec::from_iter(
            operands
                .floats(0)
                .chunks(length)
                .map(|row| match self.kind {
                    RowKind::Softmax | RowKind::LogSoftmax => {
                        Row::Softmax(SoftmaxLine::new(&in_f64(row)))
                    }
                    kind => Row::Norm(Moments::new(&in_f64(row), kind == RowKind::LayerNorm)),
                }),
        );
        move |index| {
            let value = operands.number(0, index);
            let weight = if self.has_weight {
                operands.number(1, index % length)
            } else {
                1.0
            };
            let bias = if self.has_bias {
                operands.number(2, index % length)
            } else {
                0.0
            };
            match &rows[index / length] {
                Row::Norm(moments) => moments.normalised(value, weight, bias),
                Row::Softmax(line) if self.kind == RowKind::Softmax => line.share_of(value),
                Row::Softmax(line) => line.log_share_of(value),
            }
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let input = call.input(0)?;
        let weight = call.optional_input(1)?;
        let bias = call.optional_input(2)?;
        let mut options = Norm::new();
        if let Some(weight) = &weight {
            options = options.weight(weight);
        }
        if let Some(bias) = &bias {
            options = options.bias(bias);
        }
        let output = match self.kind {
            RowKind::Softmax => softmax(&input, 1),
            RowKind::LogSoftmax => log_softmax(&input, 1),
            RowKind::LayerNorm => layer_norm(&input, &options),
            RowKind::RmsNorm => rms_norm(&input, &options),
        };
        Ok(vec![output?.into()])
    }
}

fn in_passes(runner: &mut Runner) {
    for pixels in [9, 3_001] {
        runner.case(("a group norm", pixels), |attempt| {
            let x = attempt.floats(&[2, 6, pixels])?;
            let weight = attempt.floats(&[6])?;
            let bias = attempt.floats(&[6])?;
            let output = group_norm(
                &x.tensor,
                2,
                &Norm::new().weight(&weight.tensor).bias(&bias.tensor),
            )?;
            let groups = Vec::from_iter(
                x.values
                    .chunks(3 * pixels)
                    .map(|group| Moments::new(&in_f64(group), true)),
            );
            attempt.compare(&output, &[2, 6, pixels], |index| {
                let channel = index / pixels % 6;
                let moments = &groups[index / (3 * pixels)];
                moments.normalised(
                    x.values[index].into(),
                    weight.values[channel].into(),
                    bias.values[channel].into(),
                )
            })
        });
    }
    runner.case("a long log-softmax", |attempt| {
        const LENGTH: usize = 50_257;
        let x = attempt.floats(&[LENGTH])?;
        let line = SoftmaxLine::new(&in_f64(&x.values));
        attempt.compare(&log_softmax(&x.tensor, 0)?, &[LENGTH], |index| {
            line.log_share_of(x.values[index].into())
        })
    });
}
