//! The dispatches of a reduction and of a scan.
//!
//! A long line is cut into parts. A reduction then reduces the totals of the parts. A scan scans
//! those totals, and starts each part from its own; or it takes the parts as tiles, which tell each
//! other their totals. In each case the order of the operations is fixed, and no workgroup depends
//! on another's progress.

use super::{Combine, THREADS, with_lanes};
use crate::reduce::SplitBounds;
use crate::shaders::{self, vector_file};
use std::ops::Range;
use wgsure_plan::{Chain, ElementType, Grid, Plan, Profile, Slot, Step, TensorDesc, Walk};

/// The vectors that a lane of `lines/scan.wgsl` takes at a time.
const ROUNDS: usize = 4;
/// A lane combines at most this many vectors one after another, which bounds its rounding error and
/// keeps its loops short.
const MOST_LANE_VECTORS: usize = 512;
/// A shorter part of a lane would not pay for the dispatch that combines the parts.
const LEAST_LANE_VECTORS: usize = 16;
/// With this many times the workgroups that fill the device, the last ones leave it idle only
/// briefly.
const WAVES: usize = 8;
/// Each tile reads the totals of all before it. With more tiles than this, those come to over half
/// the size of the line itself.
const MOST_TILES: usize = 1 << 14;
/// A lane of `lines/tile_scan.wgsl` loads this many totals at a time.
const LOOKS: usize = 8;

/// The values of a chain along lines, and how workgroups share them.
pub struct Lines {
    walk: Walk,
    chain: Chain,
    inputs: Vec<Slot>,
    combine: Combine,
    width: usize,
    lanes: usize,
    /// The vectors of each part but the last.
    part_length: usize,
}

impl Lines {
    /// `walk` is over the chain's `inputs`, and its middle group runs along the lines.
    fn new(
        device: &Profile,
        walk: Walk,
        chain: Chain,
        inputs: Vec<Slot>,
        combine: Combine,
    ) -> Self {
        let [outer, length, inner] = walk.sizes();
        let width = if inner == 1 && length > 1 && walk.allows_vectors() {
            4
        } else {
            1
        };
        let vectors = length / width;
        // Neighbouring invocations read neighbours in memory, which lie in different lines unless
        // `inner` is 1.
        let adjacent_lines = inner.next_power_of_two().min(32);
        let lanes = vectors
            .div_ceil(ROUNDS)
            .next_power_of_two()
            .min(THREADS / adjacent_lines);
        let workgroups = (outer * inner).div_ceil(THREADS / lanes);
        let bounds = SplitBounds {
            wanted_parts: WAVES * device.busy_workgroups() / workgroups,
            unit: ROUNDS * lanes,
            shortest: LEAST_LANE_VECTORS * lanes,
            longest: MOST_LANE_VECTORS * lanes,
        };
        let part_length = bounds.part_length(vectors);
        Self {
            walk,
            chain,
            inputs,
            combine,
            width,
            lanes,
            part_length,
        }
    }

    /// Returns the lines along `axes` of `chain`, whose `inputs` are those of the operation.
    pub fn of_inputs(
        device: &Profile,
        inputs: &[TensorDesc],
        axes: Range<usize>,
        chain: &Chain,
        combine: Combine,
    ) -> Self {
        let groups = [axes.start, axes.len(), inputs[0].shape().len() - axes.end];
        let slots = (0..inputs.len()).map(Slot::Input).collect();
        Self::new(
            device,
            Walk::new(inputs, groups),
            chain.clone(),
            slots,
            combine,
        )
    }

    /// Returns the lines of a dense tensor `[outer, length, inner]` in `slot`.
    pub fn of_buffer(
        device: &Profile,
        slot: Slot,
        element: ElementType,
        sizes: [usize; 3],
        combine: Combine,
    ) -> Self {
        let tensor =
            TensorDesc::dense(element, &sizes).expect("scratch memory is smaller than a tensor");
        let walk = Walk::new(&[tensor], [1; 3]);
        Self::new(device, walk, Chain::of_input(element), vec![slot], combine)
    }

    fn part_count(&self) -> usize {
        (self.walk.sizes()[1] / self.width).div_ceil(self.part_length)
    }

    fn step(&self, path: &'static str, output: Slot) -> Step {
        let [outer, length, inner] = self.walk.sizes();
        let value_type = self.chain.result_type();
        let workgroups = (outer * inner).div_ceil(THREADS / self.lanes);
        let step = shaders::step(path, Grid::Workgroups([workgroups, self.part_count(), 1]))
            .choose(vector_file(self.width))
            .unrolled(ROUNDS)
            .constant("OPERATION", self.combine as usize)
            .size("lines", outer * inner)
            .size("length", length / self.width)
            .size("inner", inner)
            .size("part_count", self.part_count())
            .size("part_length", self.part_length)
            .word("identity", self.combine.identity(value_type))
            .bind("output", output);
        let step = with_lanes(step, value_type, self.lanes, inner == 1);
        self.walk
            .attach(step, &self.chain, &self.inputs, self.width)
    }

    /// Adds the step that stores the total of each part, and returns the lines of those.
    fn totals_of_parts(&self, plan: &mut Plan, device: &Profile) -> Self {
        let [outer, _, inner] = self.walk.sizes();
        let element = self.chain.result_type();
        let totals = plan.scratch(element, outer * self.part_count() * inner);
        plan.steps.push(self.step("lines/reduce.wgsl", totals));
        Self::of_buffer(
            device,
            totals,
            element,
            [outer, self.part_count(), inner],
            self.combine,
        )
    }

    /// Adds the steps that store the total of each line in `output`.
    pub fn reduce(&self, plan: &mut Plan, device: &Profile, output: Slot) {
        if self.part_count() == 1 {
            plan.steps.push(self.step("lines/reduce.wgsl", output));
        } else {
            self.totals_of_parts(plan, device)
                .reduce(plan, device, output);
        }
    }

    /// Adds the steps that store the running totals in `output`.
    pub fn scan(&self, plan: &mut Plan, device: &Profile, output: Slot, is_exclusive: bool) {
        let mut carries = Slot::Unused;
        if self.part_count() > 1 {
            let totals = self.totals_of_parts(plan, device);
            carries = plan.scratch(self.chain.result_type(), totals.walk.views()[0].len());
            totals.scan(plan, device, carries, true);
        }
        let step = self
            .step("lines/scan.wgsl", output)
            .flag("HAS_CARRIES", carries != Slot::Unused)
            .flag("IS_EXCLUSIVE", is_exclusive)
            .bind("carries", carries);
        plan.steps.push(step);
    }

    /// Adds the steps of an inclusive scan, which reads the values only once if it can.
    pub fn scan_in_tiles(self, plan: &mut Plan, device: &Profile, output: Slot) {
        let [outer, length, inner] = self.walk.sizes();
        // A lane holds as many values as it would sums of a GEMM, up to 64.
        let batches = (device.max_sums() / (4 * ROUNDS)).clamp(1, 4);
        let tile_length = batches * ROUNDS * THREADS;
        let tiles = (length / self.width).div_ceil(tile_length);
        // The board takes two of the storage buffers.
        let has_bindings = self.inputs.len() + 2 <= Chain::MAX_INPUTS;
        if self.part_count() == 1 || inner > 1 || tiles > MOST_TILES || !has_bindings {
            return self.scan(plan, device, output, false);
        }
        let lines = Self {
            part_length: tile_length,
            ..self
        };
        let words = 2 * outer * tiles;
        let board = plan.scratch(ElementType::U32, words);
        // A dummy binding cannot be written, so the second run needs a word of its own in its place.
        let unused = plan.scratch(ElementType::U32, 1);
        let run = |is_second: bool| {
            lines
                .step("lines/tile_scan.wgsl", output)
                .unrolled((batches * ROUNDS).max(LOOKS))
                .constant("BATCHES", batches)
                .constant("LOOKS", LOOKS)
                .size("is_second", is_second.into())
        };
        plan.steps.extend([
            shaders::clear(board, words),
            run(false)
                .bind("board", board)
                .bind("final_board", Slot::Unused),
            run(true).bind("board", unused).bind("final_board", board),
        ]);
    }
}
