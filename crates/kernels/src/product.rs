//! Plans for the kernels in `shaders/product`, which matrix products and convolutions share.

use crate::epilogue::{Epilogue, split_length};
use crate::iterations::{most_trips, of_loop};
use crate::shaders::{self, OUTER, wgsl};
use crate::tune::grid;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{Dialect, Tuning};
use wgsure_runtime::plan::{Plan, Slot, Step};

/// A batch of products, none of whose sizes is 0.
pub struct Product {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Slot,
    /// How far apart the left matrices are: 0 for one that all share.
    pub left_step: usize,
    pub left_along_depth: bool,
    /// The chunk width.
    pub width: usize,
    /// The floats of the operands and the result. Partial sums take no more, unless the device forces it.
    pub floats: usize,
}

#[derive(Clone, Copy)]
pub struct Tile {
    /// Along the rows and the columns: the invocations, and the quads of each.
    lanes: [usize; 2],
    quads: [usize; 2],
    depth: usize,
    /// On an H100 that it fills, relative to the others.
    speed: f64,
}

pub const USUAL_TILE: Tile = Tile {
    lanes: [8, 16],
    quads: [2, 2],
    depth: 8,
    speed: 1.0,
};
const TILES: [Tile; 9] = [
    USUAL_TILE,
    Tile {
        quads: [4, 2],
        speed: 1.07,
        ..USUAL_TILE
    },
    Tile {
        quads: [2, 1],
        speed: 0.89,
        ..USUAL_TILE
    },
    Tile {
        quads: [2, 1],
        depth: 16,
        speed: 0.82,
        ..USUAL_TILE
    },
    Tile {
        quads: [1, 2],
        speed: 0.76,
        ..USUAL_TILE
    },
    Tile {
        quads: [1, 1],
        speed: 0.65,
        ..USUAL_TILE
    },
    Tile {
        quads: [1, 1],
        depth: 16,
        speed: 0.69,
        ..USUAL_TILE
    },
    Tile {
        lanes: [16, 16],
        speed: 0.95,
        ..USUAL_TILE
    },
    Tile {
        lanes: [4, 32],
        quads: [4, 2],
        speed: 1.03,
        ..USUAL_TILE
    },
];
const SPLITS: [usize; 11] = [1, 2, 3, 4, 5, 8, 16, 32, 64, 128, 256];
const LEAST_SPLIT_DEPTH: usize = 64;

/// The quads along the rows and the columns of a team, and the teams of a workgroup. The widest is first.
const SLICES: [[usize; 3]; 4] = [[2, 16, 8], [2, 8, 16], [2, 4, 32], [1, 4, 64]];
/// Up to this many multiply-adds for each core, a second dispatch would cost more than slices waste.
const MAX_SLICED_WORK: usize = 180_000;

impl Tile {
    fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| 4 * self.lanes[axis] * self.quads[axis])
    }

    /// The sums of one invocation.
    fn sums(self) -> usize {
        16 * self.quads[0] * self.quads[1]
    }

    /// FXC takes about five seconds over the larger ones.
    fn compiles_in_time(self, profile: &Profile) -> bool {
        profile.dialect != Dialect::Fxc || self.sums() <= USUAL_TILE.sums()
    }

    /// Whether it compiles in time, and its sums stay in registers.
    fn fits(self, profile: &Profile) -> bool {
        self.compiles_in_time(profile) && self.sums() <= profile.max_sums()
    }

    /// The most depth that one invocation may cover.
    pub fn reach(self, profile: &Profile) -> usize {
        let turns = self.depth * (2 + self.quads[0] * (2 + self.quads[1])) + 96;
        (profile.repeats_within_turns(turns) - 1).saturating_mul(self.depth)
    }
}

impl Product {
    fn length(&self) -> usize {
        self.matrices * self.rows * self.columns
    }

    fn workgroups(&self, [rows, columns]: [usize; 2], splits: usize) -> [usize; 3] {
        [
            self.columns.div_ceil(columns),
            self.rows.div_ceil(rows),
            self.matrices * splits,
        ]
    }

    /// Those that leave the device something to gain.
    fn useful_splits(&self, profile: &Profile) -> impl Iterator<Item = usize> {
        let to_fill = (profile.busy_workgroups() << 14) / self.length();
        let most = (self.depth / LEAST_SPLIT_DEPTH)
            .min(self.floats / self.length())
            .min(to_fill);
        SPLITS
            .into_iter()
            .filter(move |&splits| splits <= most.max(1))
    }

    pub fn candidates(&self, profile: &Profile) -> Vec<Tuning> {
        let tiles =
            Vec::from_iter((0..TILES.len()).filter(|&at| TILES[at].compiles_in_time(profile)));
        let splits = Vec::from_iter(self.useful_splits(profile));
        let mut all = grid(&[
            ("tile", &tiles),
            ("tile.splits", &splits),
            ("tile.unrolled", &[0, 1]),
        ]);
        if self.length().saturating_mul(self.depth) <= 8 * MAX_SLICED_WORK * profile.cores() {
            all.extend(grid(&[("slices", &Vec::from_iter(0..SLICES.len()))]));
        }
        all
    }

    /// The time of the busiest core, in multiply-adds. The constants are fitted to the layers of ResNet
    /// and MobileNetV2 on an H100.
    fn cost(&self, profile: &Profile, tile: Tile, splits: usize) -> f64 {
        const DEPTH_FOR_STORES: usize = 6;
        const WAIT_IN_WORKGROUPS: f64 = 0.55;
        const SECOND_DISPATCH: f64 = 730_000.0;
        const EACH_PARTIAL_SUM: f64 = 45.0;
        let in_turn = self
            .workgroups(tile.size(), splits)
            .iter()
            .product::<usize>()
            .div_ceil(profile.cores());
        let depth = self.depth.div_ceil(splits).next_multiple_of(tile.depth) + DEPTH_FOR_STORES;
        let each = (tile.size().iter().product::<usize>() * depth) as f64 / tile.speed;
        let total = SECOND_DISPATCH
            + EACH_PARTIAL_SUM * (splits * self.length()) as f64 / profile.cores() as f64;
        each * (in_turn as f64 + WAIT_IN_WORKGROUPS) + if splits > 1 { total } else { 0.0 }
    }

    fn best_tile(&self, profile: &Profile, epilogue: &Epilogue) -> (Tile, usize) {
        if let Some(&tile) = TILES.get(profile.tuned("tile", usize::MAX)) {
            return (tile, profile.tuned("tile.splits", 1));
        }
        let options = self
            .useful_splits(profile)
            .flat_map(|splits| TILES.map(|tile| (tile, splits)));
        // The largest tiles pay only where all else is lean.
        let is_lean = |splits| self.width == 4 && (splits > 1 || !epilogue.is_long(self.width));
        let options = options
            .filter(|&(tile, splits)| tile.fits(profile) && (tile.quads[0] < 4 || is_lean(splits)));
        let cost = |&(tile, splits): &(Tile, usize)| self.cost(profile, tile, splits);
        options
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap_or((USUAL_TILE, 1))
    }

    /// The widest that gives most cores a workgroup, if the product is small enough for any.
    fn best_slices(&self, profile: &Profile) -> Option<[usize; 3]> {
        let is_small =
            self.length().saturating_mul(self.depth) <= MAX_SLICED_WORK * profile.cores();
        let spreads = |&[left, right, _]: &[usize; 3]| {
            5 * self
                .workgroups([4 * left, 4 * right], 1)
                .iter()
                .product::<usize>()
                >= 3 * profile.cores()
        };
        let widest = if self.rows <= 4 {
            3
        } else {
            SLICES[..2].iter().position(spreads).unwrap_or(2)
        };
        let is_wanted = is_small
            && self.depth >= LEAST_SPLIT_DEPTH
            && profile.tuned("tile", usize::MAX) == usize::MAX;
        let chosen =
            SLICES.get(profile.tuned("slices", if is_wanted { widest } else { usize::MAX }));
        // A step along the depth reads a quad, in a loop of up to four loads. Runs of four steps cost less for each.
        let most_steps = most_trips(profile, of_loop(1, of_loop(4, 0)));
        chosen
            .copied()
            .filter(|slices| self.depth.div_ceil(slices[2]) <= most_steps)
    }

    /// `right` joins the file that reads the right operand and places the result, with its arguments.
    pub fn plan(
        &self,
        profile: &Profile,
        epilogue: &Epilogue,
        right: impl FnOnce(Step) -> Step,
    ) -> Plan {
        let (step, splits) = match self.best_slices(profile) {
            Some(slices) => (self.sliced(slices), 1),
            None => {
                let (tile, splits) = self.best_tile(profile, epilogue);
                let (step, splits) = self.tiled(profile, epilogue, tile, splits);
                (step.with(wgsl!("product/every_tile.wgsl")), splits)
            }
        };
        epilogue.plan(right(step), self.width, splits, self.length())
    }

    /// The step, and how many partial sums it emits.
    pub fn tiled(
        &self,
        profile: &Profile,
        epilogue: &Epilogue,
        tile: Tile,
        wanted_splits: usize,
    ) -> (Step, usize) {
        let split_depth = split_length(
            self.depth,
            wanted_splits,
            tile.depth,
            LEAST_SPLIT_DEPTH,
            tile.reach(profile),
        );
        let splits = self.depth.div_ceil(split_depth);
        let side_bytes = 4 * tile.depth * (tile.size().iter().sum::<usize>() + 8);
        // NVIDIA's own unrolling gives code that is a few percent faster, but it gives up on a long epilogue.
        let is_unrolled = profile.tuned(
            "tile.unrolled",
            (splits == 1 && epilogue.is_long(self.width)).into(),
        ) == 1;
        let step = shaders::step(
            wgsl!("product/tiles.wgsl"),
            self.workgroups(tile.size(), splits),
        )
        .unrolled(if is_unrolled { tile.depth } else { 0 })
        .constant("ROW_LANES", tile.lanes[0])
        .constant("COLUMN_LANES", tile.lanes[1])
        .constant("ROW_QUADS", tile.quads[0])
        .constant("COLUMN_QUADS", tile.quads[1])
        .constant("DEPTH", tile.depth)
        .constant(
            "SIDES",
            (profile.limits.workgroup_bytes as usize / side_bytes).clamp(1, 2),
        )
        .flag("WHOLE_DEPTH", self.depth.is_multiple_of(tile.depth))
        .flag(
            "EVEN_SPLITS",
            splits == 1 || self.depth.is_multiple_of(split_depth),
        );
        (
            self.with_left(step, tile.size()[0], [splits, split_depth], false),
            splits,
        )
    }

    fn sliced(&self, [left, right, teams]: [usize; 3]) -> Step {
        let has_runs = self.left_along_depth && self.depth.is_multiple_of(4);
        let step = shaders::step(
            wgsl!("product/slices.wgsl"),
            self.workgroups([4 * left, 4 * right], 1),
        )
        .unrolled(4)
        .constant("LEFT_QUADS", left)
        .constant("RIGHT_QUADS", right)
        .constant("TEAMS", teams)
        .constant("RUN", if has_runs { 4 } else { 1 });
        self.with_left(step, 4 * left, [1, self.depth], has_runs)
    }

    /// A workgroup takes `rows`.
    fn with_left(
        &self,
        step: Step,
        rows: usize,
        [splits, split_depth]: [usize; 2],
        has_runs: bool,
    ) -> Step {
        let is_in_quads = has_runs || !self.left_along_depth && self.width == 4;
        step.with(wgsl!("product/left_matrix.wgsl"))
            .with(OUTER)
            .flag("LEFT_ALONG_DEPTH", self.left_along_depth)
            .flag("WHOLE_ROWS", self.rows.is_multiple_of(rows))
            .size("rows", self.rows)
            .size("columns", self.columns)
            .size("depth", self.depth)
            .size("splits", splits)
            .size("split_depth", split_depth)
            .size("split_chunks", self.length() / self.width)
            .size("left_step", self.left_step)
            .bind("left", self.left)
            .bind(
                "left_quads",
                if is_in_quads { self.left } else { Slot::Unused },
            )
    }
}
