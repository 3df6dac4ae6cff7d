//! Decides where each block of lines is sampled.
//!
//! The sorted points are halved again and again into *boxes*. Going down from the box of all
//! points, each box takes the lines that are [smooth on it](super::bounds), samples their sum at
//! its 16 nodes, and leaves the other lines to its halves. What the smallest boxes cannot take is
//! summed at their points. So a line is sampled in about three boxes of each size, and directly
//! only near its centre and its cut-offs.

use super::bounds::{PointBox, Verdict};
use super::forest::{Forest, Node};
use super::op::{LEAF, MAX_TASK_BLOCKS, SAMPLES, leaf_count, slot_count};
use crate::ranges::runs_of;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use wgsure_runtime::internal::map_in_parallel;

/// The sums of this many tasks fill the 128 MiB that any device can bind.
const MAX_TASKS: usize = 1 << 20;
/// A short list still gives this many tasks to the widest boxes, so that no invocation runs long.
const WANTED_TASKS: usize = 256;
const MIN_TASK_BLOCKS: usize = 4;
/// One thread plans a box of this many points, with all the boxes in it.
const THREAD_POINTS: usize = 1 << 14;
/// A walk adds its tasks to the shared count once it has this many, so that threads seldom meet.
const UNCOUNTED_TASKS: usize = 1 << 12;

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
        let task_count = AtomicUsize::new(0);
        let whole = Branch {
            slot: 1,
            span: 0..leaf_count(points.len()) * LEAF,
            nodes: lines.roots().collect(),
        };
        let trunk = Walk::down(&whole, lines, points, &task_count)?;
        let branches = map_in_parallel(&trunk.branches, |branch| {
            Walk::down(branch, lines, points, &task_count)
        });

        let most_tasks = task_count.into_inner().min(MAX_TASKS);
        let mut tables = Self {
            tasks: Vec::with_capacity(most_tasks),
            bundles: Vec::new(),
            slots: vec![[0; 2]; slot_count(points.len())],
        };
        tables.append(&trunk);
        for branch in branches {
            tables.append(&branch?);
        }
        Some(tables)
    }

    /// Adds the tasks of a walk, with the runs that bring them together.
    fn append(&mut self, found: &Found) {
        let mut first_task = self.tasks.len();
        self.tasks.extend(&found.tasks);
        for &Filled { slot, tasks } in &found.slots {
            // Runs as long as the root of the count give the shortest chain of roundings. A slot
            // has no more tasks than there are blocks, so neither run is longer than the kernel
            // allows.
            let run_length = ((tasks - 1).isqrt() + 1).next_multiple_of(4);
            self.slots[slot] = [self.bundles.len() as u32, tasks.div_ceil(run_length) as u32];
            let end = first_task + tasks;
            for run in runs_of(first_task..end, run_length) {
                self.bundles.push([run.start as u32, run.len() as u32]);
            }
            first_task = end;
        }
    }
}

/// A box that is still to be planned, with the lines that the boxes around it have left to it.
struct Branch {
    slot: usize,
    /// Its indices, which may run past the last point.
    span: Range<usize>,
    nodes: Vec<Node>,
}

/// A slot that has tasks, and their number.
struct Filled {
    slot: usize,
    tasks: usize,
}

/// The result of a walk.
#[derive(Default)]
struct Found {
    tasks: Vec<[u32; 4]>,
    /// The slots, in the order of their tasks.
    slots: Vec<Filled>,
    /// The boxes that it has left to other threads.
    branches: Vec<Branch>,
}

/// The state of a walk down the boxes.
struct Walk<'a> {
    lines: &'a Forest,
    points: &'a [f64],
    task_blocks: usize,
    /// The tasks of all walks, so that each stops once there are too many.
    task_count: &'a AtomicUsize,
    /// The tasks of this walk that are in that count.
    counted: usize,
    /// A stack with the nodes of `lines` that each box on the way has left to its halves.
    pending: Vec<Node>,
    /// The runs of blocks that go to the slot at hand, in rising order.
    taken: Vec<Range<usize>>,
    found: Found,
}

impl Walk<'_> {
    fn down(
        branch: &Branch,
        lines: &Forest,
        points: &[f64],
        task_count: &AtomicUsize,
    ) -> Option<Found> {
        let mut walk = Walk {
            lines,
            points,
            task_blocks: (lines.block_count() / WANTED_TASKS)
                .clamp(MIN_TASK_BLOCKS, MAX_TASK_BLOCKS),
            task_count,
            counted: 0,
            pending: branch.nodes.clone(),
            taken: Vec::new(),
            found: Found::default(),
        };
        walk.visit(branch.slot, branch.span.clone(), 0..branch.nodes.len())?;
        walk.count_tasks()?;
        Some(walk.found)
    }

    fn count_tasks(&mut self) -> Option<()> {
        let new_tasks = self.found.tasks.len() - self.counted;
        self.counted += new_tasks;
        let earlier = self.task_count.fetch_add(new_tasks, Ordering::Relaxed);
        (earlier + new_tasks <= MAX_TASKS).then_some(())
    }

    /// Plans the box in `slot` and all within it, for the nodes at `inherited` in the stack.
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
        self.add_tasks(slot, indices.start, indices.len());

        let left = first_left..self.pending.len();
        if span.len() == LEAF {
            self.sum_directly(indices, left);
        } else {
            let middle = span.start.midpoint(span.end);
            for (slot, span) in [
                (2 * slot, span.start..middle),
                (2 * slot + 1, middle..span.end),
            ] {
                if span.len() == THREAD_POINTS {
                    let nodes = self.pending[left.clone()].to_vec();
                    self.found.branches.push(Branch { slot, span, nodes });
                } else {
                    self.visit(slot, span, left.clone())?;
                }
            }
        }
        self.pending.truncate(first_left);
        if self.found.tasks.len() - self.counted > UNCOUNTED_TASKS {
            self.count_tasks()?;
        }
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
    fn sum_directly(&mut self, indices: Range<usize>, left: Range<usize>) {
        self.taken.clear();
        for place in left {
            self.take(self.pending[place]);
        }
        let first_slot = 2 * leaf_count(self.points.len());
        for first_point in indices.step_by(SAMPLES) {
            self.add_tasks(first_slot + first_point / SAMPLES, first_point, 0);
        }
    }

    /// Cuts the blocks that were taken into tasks, whose sums meet in `slot`.
    fn add_tasks(&mut self, slot: usize, first_point: usize, box_points: usize) {
        let tasks = &mut self.found.tasks;
        let first_task = tasks.len();
        for run in &self.taken {
            for blocks in runs_of(run.clone(), self.task_blocks) {
                let task = [first_point, box_points, blocks.start, blocks.len()];
                tasks.push(task.map(|word| word as u32));
            }
        }
        if tasks.len() > first_task {
            self.found.slots.push(Filled {
                slot,
                tasks: tasks.len() - first_task,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectrum::Line;
    use crate::spectrum::sum::Part;
    use crate::spectrum::sum::bounds::Bounds;
    use crate::spectrum::sum::forest::Tree;
    use crate::spectrum::sum::gaussians::MissedGaussians;
    use crate::spectrum::sum::op::BLOCK;

    /// Returns how often the device evaluates a profile, for each of `count` lines on as many
    /// points.
    fn terms_per_line(count: usize, line: impl Fn(f64, f64) -> Line) -> usize {
        let mut rng = fastrand::Rng::with_seed(1);
        let lines = Vec::from_iter((0..count).map(|_| line(400.0 * rng.f64(), 1.0 + rng.f64())));
        let points = Vec::from_iter((0..count).map(|at| 400.0 * at as f64 / count as f64));
        let (part, _) = Part::new(&lines, MissedGaussians::NONE, &points);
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
            // The boxes have 7 sizes and then 13, and each size adds about as much work.
            assert!(many < 3 * few && many < 2_000, "{few} and {many} terms");
        }
    }

    #[test]
    fn too_many_tasks_for_one_dispatch_are_refused() {
        // Each block is taken to end anywhere on the grid, so all of it is summed directly.
        let unknown = |count| Bounds {
            reach_of_any: 0..count,
            reach_of_all: 0..0,
            ..Bounds::EMPTY
        };
        let forest = |count| Forest {
            trees: vec![Tree::new(vec![unknown(count); 64].into_iter())],
        };
        let tasks_on = |count| Some(Tasks::new(&forest(count), &vec![0.0; count])?.tasks.len());
        assert_eq!(tasks_on(MAX_TASKS), Some(MAX_TASKS));
        assert_eq!(tasks_on(MAX_TASKS + 1), None);
    }
}
