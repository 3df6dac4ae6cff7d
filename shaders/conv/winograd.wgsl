// This kernel computes a 3x3 convolution of stride 1 by Winograd's F(2x2, 3x3), in 16 multiply-adds
// for each tile of 2x2 outputs in place of 36. The 4x4 pixels under a tile are transformed into 16
// points, as winograd_weights.wgsl has done to the kernels. Each point has a GEMM of its own, over
// the input channels, and the 16 sums are transformed into the outputs.
//
// A workgroup has one thread group for each point. Its x picks its filters, its y its tiles, and
// its z its group and its split of the channels. The transforms only add and subtract, and an
// output takes no point that a pixel outside its own window is in. So a NaN does not spread.
//
// @import shared/grid.wgsl
// @import shared/outer_product.wgsl
// @import window/geometry.wgsl
// @import conv/runs.wgsl
// @import reduce/epilogue.wgsl
// @constant FILTER_LANES: u32. The invocations of a thread group along the filters. It is even.
// @constant FILTER_VEC4S: u32. The filters of one invocation, in fours.
// @constant TILE_LANES: u32. The invocations of a thread group along the tiles.
// @constant TILE_VEC4S: u32. The tiles of one invocation, in fours.
// @constant WHOLE_STAGES: bool. Whether the channels make up whole stages.

struct Tiling {
    // The tiles down and across an output plane.
    row_runs: u32,
    column_runs: u32,
    // The number of parts that the channels are split into, and the length of each but the last.
    splits: u32,
    split_channels: u32,
}

@group(0) @binding(1) var<uniform> tiling: Tiling;
@group(0) @binding(7) var<storage> transformed: array<vec4f>;

const POINTS = 16u;
const MEMBERS = FILTER_LANES * TILE_LANES;
const THREADS = POINTS * MEMBERS;
// The tiles of a workgroup, and its filters in fours.
const TILES = 4u * TILE_LANES * TILE_VEC4S;
const WEIGHT_VEC4S = FILTER_LANES * FILTER_VEC4S;
// An invocation transforms one tile in one slot. A slot holds an input channel during a stage, and
// a filter at the end.
const SLOTS = THREADS / TILES;
const WEIGHT_LOADS = SLOTS * POINTS * WEIGHT_VEC4S / THREADS;
// The filters of one invocation that fit in the slots at a time.
const ROUND_FILTERS = SLOTS / FILTER_LANES;

// These are [slots, points, tiles] and [slots, points, filters].
var<workgroup> tile_points: array<f32, SLOTS * POINTS * TILES>;
var<workgroup> weight_points: array<vec4f, SLOTS * POINTS * WEIGHT_VEC4S>;

// What an invocation loads, in the group's first channel.
struct Place {
    // The top left pixel under its tile, and the rows and columns of all of them. In the padding,
    // they wrap to beyond the last row or column.
    corner: u32,
    y: vec4u,
    x: vec4u,
    // The first of its transformed weights.
    weight: u32,
}

// An invocation's share of one stage, on its way to workgroup memory.
struct Share {
    pixels: array<vec4f, 4>,
    weights: array<vec4f, WEIGHT_LOADS>,
}

fn padded_filter_vec4s() -> u32 {
    return (geometry.out_channels + 3u) / 4u;
}

// Loads an invocation's share of the stage that starts at `wanted_channel`, with zeros past the
// last channel.
fn load_share(local_index: u32, place: Place, wanted_channel: u32) -> Share {
    // Whole stages need no zeros. One past the end is never multiplied, so the last serves for it.
    let last_stage = geometry.in_channels - SLOTS;
    let start = select(wanted_channel, min(wanted_channel, last_stage), WHOLE_STAGES);
    let channel = start + local_index / TILES;
    let has_channel = WHOLE_STAGES | (channel < geometry.in_channels);
    let corner = place.corner + channel * geometry.in_height * geometry.in_width;
    var share: Share;
    for (var i = 0u; i < 4u; i++) {
        let row_start = corner + i * geometry.dilation_y * geometry.in_width;
        var row = vec4f();
        for (var j = 0u; j < 4u; j++) {
            if has_channel & (place.y[i] < geometry.in_height) & (place.x[j] < geometry.in_width) {
                row[j] = input[row_start + j * geometry.dilation_x];
            }
        }
        share.pixels[i] = row;
    }
    for (var i = 0u; i < WEIGHT_LOADS; i++) {
        let point = POINTS * start + local_index / WEIGHT_VEC4S + i * (THREADS / WEIGHT_VEC4S);
        if WHOLE_STAGES || point < POINTS * geometry.in_channels {
            share.weights[i] = transformed[place.weight + point * padded_filter_vec4s()];
        }
    }
    return share;
}

// Returns the index in `tile_points` of one point of the tile that an invocation transforms.
fn own_point(local_index: u32, point: u32) -> u32 {
    return (local_index / TILES * POINTS + point) * TILES + local_index % TILES;
}

// Transforms the pixels of a share, and stores all of it.
fn store_share(local_index: u32, share: Share) {
    let rows = array(
        share.pixels[0] - share.pixels[2],
        share.pixels[1] + share.pixels[2],
        share.pixels[2] - share.pixels[1],
        share.pixels[1] - share.pixels[3],
    );
    for (var i = 0u; i < 4u; i++) {
        let row = rows[i];
        let points = vec4f(row.x - row.z, row.y + row.z, row.z - row.y, row.y - row.w);
        for (var j = 0u; j < 4u; j++) {
            tile_points[own_point(local_index, 4u * i + j)] = points[j];
        }
    }
    for (var i = 0u; i < WEIGHT_LOADS; i++) {
        weight_points[local_index + i * THREADS] = share.weights[i];
    }
}

fn four_tiles(first: u32) -> vec4f {
    let index = first + vec4u(0u, 1u, 2u, 3u);
    return vec4f(
        tile_points[index.x],
        tile_points[index.y],
        tile_points[index.z],
        tile_points[index.w],
    );
}

// Transforms the sums of an invocation's tile and slot into the rows of its outputs.
fn outputs_of(local_index: u32) -> array<vec2f, 2> {
    var rows: array<vec2f, 4>;
    for (var i = 0u; i < 4u; i++) {
        var sums = vec4f();
        for (var j = 0u; j < 4u; j++) {
            sums[j] = tile_points[own_point(local_index, 4u * i + j)];
        }
        rows[i] = vec2f(sums.x + sums.y + sums.z, sums.y - sums.z - sums.w);
    }
    return array(rows[0] + rows[1] + rows[2], rows[1] - rows[2] - rows[3]);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let group = workgroup.z / tiling.splits;
    let split = workgroup.z % tiling.splits;
    let first_vec4 = workgroup.x * WEIGHT_VEC4S;
    let tile = workgroup.y * TILES + local_index % TILES;
    let row_run = tile / tiling.column_runs;
    let image = row_run / tiling.row_runs;
    let first_y = run_start(row_run % tiling.row_runs, 2u, geometry.dilation_y);
    let first_x = run_start(tile % tiling.column_runs, 2u, geometry.dilation_x);

    // A tile past the last image reads that image, and its sums are never stored.
    let batch_group = min(image, geometry.images - 1u) * geometry.groups + group;
    var place: Place;
    place.y = first_y - geometry.padding_y + vec4u(0u, 1u, 2u, 3u) * geometry.dilation_y;
    place.x = first_x - geometry.padding_x + vec4u(0u, 1u, 2u, 3u) * geometry.dilation_x;
    let top_row = batch_group * geometry.in_channels * geometry.in_height + place.y[0];
    place.corner = top_row * geometry.in_width + place.x[0];
    place.weight = group * geometry.in_channels * POINTS * padded_filter_vec4s()
        + min(first_vec4 + local_index % WEIGHT_VEC4S, padded_filter_vec4s() - 1u);

    // Four neighbouring invocations form a square, so that they read each vec4 of a stage in pairs.
    let point = local_index / MEMBERS;
    let member = local_index % MEMBERS;
    let filter_lane = member / (2u * TILE_LANES) * 2u + member % 2u;
    let tile_lane = member / 2u % TILE_LANES;
    let first_channel = split * tiling.split_channels;
    let length = min(tiling.split_channels, geometry.in_channels - first_channel);
    var next = load_share(local_index, place, first_channel);
    var sums: array<array<mat4x4f, TILE_VEC4S>, FILTER_VEC4S>;

    // Each iteration loads the next stage while it multiplies its own.
    for (var start = 0u; start < length; start += SLOTS) {
        workgroupBarrier();
        store_share(local_index, next);
        workgroupBarrier();
        next = load_share(local_index, place, first_channel + start + SLOTS);
        for (var slot = 0u; slot < SLOTS; slot++) {
            let line = slot * POINTS + point;
            for (var i = 0u; i < FILTER_VEC4S; i++) {
                let filters = weight_points[line * WEIGHT_VEC4S + filter_lane + i * FILTER_LANES];
                for (var j = 0u; j < TILE_VEC4S; j++) {
                    let tiles = four_tiles(line * TILES + 4u * (tile_lane + j * TILE_LANES));
                    sums[i][j] = add_outer_product(sums[i][j], filters, tiles);
                }
            }
        }
    }

    // The 16 sums of a tile lie in 16 thread groups. They meet in the slots, in several rounds.
    let out_group = (split * geometry.images + image) * geometry.groups + group;
    for (var first = 0u; first < 4u * FILTER_VEC4S; first += ROUND_FILTERS) {
        workgroupBarrier();
        for (var i = 0u; i < ROUND_FILTERS; i++) {
            let line = (i * FILTER_LANES + filter_lane) * POINTS + point;
            for (var j = 0u; j < TILE_VEC4S; j++) {
                let values = sums[(first + i) / 4u][j][(first + i) % 4u];
                for (var k = 0u; k < 4u; k++) {
                    tile_points[line * TILES + 4u * (tile_lane + j * TILE_LANES) + k] = values[k];
                }
            }
        }
        workgroupBarrier();
        // The slot holds this filter of the invocations in this lane.
        let of_lane = first + local_index / TILES / FILTER_LANES;
        let lane = local_index / TILES % FILTER_LANES;
        let out_channel = 4u * (first_vec4 + lane + of_lane / 4u * FILTER_LANES) + of_lane % 4u;
        let plane = out_group * geometry.out_channels + out_channel;
        let has_plane = (image < geometry.images) & (out_channel < geometry.out_channels);
        var outputs = outputs_of(local_index);
        for (var i = 0u; i < 2u; i++) {
            for (var j = 0u; j < 2u; j++) {
                let y = first_y + i * geometry.dilation_y;
                let x = first_x + j * geometry.dilation_x;
                if has_plane & (y < geometry.out_height) & (x < geometry.out_width) {
                    let index = (plane * geometry.out_height + y) * geometry.out_width + x;
                    emit(index, outputs[i][j], group * geometry.out_channels + out_channel);
                }
            }
        }
    }
}
