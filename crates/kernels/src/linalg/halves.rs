//! A product on matrix units: each f32 is split into two f16, and the ordinary kernel takes the blocks
//! whose values do not fit.

use super::sizes::Sizes;
use crate::epilogue::Epilogue;
use crate::product::USUAL_TILE;
use crate::shaders::{self, wgsl};
use crate::tune::grid;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::Tuning;
use wgsure_runtime::plan::{Plan, Slot, Step};

/// As in `linalg/halves.wgsl`.
const BAND: usize = 8;
const BLOCK: usize = 128;
/// In shorter sums, what the halves lose would outweigh the rounding of the additions.
const LEAST_DEPTH: usize = 128;

/// Along the rows and the columns: the subgroups of a workgroup, and the matrices of each.
const LAYOUTS: [[[usize; 2]; 2]; 3] = [[[4, 2], [2, 4]], [[2, 4], [4, 2]], [[2, 2], [2, 2]]];

pub fn candidates() -> Vec<Tuning> {
    grid(&[
        ("halves", &Vec::from_iter(0..LAYOUTS.len())),
        ("halves.steps", &[1, 2]),
        ("halves.sides", &[1, 2]),
    ])
}

/// `None` unless the caller allows it, the device has matrix units, and the shape fills them.
pub fn plan(profile: &Profile, sizes: &Sizes, epilogue: &Epilogue) -> Option<Plan> {
    let Sizes {
        rows,
        columns,
        depth,
        ..
    } = *sizes;
    let side = profile
        .cooperative_side
        .filter(|_| sizes.splits_in_halves)?;
    let (subgroup, tile) = (*profile.subgroup_sizes.start() as usize, USUAL_TILE);
    if sizes.matrices() > 1
        || rows.min(columns) < BLOCK
        || !(LEAST_DEPTH..=tile.reach(profile)).contains(&depth)
    {
        return None;
    }
    let stage_steps = profile.tuned("halves.steps", 2);
    let size =
        |[teams, tiles]: [[usize; 2]; 2]| [0, 1].map(|axis| side * teams[axis] * tiles[axis]);
    let sides = |layout @ [teams, _]: [[usize; 2]; 2]| {
        let stage_bytes = size(layout).iter().sum::<usize>() * (4 * side * stage_steps + 16);
        let room = (profile.limits.workgroup_bytes as usize)
            .saturating_sub(4 * side * side * teams[0] * teams[1]);
        (room / stage_bytes).min(profile.tuned("halves.sides", 2))
    };
    let layout @ [teams, tiles] =
        *LAYOUTS[profile.tuned("halves", 0)..]
            .iter()
            .find(|&&layout @ [teams, _]| {
                sides(layout) > 0
                    && teams[0] * teams[1] * subgroup
                        <= profile.limits.workgroup_invocations as usize
            })?;
    let (right_start, steps) = (
        rows.next_multiple_of(BLOCK),
        depth.div_ceil(side).next_multiple_of(stage_steps),
    );
    let lines = right_start + columns.next_multiple_of(BLOCK);
    let scratch = [lines * steps * side, lines, lines / BAND];
    if steps > profile.repeats_within_turns(256)
        || scratch.iter().sum::<usize>() > sizes.product().floats
    {
        return None;
    }

    let mut plan = Plan::default();
    plan.reads_output = epilogue.beta != 0.0;
    let [halves, exponents, band_fits] = scratch.map(|words| plan.scratch(words));
    let with_lines = |step: Step| {
        step.with(wgsl!("linalg/halves.wgsl"))
            .constant("SIDE", side)
            .size("rows", rows)
            .size("columns", columns)
            .size("depth", depth)
            .size("right_start", right_start)
            .size("count", lines)
            .size("steps", steps)
            .bind("halves", halves)
            .bind("exponents", exponents)
            .bind("band_fits", band_fits)
    };
    let [[_, left_line, left_depth], [_, right_line, right_depth]] = sizes.strides();
    let split = shaders::step(wgsl!("linalg/split_halves.wgsl"), [lines / BAND, 1, 1])
        .size("left_line", left_line)
        .size("left_depth", left_depth)
        .size("right_line", right_line)
        .size("right_depth", right_depth)
        .bind("left", Slot::Input(0))
        .bind("right", Slot::Input(1));
    let workgroups = [
        columns.div_ceil(size(layout)[1]),
        rows.div_ceil(size(layout)[0]),
        1,
    ];
    let on_units = shaders::step(wgsl!("linalg/half_product.wgsl"), workgroups)
        .with(if side == 16 {
            wgsl!("shared/cooperative16.wgsl")
        } else {
            wgsl!("shared/cooperative8.wgsl")
        })
        .unrolled(16)
        .constant("SUBGROUP", subgroup)
        .constant("ROW_TEAMS", teams[0])
        .constant("COLUMN_TEAMS", teams[1])
        .constant("ROW_TILES", tiles[0])
        .constant("COLUMN_TILES", tiles[1])
        .constant("STEPS", stage_steps)
        .constant("SIDES", sides(layout));
    let (product, ordinary) = (
        sizes.product(),
        sizes.with_right(sizes.product().tiled(profile, epilogue, tile, 1).0),
    );
    let sharing = |step| {
        epilogue.attach(
            with_lines(step).with(wgsl!("linalg/halves_suffice.wgsl")),
            product.width,
            Slot::Output,
        )
    };
    plan.steps = vec![with_lines(split), sharing(on_units), sharing(ordinary)];
    Some(plan)
}
