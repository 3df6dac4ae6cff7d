//! The dispatches of a reduction and of a scan.
//!
//! A long line is cut into parts. A reduction then reduces the totals of the parts. A scan scans
//! those totals and starts each part from its own, or for a single line has each part look back at the
//! others. The order of the operations is always fixed.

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
/// With this many times the workgroups that fill the device, the last ones leave it idle only briefly.
const WAVES: usize = 8;

/// A part that looks back is read twice, so the parts in progress must fit in the cache together.
const LOOK_BACK_LANE_VECTORS: usize = 8;
/// A bound on the loop iterations for each total that such a part finds itself.
const FALLBACK_ITERATIONS: usize = 56;

/// The values of a chain along lines, and how workgroups share them.
#[derive(Clone)]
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
    pub fn new(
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
        self.step_on(0..self.part_count(), path, output)
    }

    fn step_on(&self, parts: Range<usize>, path: &'static str, output: Slot) -> Step {
        let [outer, length, inner] = self.walk.sizes();
        let value_type = self.chain.result_type();
        let workgroups = (outer * inner).div_ceil(THREADS / self.lanes);
        let step = shaders::step(path, Grid::Workgroups([workgroups, parts.len(), 1]))
            .choose(vector_file(self.width))
            .unrolled(ROUNDS)
            .constant("OPERATION", self.combine as usize)
            .size("lines", outer * inner)
            .size("length", length / self.width)
            .size("inner", inner)
            .size("part_count", self.part_count())
            .size("part_length", self.part_length)
            .size("first_part", parts.start)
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
        let [outer, _, inner] = self.walk.sizes();
        // A total may be found twice, and two copies of a chain's functions might not round alike.
        if outer * inner == 1 && self.part_count() > 1 && self.chain.is_copy() {
            return self.scan_looking_back(plan, device, output, is_exclusive);
        }
        let mut carries = Slot::Unused;
        if self.part_count() > 1 {
            let totals = self.totals_of_parts(plan, device);
            carries = plan.scratch(self.chain.result_type(), totals.walk.views()[0].len());
            totals.scan(plan, device, carries, true);
        }
        let step = self
            .step("lines/scan.wgsl", output)
            .choose("lines/stored_carries.wgsl")
            .flag("HAS_CARRIES", carries != Slot::Unused)
            .flag("IS_EXCLUSIVE", is_exclusive)
            .bind("carries", carries);
        plan.steps.push(step);
    }

    fn scan_looking_back(
        &self,
        plan: &mut Plan,
        device: &Profile,
        output: Slot,
        is_exclusive: bool,
    ) {
        let lane_vectors =
            std::env::var("LV").map_or(LOOK_BACK_LANE_VECTORS, |v| v.parse().unwrap()); // HOTHACK
        let lines = Self {
            part_length: lane_vectors * THREADS,
            ..self.clone()
        };
        let part_count = lines.part_count();
        // At worst each part finds the totals of all before it in its step. That must stay within a submission's
        // work, and within any limit on one invocation's loops.
        let within_work =
            (device.max_work / (THREADS * FALLBACK_ITERATIONS) as u64).isqrt() as usize / THREADS;
        let windows = within_work
            .min(device.max_repeats(THREADS * FALLBACK_ITERATIONS))
            .max(1);
        let step_parts = part_count.div_ceil(part_count.div_ceil(windows * THREADS));
        let board = plan.scratch(ElementType::U32, 2 * part_count);
        plan.steps.push(shaders::clear(board, 2 * part_count));
        for first in (0..part_count).step_by(step_parts) {
            let step = lines
                .step_on(
                    first..part_count.min(first + step_parts),
                    "lines/scan.wgsl",
                    output,
                )
                .choose("lines/look_back.wgsl")
                .constant("WINDOWS", windows)
                .flag("IS_EXCLUSIVE", is_exclusive)
                .bind("board", board);
            plan.steps.push(step);
        }
    }
}
