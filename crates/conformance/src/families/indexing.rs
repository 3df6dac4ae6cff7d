//! Elements that are taken from, put at or added at indices along an axis.

use crate::reference::{Expected, Running, coordinates};
use crate::verify::{Runner, require_failure_at};
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::array::{
    CheckIndicesOp, ScatterOp, TakeAlongOp, compact, flatnonzero, scatter_add, take,
};
use wgsure::internal::Combine;
use wgsure_plan::ElementType::{F16, I32};

pub fn family() -> Family {
    Family::new("indexing")
        .op::<CheckIndicesOp>()
        .op::<TakeAlongOp>()
        .op::<ScatterOp>()
        .end_to_end(bad_indices)
        .end_to_end(compaction)
}

fn signed_indices(count: usize) -> Case {
    Case::new(
        CheckIndicesOp { size: 50 },
        [Input::made(&[count], |_, rng| rng.i32(-50..50))],
    )
}

impl Conformance for CheckIndicesOp {
    fn cases() -> Vec<Case> {
        vec![
            signed_indices(1_000),
            signed_indices(9).sized(Size::Tiny),
            Case::new(Self { size: 3 }, [Input::exactly(&[4], &[2, -3, -4, 3])]).failing_at(2),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        signed_indices(draw.size(draw.max_elements))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        move |index| Expected::exactly(operands.number(0, index).rem_euclid(self.size as f64))
    }
}

/// Returns `count` indices for each line of `lines`, or for all of them together.
fn indices(lines: &Input, count: usize, are_shared: bool) -> Input {
    let &[outer, size, inner] = lines.desc.shape() else {
        unreachable!("lines have three axes")
    };
    let shape = if are_shared {
        vec![count]
    } else {
        vec![outer, count, inner]
    };
    Input::made(&shape, move |_, rng| rng.u32(..size as u32))
}

/// Returns the place in input 0 that input 1 gives the element at `position` of a tensor of
/// `shape`.
fn picked_place(operands: &Operands, shape: [usize; 3], position: usize) -> usize {
    let [outer, along, inner] = coordinates(position, shape);
    let are_shared = operands.descs[1].shape().len() == 1;
    let index = operands.number(1, if are_shared { along } else { position }) as usize;
    (outer * operands.shape::<3>(0)[1] + index) * shape[2] + inner
}

fn any_f64(shape: &[usize]) -> Input {
    Input::made(shape, |_, rng| f64::from_bits(rng.u64(..)))
}

fn taking(values: Input, count: usize, are_shared: bool) -> Case {
    let indices = indices(&values, count, are_shared);
    Case::new(TakeAlongOp::default(), [values, indices])
}

impl Conformance for TakeAlongOp {
    fn cases() -> Vec<Case> {
        vec![
            taking(Input::floats(&[3, 50, 7]), 301, true),
            taking(any_f64(&[3, 50, 7]), 31, false),
            taking(Input::numbers(F16, &[1, 51, 7]), 31, true),
            taking(Input::floats(&[2, 5, 3]), 4, false).sized(Size::Tiny),
            taking(Input::floats(&[2, 700, 3]), 500, false).in_pieces_of(4_096),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let shape: [usize; 3] = draw.sizes(draw.max_elements);
        let count = draw.size(draw.max_elements / (shape[0] * shape[2]));
        taking(Input::floats(&shape), count, draw.flag())
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [outer, _, inner] = operands.shape(0);
        let index_shape = operands.descs[1].shape();
        let shape = [outer, index_shape[index_shape.len() / 2], inner];
        let values = operands.inputs[0]
            .clone()
            .converted(operands.descs[0].element().computed());
        move |position| Expected::copy_of(&values, picked_place(operands, shape, position))
    }
}

fn scattering(
    adds: bool,
    make: fn(&[usize]) -> Input,
    shape: [usize; 3],
    count: usize,
    are_shared: bool,
) -> Case {
    let base = make(&shape);
    let indices = indices(&base, count, are_shared);
    Case::new(
        ScatterOp::new(adds),
        [base, indices, make(&[shape[0], count, shape[2]])],
    )
}

impl Conformance for ScatterOp {
    const SUMS_EXACTLY: bool = true;
    const SCRATCH_FACTOR: u64 = 2;

    fn cases() -> Vec<Case> {
        let of_any_size = |shape: &[usize]| {
            Input::made(shape, |_, rng| {
                (rng.f32() - 0.5) * (200.0 * rng.f32() - 100.0).exp2()
            })
        };
        vec![
            scattering(false, any_f64, [3, 50, 7], 70, false),
            scattering(
                true,
                |shape| Input::numbers(I32, shape),
                [3, 50, 7],
                70,
                true,
            ),
            scattering(true, Input::floats, [1, 3, 1], 300_000, true),
            scattering(true, of_any_size, [2, 500, 3], 2_000, false),
            scattering(true, Input::floats, [2, 5, 3], 9, false).sized(Size::Tiny),
            scattering(true, Input::floats, [2, 700, 3], 500, false).in_pieces_of(4_096),
            scattering(false, Input::floats, [1, 1_500, 1], 3_000, true).in_pieces_of(4_096),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let shape: [usize; 3] = draw.sizes(draw.max_elements);
        let count = draw.size(draw.max_elements / (shape[0] * shape[2]));
        scattering(draw.flag(), Input::floats, shape, count, draw.flag())
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [base, _, updates] = &operands.inputs[..] else {
            unreachable!("a scatter has three inputs")
        };
        let mut updates_of = vec![Vec::new(); base.len()];
        for position in 0..updates.len() {
            updates_of[picked_place(operands, operands.shape(2), position)].push(position);
        }
        move |place| match updates_of[place].last() {
            None => Expected::copy_of(base, place),
            Some(&last) if !self.adds => Expected::copy_of(updates, last),
            Some(_) => {
                let mut total = Running::new(Combine::Sum, base.element());
                total.add(Expected::exactly(base.number(place)));
                for &position in &updates_of[place] {
                    total.add(Expected::exactly(updates.number(position)));
                }
                total.expected()
            }
        }
    }
}

fn bad_indices(runner: &mut Runner) {
    runner.case("an index out of range", |attempt| {
        let values = attempt.gpu.zeros::<f32>([3, 2])?;
        let indices = attempt.gpu.tensor(&[2, -3, 3, 9], [4])?;
        require_failure_at(take(&values, &indices, 0)?.to_vec(), 2)?;
        require_failure_at(
            scatter_add(&values, &indices, &attempt.gpu.full(1.0, [])?, 0)?.to_vec(),
            2,
        )
    });
}

fn compaction(runner: &mut Runner) {
    runner.case("compaction", |attempt| {
        const COUNT: usize = 100_003;
        let x = attempt.floats(&[COUNT])?;
        let places = Vec::from_iter((0..COUNT).filter(|&place| x.values[place] > 0.5));
        let (kept, count) = compact(&x.tensor, x.tensor.gt(0.5))?;
        attempt.compare_values(&count.to_vec()?, 1, |_| {
            Expected::exactly(places.len() as u32)
        })?;
        attempt.compare(&kept, &[COUNT], |index| {
            Expected::exactly(places.get(index).map_or(0.0, |&place| x.values[place]))
        })?;
        let found = flatnonzero(x.tensor.gt(0.5))?.to_vec()?;
        attempt.compare_values(&found, places.len(), |index| {
            Expected::exactly(places[index] as u32)
        })
    });
}
