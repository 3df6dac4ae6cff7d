// A product of f32 on matrix units, as three products of f16 (Ootomo and Yokota, 2022). See halves.wgsl.
// Each subgroup is a team that takes ROW_TILES x COLUMN_TILES cooperative matrices.
// Constants: SIDE, SUBGROUP, ROW_TEAMS, COLUMN_TEAMS, ROW_TILES, COLUMN_TILES, STEPS (of one stage), SIDES.
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/epilogue.wgsl
// @import shared/cooperative8.wgsl | shared/cooperative16.wgsl
// @import linalg/halves.wgsl
// @import linalg/halves_suffice.wgsl
// @constant SUBGROUP: u32
// @constant ROW_TEAMS: u32
// @constant COLUMN_TEAMS: u32
// @constant ROW_TILES: u32
// @constant COLUMN_TILES: u32
// @constant STEPS: u32
// @constant SIDES: u32

@group(0) @binding(1) var<storage> halves: array<vec4u>;
@group(0) @binding(2) var<storage> exponents: array<i32>;

const TEAMS = ROW_TEAMS * COLUMN_TEAMS;
const THREADS = TEAMS * SUBGROUP;
const ROWS = ROW_TEAMS * ROW_TILES * SIDE;
const COLUMNS = COLUMN_TEAMS * COLUMN_TILES * SIDE;
const LOADS = (ROWS + COLUMNS) * PIECES / THREADS;
// The spare piece spreads the lines over the banks.
const LINE_QUADS = 2u * (STEPS * PIECES + 1u);
const STAGE_QUADS = (ROWS + COLUMNS) * LINE_QUADS;
const TILE_QUADS = SIDE * SIDE / 4u;

var<workgroup> stage: array<vec4h, SIDES * STAGE_QUADS>;
var<workgroup> finished: array<vec4f, TEAMS * TILE_QUADS>;

// The first row and column of a team's tile, within the workgroup's.
fn corner_of(team: u32, tile: vec2u) -> vec2u {
    return SIDE * (vec2u(team / COLUMN_TEAMS, team % COLUMN_TEAMS) * vec2u(ROW_TILES, COLUMN_TILES) + tile);
}

// Each step has a high matrix and a low one.
fn stage_product(left: array<array<Left, 2>, STEPS>, right: array<array<Right, 2>, STEPS>) -> Sums {
    var sums = Sums();
    for (var step = 0u; step < STEPS; step++) {
        sums = coopMultiplyAdd(left[step][1], right[step][0], sums);
        sums = coopMultiplyAdd(left[step][0], right[step][1], sums);
    }
    sums *= 1f / LOW_SCALE;
    for (var step = 0u; step < STEPS; step++) {
        sums = coopMultiplyAdd(left[step][0], right[step][0], sums);
    }
    return sums;
}

// The scale alone may lie beyond f32. A sum is 0, or from 2^-59 to 2^62, so its own exponent takes the excess.
fn scaled(sum: f32, exponent: i32) -> f32 {
    let factor = clamp(exponent, -126, 127);
    let excess = select(0, clamp(exponent - factor, -66, 65), sum != 0.0);
    return bitcast<f32>(bitcast<i32>(sum) + (excess << 23u)) * power_of_two(factor);
}

fn emit_finished(me: u32, first: vec2u, tile: vec2u) {
    for (var at = me; at < TEAMS * TILE_QUADS; at += THREADS) {
        let place = first + corner_of(at / TILE_QUADS, tile) + vec2u(at % TILE_QUADS / PIECES, 4u * (at % PIECES));
        var sums = finished[at];
        for (var i = 0u; i < 4u; i++) {
            sums[i] = scaled(sums[i], exponents[place.x] + exponents[lines.right_start + place.y + i]);
        }
        for (var i = 0u; i < 4u; i += WIDTH) {
            if place.x < lines.rows && place.y + i < lines.columns {
                emit(place.x * (lines.columns / WIDTH) + (place.y + i) / WIDTH, chunk_of(sums, i), place.y + i);
            }
        }
    }
}

fn multiply(me: u32, subgroup: u32, first: vec2u) {
    let corner = corner_of(subgroup % TEAMS, vec2u());
    var next: array<array<vec4u, LOADS>, STEPS>;
    var sums: array<Sums, ROW_TILES * COLUMN_TILES>;

    // Each turn loads one stage while it multiplies the one before.
    for (var start = 0u; start < lines.steps + STEPS; start += STEPS) {
        let side = start / STEPS % SIDES * STAGE_QUADS;
        if SIDES == 1u {
            workgroupBarrier();
        }
        for (var step = 0u; step < STEPS; step++) {
            for (var i = 0u; i < LOADS; i++) {
                let line = me / (BAND * PIECES) * BAND + me % BAND + i * (THREADS / PIECES);
                let at = side + line * LINE_QUADS + 2u * (step * PIECES + me / BAND % PIECES);
                stage[at] = bitcast<vec4h>(next[step][i].xy);
                stage[at + 1u] = bitcast<vec4h>(next[step][i].zw);
            }
        }
        workgroupBarrier();
        for (var step = 0u; step < STEPS; step++) {
            for (var i = 0u; i < LOADS; i++) {
                let line = select(lines.right_start + first.y - ROWS, first.x, i * THREADS < ROWS * PIECES);
                next[step][i] = halves[((min(start, lines.steps - STEPS) + step) * lines.count + line) * PIECES + me + i * THREADS];
            }
        }
        // The first turn multiplies zeros.
        var right: array<array<array<Right, 2>, STEPS>, COLUMN_TILES>;
        for (var j = 0u; j < COLUMN_TILES; j++) {
            for (var part = 0u; part < 2u * STEPS; part++) {
                let at = side + (ROWS + corner.y + j * SIDE) * LINE_QUADS + part * PIECES;
                right[j][part / 2u][part % 2u] = coopLoad<Right>(&stage[at], LINE_QUADS);
            }
        }
        for (var i = 0u; i < ROW_TILES; i++) {
            var left: array<array<Left, 2>, STEPS>;
            for (var part = 0u; part < 2u * STEPS; part++) {
                let at = side + (corner.x + i * SIDE) * LINE_QUADS + part * PIECES;
                left[part / 2u][part % 2u] = coopLoadT<Left>(&stage[at], LINE_QUADS);
            }
            for (var j = 0u; j < COLUMN_TILES; j++) {
                // A matrix unit rounds towards zero, so long sums are taken outside it.
                sums[i * COLUMN_TILES + j] += stage_product(left, right[j]);
            }
        }
    }

    for (var tile = 0u; tile < ROW_TILES * COLUMN_TILES; tile++) {
        if subgroup < TEAMS {
            coopStoreT(sums[tile], &finished[subgroup * TILE_QUADS], PIECES);
        }
        workgroupBarrier();
        emit_finished(me, first, vec2u(tile / COLUMN_TILES, tile % COLUMN_TILES));
        workgroupBarrier();
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32, @builtin(subgroup_id) subgroup: u32) {
    let first = (origin + workgroup).yx * vec2u(ROWS, COLUMNS);
    if is_left_to_halves(first.x, first.y) {
        multiply(me, subgroup, first);
    }
}
