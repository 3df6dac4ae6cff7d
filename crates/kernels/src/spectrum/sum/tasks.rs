//! Decides where each block of lines is sampled.
//!
//! The sorted points are halved again and again into *boxes*. Going down from the box of all points,
//! each box takes the lines that are [smooth on it](super::bounds), samples their sum at its 16
//! nodes, and leaves the other lines to its halves. What the smallest boxes cannot take is summed at
//! their points. So a line is sampled in about three boxes of each size, and directly only near its
//! centre and its cut-offs.

use super::bounds::{PointBox, Verdict};
use super::forest::{Forest, Node};
use super::op::{LEAF, MAX_TASK_BLOCKS, SAMPLES, leaf_count, slot_count};
use std::ops::Range;

/// The sums of this many tasks fill the 128 MiB that any device can bind.
const MAX_TASKS: usize = 1 << 20;
/// A short list still gives this many tasks to the widest boxes, so that no invocation runs long.
const WANTED_TASKS: usize = 256;
const MIN_TASK_BLOCKS: usize = 4;

/// The tables of a [`LineSumOp`](super::LineSumOp), as words.
pub struct Tasks {
    pub tasks: Vec<[u32; 4]>,
    /// The runs of tasks that are added up first.
    pub bundles: Vec<[u32; 2]>,
    /// The run of bundles that each slot is the total of.
    pub slots: Vec<[u32; 2]>,
}

impl Tasks {
    /// Returns `None` if one dispatch cannot hold them. That of a single smallest box always can.
    pub fn new(lines: &Forest, points: &[f64]) -> Option<Self> {
        let blocks = lines.block_count();
        let mut walk = Walk {
            lines,
            points,
            task_blocks: (blocks / WANTED_TASKS).clamp(MIN_TASK_BLOCKS, MAX_TASK_BLOCKS),
            pending: lines.roots().collect(),
            taken: Vec::new(),
            tables: Self {
                tasks: Vec::new(),
                bundles: Vec::new(),
                slots: vec![[0; 2]; slot_count(points.len())],
            },
        };
        walk.visit(1, 0..leaf_count(points.len()) * LEAF, 0..lines.trees.len())?;
        Some(walk.tables)
    }
}

/// The state of the walk down the boxes.
struct Walk<'a> {
    lines: &'a Forest,
    points: &'a [f64],
    task_blocks: usize,
    /// A stack with the nodes of `lines` that each box on the way has left to its halves.
    pending: Vec<Node>,
    /// The runs of blocks that go to the slot at hand, in rising order.
    taken: Vec<Range<usize>>,
    tables: Tasks,
}

impl Walk<'_> {
    /// Plans the box in `slot` and all within it, for the nodes at `inherited` in the stack. Its
    /// `span` of indices may run past the last point.
    fn visit(&mut self, slot: usize, span: Range<usize>, inherited: Range<usize>) -> Option<()> {
        let indices = span.start..span.end.min(self.points.len());
        if indices.is_empty() || inherited.is_empty() {
            return Some(());
        }
        let point_box = PointBox {
            first: self.points[indices.start],
            last: self.points[indices.end - 1],
            indices: indices.clone(),
        };
        let first_left = self.pending.len();
        self.taken.clear();
        for place in inherited {
            self.sort_out(self.pending[place], &point_box);
        }
        self.add_tasks(slot, indices.start, indices.len())?;

        let left = first_left..self.pending.len();
        if span.len() > LEAF {
            let middle = span.start.midpoint(span.end);
            self.visit(2 * slot, span.start..middle, left.clone())?;
            self.visit(2 * slot + 1, middle..span.end, left)?;
        } else {
            self.sum_directly(indices, left)?;
        }
        self.pending.truncate(first_left);
        Some(())
    }

    /// Takes the lines under `node` that the box can interpolate, and leaves it the others.
    fn sort_out(&mut self, node: Node, point_box: &PointBox) {
        match self.lines.bounds(node).judge(point_box) {
            Verdict::Skip => {}
            // A box gains nothing unless it has more points than nodes.
            Verdict::Interpolate if point_box.indices.len() > SAMPLES => self.take(node),
            Verdict::SplitLines if let Some([lower, upper]) = self.lines.halves(node) => {
                self.sort_out(lower, point_box);
                self.sort_out(upper, point_box);
            }
            _ => self.pending.push(node),
        }
    }

    fn take(&mut self, node: Node) {
        let blocks = self.lines.blocks(node);
        match self.taken.last_mut() {
            Some(last) if last.end == blocks.start => last.end = blocks.end,
            _ => self.taken.push(blocks),
        }
    }

    /// Samples the nodes at `left` in the stack at each of the points `indices`.
    fn sum_directly(&mut self, indices: Range<usize>, left: Range<usize>) -> Option<()> {
        self.taken.clear();
        for place in left {
            self.take(self.pending[place]);
        }
        let first_slot = 2 * leaf_count(self.points.len());
        for first_point in indices.step_by(SAMPLES) {
            self.add_tasks(first_slot + first_point / SAMPLES, first_point, 0)?;
        }
        Some(())
    }

    /// Cuts the blocks that were taken into tasks, whose sums meet in `slot`.
    fn add_tasks(&mut self, slot: usize, first_point: usize, box_points: usize) -> Option<()> {
        let Tasks {
            tasks,
            bundles,
            slots,
        } = &mut self.tables;
        let first_task = tasks.len();
        for run in &self.taken {
            for first_block in run.clone().step_by(self.task_blocks) {
                let blocks = self.task_blocks.min(run.end - first_block);
                tasks.push([first_point, box_points, first_block, blocks].map(|word| word as u32));
            }
        }
        let count = tasks.len() - first_task;
        if count == 0 {
            return Some(());
        }
        // Runs as long as the root of the count give the shortest chain of roundings. A slot has no
        // more tasks than there are blocks, so neither run is longer than the kernel allows.
        let run_length = ((count - 1).isqrt() + 1).next_multiple_of(4);
        slots[slot] = [bundles.len() as u32, count.div_ceil(run_length) as u32];
        for first in (first_task..tasks.len()).step_by(run_length) {
            bundles.push([first as u32, run_length.min(tasks.len() - first) as u32]);
        }
        (tasks.len() <= MAX_TASKS).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectrum::Line;
    use crate::spectrum::sum::Part;
    use crate::spectrum::sum::gaussians::MissedGaussians;
    use crate::spectrum::sum::op::BLOCK;
    use crate::spectrum::sum::scaled::Formula;

    /// Returns how often the device evaluates a profile, for each of `count` lines on as many points.
    fn terms_per_line(count: usize, line: impl Fn(f64, f64) -> Line) -> usize {
        let mut rng = fastrand::Rng::with_seed(1);
        let lines = Vec::from_iter((0..count).map(|_| line(400.0 * rng.f64(), 1.0 + rng.f64())));
        let points = Vec::from_iter((0..count).map(|at| 400.0 * at as f64 / count as f64));
        let part = Part::new(&lines, Formula::Voigt, MissedGaussians::NONE, &points);
        let (forest, _) = part.survey(&points);
        let tasks = Tasks::new(&forest, &points).unwrap().tasks;
        let blocks: usize = tasks.iter().map(|&[.., blocks]| blocks as usize).sum();
        blocks * BLOCK * SAMPLES / count
    }

    #[test]
    fn the_work_for_a_line_hardly_grows_with_the_points() {
        let kinds: [fn(f64, f64) -> Line; 3] = [
            |centre, spread| Line::voigt(centre, 0.05 * spread, 0.002, 1.0),
            |centre, spread| Line::voigt(centre, 1e-5, 0.002 * spread, 1.0),
            |centre, spread| Line::voigt(centre, 0.05 * spread, 0.002, 1.0).within(25.0, centre),
        ];
        for line in kinds {
            let few = terms_per_line(1 << 12, line);
            let many = terms_per_line(1 << 18, line);
            assert!(many < 2 * few && many < 2_000, "{few} and {many} terms");
        }
    }
}
