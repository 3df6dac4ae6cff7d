//! Blocked LU and Cholesky factorisations on the device.

use super::{BLOCK, PANEL, size_in_blocks, stride_of, unrolled};
use crate::linalg::solve::Method;
use crate::{Result, shaders};
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, Step, TensorDesc, typed};

/// The rows that meet in one workgroup of a tournament.
const SEATS: usize = 256;
/// The rows of one invocation in the update of a tile.
const UPDATE_ROWS: usize = 8;
/// Unrolling up to here keeps a line in registers, and leaves the loop over a panel's steps.
const LINE_TRIPS: usize = PANEL / 2;

const FACTORS: Slot = Slot::Output(0);

/// Its input is a square matrix of whole blocks of 64. Its outputs are:
///
/// 1. L and U in one matrix, with 32 spare columns. The first of these has the row of the input
///    that each row comes from, and the others have the row's own number.
/// 2. The inverses of the blocks on the diagonals of L and of U, as `[2, n, 64]`.
/// 3. For each row, the row of the input and the pivot, as `[n, 2]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FactorOp {
    /// For Cholesky's method, the input must be symmetric.
    pub method: Method,
}

impl Op for FactorOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [matrix] = typed(inputs, [F32])?;
        let size = size_in_blocks(matrix, |size| size)?;
        Ok(vec![
            TensorDesc::dense(F32, &[size, stride_of(size)])?,
            TensorDesc::dense(F32, &[2, size, BLOCK])?,
            TensorDesc::dense(F32, &[size, 2])?,
        ])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let size = inputs[0].shape()[0];
        let final_seats = SEATS.min(size);
        let mut plan = Plan::from(start(size));
        let winner_words = 2 * PANEL * size.div_ceil(SEATS);
        let mut panel = Panel {
            device,
            method: self.method,
            size,
            number: 0,
            final_seats,
            winners: [(); 2].map(|()| plan.scratch(U32, winner_words)),
            leading: plan.scratch(F32, PANEL * final_seats),
        };
        for number in 0..size / PANEL {
            panel.number = number;
            match self.method {
                Method::Lu => {
                    plan.steps.extend(panel.tournament());
                    plan.steps.push(panel.swap_rows());
                }
                Method::Cholesky => plan.steps.push(panel.cholesky_block()),
            }
            plan.steps.push(panel.border());
            if (number + 1) * PANEL < size {
                plan.steps.push(panel.update());
            }
        }
        plan.steps.push(invert_blocks(size));
        Ok(plan)
    }
}

fn start(size: usize) -> Step {
    let stride_vec4s = stride_of(size) / 4;
    shaders::step(
        "solve/start.wgsl",
        Grid::Invocations([stride_vec4s, size, 1]),
    )
    .size("size_vec4s", size / 4)
    .size("stride_vec4s", stride_vec4s)
    .bind("matrix", Slot::Input(0))
    .bind("factors", FACTORS)
}

fn invert_blocks(size: usize) -> Step {
    shaders::step("solve/invert_blocks.wgsl", Grid::Invocations([size, 2, 1]))
        .constant("BLOCK", BLOCK)
        .size("size", size)
        .size("stride", stride_of(size))
        .bind("factors", FACTORS)
        .bind("inverses", Slot::Output(1))
        .bind("pivots", Slot::Output(2))
}

/// What the steps of one panel have in common.
struct Panel<'a> {
    device: &'a Profile,
    method: Method,
    size: usize,
    number: usize,
    /// The most rows of a final round.
    final_seats: usize,
    /// Rounds take turns with these, and the final one writes the first.
    winners: [Slot; 2],
    leading: Slot,
}

impl Panel<'_> {
    fn step(&self, path: &'static str, grid: Grid, unrolled_trips: usize) -> Step {
        let step = shaders::step(path, grid)
            .constant("PANEL", PANEL)
            .size("size", self.size)
            .size("stride", stride_of(self.size))
            .word("panel", self.number as u32)
            .word("is_definite", (self.method == Method::Cholesky).into())
            .bind("factors", FACTORS);
        unrolled(step, unrolled_trips, self.device)
    }

    /// Returns a step that writes or reads what the final round leaves.
    fn step_with_block(&self, path: &'static str, grid: Grid, winners: Slot) -> Step {
        self.step(path, grid, LINE_TRIPS)
            .size("final_seats", self.final_seats)
            .bind("winners", winners)
            .bind("leading", self.leading)
    }

    fn tournament(&self) -> Vec<Step> {
        let next_round = |&rows: &usize| (rows > SEATS).then(|| PANEL * rows.div_ceil(SEATS));
        let rows = self.size - self.number * PANEL;
        let entrants = Vec::from_iter(std::iter::successors(Some(rows), next_round));
        let mut rounds = Vec::new();
        for (round, &rows) in entrants.iter().enumerate() {
            let rounds_left = entrants.len() - 1 - round;
            let winners = self.winners[rounds_left % 2];
            let step = self
                .step_with_block("solve/tournament.wgsl", Grid::line_of(self.size), winners)
                .constant("SEATS", SEATS)
                .word("entrants", rows as u32)
                .word("is_first", (round == 0).into())
                .bind("earlier_winners", self.winners[(rounds_left + 1) % 2]);
            rounds.push(step);
        }
        rounds
    }

    fn cholesky_block(&self) -> Step {
        let grid = Grid::Workgroups([1; 3]);
        self.step_with_block("solve/cholesky_block.wgsl", grid, self.winners[0])
    }

    fn swap_rows(&self) -> Step {
        self.step("solve/swap_rows.wgsl", Grid::line_of(self.size + 1), PANEL)
            .bind("winners", self.winners[0])
    }

    fn border(&self) -> Step {
        let grid = Grid::Invocations([self.size, 2, 1]);
        self.step_with_block("solve/border.wgsl", grid, self.winners[0])
            .constant("THREADS", BLOCK)
    }

    fn update(&self) -> Step {
        let tiles = self.size / BLOCK;
        self.step(
            "solve/update.wgsl",
            Grid::Workgroups([tiles, tiles, 1]),
            PANEL,
        )
        .constant("TILE", BLOCK)
        .constant("ROWS", UPDATE_ROWS)
    }
}
