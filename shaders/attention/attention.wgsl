// This kernel computes softmax(scale * Q K^T + mask) V for a tile of queries of one head, and
// stores no score. It takes the keys a block at a time, and rescales its sums whenever a row's
// greatest score rises: the online softmax of Milakov and Gimelshein, as in FlashAttention.
//
// The invocations are 16 rows of 8 lanes. Each holds the scores of ROWS queries with 8 keys, and
// VALUE_VEC4S vec4s of those queries' outputs. Both products pass their operands through the same
// two arrays of workgroup memory.
//
// With few queries, the keys are cut into parts, whose results attention/join.wgsl weighs together.
//
// @import shared/floats.wgsl
// @import shared/grid.wgsl
// @constant ROWS: u32. The queries of one invocation.
// @constant VALUE_VEC4S: u32. The vec4s of an output row that one invocation holds.
// @constant HAS_MASK: bool. Whether the mask is added.
// @constant IS_CAUSAL: bool. Whether a query sees no key that comes after it.
// @constant WRITES_PARTS: bool. Whether the keys are cut.

struct Shape {
    // A batch entry has this many heads of keys, and each of those serves `groups` heads of
    // queries.
    heads: u32,
    groups: u32,
    query_count: u32,
    key_count: u32,
    // The widths of a key and of a value, counted in vec4s.
    key_width: u32,
    value_width: u32,
    // The output rows of all heads.
    row_count: u32,
    part_count: u32,
    part_length: u32,
    // Query `i` stands at key `i + key_count - causal_lag`.
    causal_lag: u32,
    mask_key_stride: u32,
    scale: f32,
}

// Where the rows of an operand lie. Its units are those of its binding.
struct Strides {
    offset: u32,
    batch: u32,
    head: u32,
    group: u32,
    row: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<uniform> query_strides: Strides;
@group(0) @binding(3) var<uniform> key_strides: Strides;
@group(0) @binding(4) var<uniform> value_strides: Strides;
@group(0) @binding(5) var<uniform> mask_strides: Strides;
@group(0) @binding(6) var<storage> queries: array<vec4f>;
@group(0) @binding(7) var<storage> keys: array<vec4f>;
@group(0) @binding(8) var<storage> values: array<vec4f>;
@group(0) @binding(9) var<storage> mask: array<f32>;
// The rows of each part. After all those come the greatest score and the sum of each, if there are
// parts.
@group(0) @binding(10) var<storage, read_write> output: array<vec4f>;

const LANES = 8u;
const ROW_LANES = 16u;
const THREADS = ROW_LANES * LANES;
const TILE_QUERIES = ROW_LANES * ROWS;
// A block has two halves. Lane `l` holds the keys `l + 8 i` of each, for i below 4.
const HALF_KEYS = 4u * LANES;
const BLOCK_KEYS = 2u * HALF_KEYS;
const TILE_VEC4S = LANES * VALUE_VEC4S;
// An odd pitch puts the same vec4 of neighbouring rows in different banks.
const PITCH = LANES + 1u;
const LOWEST = -0x1.fffffep127f;

// It holds 8 vec4s of each query, or their weights for half a block.
var<workgroup> left: array<vec4f, TILE_QUERIES * PITCH>;
// It holds 8 vec4s of each key of a block, or the values of half a block.
var<workgroup> right: array<vec4f, max(BLOCK_KEYS * PITCH, HALF_KEYS * TILE_VEC4S)>;
// Each lane leaves a number here for each of its queries.
var<workgroup> of_lanes: array<f32, ROWS * THREADS>;

var<private> scores: array<array<vec4f, 2>, ROWS>;
var<private> greatest: array<f32, ROWS>;
// Each lane sums the weights of its own keys.
var<private> weight_sums: array<f32, ROWS>;
var<private> sums: array<array<vec4f, VALUE_VEC4S>, ROWS>;

// What an invocation works on.
struct Place {
    row_lane: u32,
    lane: u32,
    // The number of the head of queries, among those of the whole batch.
    head: u32,
    first_query: u32,
    first_vec4: u32,
}

fn row_start(strides: Strides, head: u32, row: u32) -> u32 {
    let key_head = head / shape.groups;
    return strides.offset + key_head / shape.heads * strides.batch
        + key_head % shape.heads * strides.head
        + head % shape.groups * strides.group + row * strides.row;
}

fn query_of(place: Place, row: u32) -> u32 {
    return place.first_query + row * ROW_LANES + place.row_lane;
}

// Returns where one of an invocation's queries starts in `left`.
fn left_row(place: Place, row: u32) -> u32 {
    return (row * ROW_LANES + place.row_lane) * PITCH;
}

// Adds the products of 8 vec4s of the queries and the keys to the scores.
fn add_products(place: Place, first_key: u32, first_vec4: u32) {
    let has_vec4 = first_vec4 + place.lane < shape.key_width;
    let vec4_index = min(first_vec4 + place.lane, shape.key_width - 1u);
    workgroupBarrier();
    for (var row = 0u; row < ROWS; row++) {
        let query = min(query_of(place, row), shape.query_count - 1u);
        let loaded = queries[row_start(query_strides, place.head, query) + vec4_index];
        left[left_row(place, row) + place.lane] = select(vec4f(), loaded, has_vec4);
    }
    for (var round = 0u; round < BLOCK_KEYS / ROW_LANES; round++) {
        let in_block = round * ROW_LANES + place.row_lane;
        let key = min(first_key + in_block, shape.key_count - 1u);
        let loaded = keys[row_start(key_strides, place.head, key) + vec4_index];
        right[in_block * PITCH + place.lane] = select(vec4f(), loaded, has_vec4);
    }
    workgroupBarrier();
    for (var step = 0u; step < LANES; step++) {
        for (var half = 0u; half < 2u; half++) {
            let first = (half * HALF_KEYS + place.lane) * PITCH + step;
            const NEXT = LANES * PITCH;
            let four_keys = transpose(mat4x4f(
                right[first],
                right[first + NEXT],
                right[first + 2u * NEXT],
                right[first + 3u * NEXT],
            ));
            for (var row = 0u; row < ROWS; row++) {
                let query = left[left_row(place, row) + step];
                var sum = scores[row][half];
                sum = fma(four_keys[0], query.xxxx, sum);
                sum = fma(four_keys[1], query.yyyy, sum);
                sum = fma(four_keys[2], query.zzzz, sum);
                scores[row][half] = fma(four_keys[3], query.wwww, sum);
            }
        }
    }
}

// Scales four scores, and makes those minus infinity that the query must not see.
fn masked(place: Place, query: u32, first_key: u32, end_key: u32, products: vec4f) -> vec4f {
    let key = first_key + place.lane + LANES * vec4u(0u, 1u, 2u, 3u);
    var is_seen = key < vec4u(end_key);
    var score = shape.scale * products;
    if IS_CAUSAL {
        is_seen &= key + shape.causal_lag <= vec4u(query + shape.key_count);
    }
    if HAS_MASK {
        let start = row_start(mask_strides, place.head, min(query, shape.query_count - 1u));
        let at = start + min(key, vec4u(shape.key_count - 1u)) * shape.mask_key_stride;
        let added = vec4f(mask[at.x], mask[at.y], mask[at.z], mask[at.w]);
        is_seen &= bitcast<vec4u>(added) != vec4u(SIGN_BIT | INFINITY_BITS);
        score += added;
    }
    return select(vec4f(from_bits(SIGN_BIT | INFINITY_BITS)), score, is_seen);
}

fn lane_place(place: Place, row: u32, lane: u32) -> u32 {
    return row * THREADS + place.row_lane * LANES + lane;
}

// Turns the scores of a block into weights, and brings the sums so far to the same scale.
fn weigh(place: Place, first_key: u32, end_key: u32) {
    for (var row = 0u; row < ROWS; row++) {
        for (var half = 0u; half < 2u; half++) {
            let first = first_key + half * HALF_KEYS;
            let query = query_of(place, row);
            scores[row][half] = masked(place, query, first, end_key, scores[row][half]);
        }
        let four = max(scores[row][0], scores[row][1]);
        let two = max(four.xz, four.yw);
        of_lanes[lane_place(place, row, place.lane)] = max(two.x, two.y);
    }
    workgroupBarrier();
    for (var row = 0u; row < ROWS; row++) {
        var risen = greatest[row];
        for (var lane = 0u; lane < LANES; lane++) {
            risen = max(risen, of_lanes[lane_place(place, row, lane)]);
        }
        let shrink = exp(greatest[row] - risen);
        greatest[row] = risen;
        scores[row][0] = exp(scores[row][0] - risen);
        scores[row][1] = exp(scores[row][1] - risen);
        let four = scores[row][0] + scores[row][1];
        weight_sums[row] = weight_sums[row] * shrink + ((four.x + four.y) + (four.z + four.w));
        for (var column = 0u; column < VALUE_VEC4S; column++) {
            sums[row][column] *= shrink;
        }
    }
}

// Adds the weighted values of half a block to the sums. No invocation may still read workgroup
// memory.
fn add_values(place: Place, first_key: u32, end_key: u32, half: u32) {
    for (var row = 0u; row < ROWS; row++) {
        left[left_row(place, row) + place.lane] = scores[row][half];
    }
    for (var round = 0u; round < HALF_KEYS / ROW_LANES; round++) {
        let in_half = round * ROW_LANES + place.row_lane;
        let key = first_key + half * HALF_KEYS + in_half;
        let start = row_start(value_strides, place.head, min(key, shape.key_count - 1u));
        for (var column = 0u; column < VALUE_VEC4S; column++) {
            let in_tile = column * LANES + place.lane;
            let loaded = values[start + min(place.first_vec4 + in_tile, shape.value_width - 1u)];
            right[in_half * TILE_VEC4S + in_tile] = select(vec4f(), loaded, key < end_key);
        }
    }
    workgroupBarrier();
    for (var step = 0u; step < LANES; step++) {
        for (var column = 0u; column < VALUE_VEC4S; column++) {
            let first = step * TILE_VEC4S + column * LANES + place.lane;
            const NEXT = LANES * TILE_VEC4S;
            let four_values = mat4x4f(
                right[first],
                right[first + NEXT],
                right[first + 2u * NEXT],
                right[first + 3u * NEXT],
            );
            for (var row = 0u; row < ROWS; row++) {
                let weights = left[left_row(place, row) + step];
                var sum = sums[row][column];
                sum = fma(four_values[0], weights.xxxx, sum);
                sum = fma(four_values[1], weights.yyyy, sum);
                sum = fma(four_values[2], weights.zzzz, sum);
                sums[row][column] = fma(four_values[3], weights.wwww, sum);
            }
        }
    }
}

fn store(place: Place, part: u32) {
    for (var row = 0u; row < ROWS; row++) {
        of_lanes[lane_place(place, row, place.lane)] = weight_sums[row];
    }
    workgroupBarrier();
    for (var row = 0u; row < ROWS; row++) {
        var total = 0.0;
        for (var lane = 0u; lane < LANES; lane++) {
            total += of_lanes[lane_place(place, row, lane)];
        }
        let query = query_of(place, row);
        let output_row = part * shape.row_count + place.head * shape.query_count + query;
        // A query that sees no key gives zeros.
        let divisor = select(total, 1.0, total == 0.0);
        for (var column = 0u; column < VALUE_VEC4S; column++) {
            let vec4_index = place.first_vec4 + column * LANES + place.lane;
            if query < shape.query_count && vec4_index < shape.value_width {
                output[output_row * shape.value_width + vec4_index] = sums[row][column] / divisor;
            }
        }
        if WRITES_PARTS && query < shape.query_count && place.first_vec4 + place.lane == 0u {
            let all_rows = shape.part_count * shape.row_count * shape.value_width;
            output[all_rows + output_row] = vec4f(greatest[row], total, 0.0, 0.0);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin + workgroup_id;
    let part = group.z % shape.part_count;
    let first_vec4 = group.z / shape.part_count * TILE_VEC4S;
    let first_query = group.x * TILE_QUERIES;
    let place = Place(local_index / LANES, local_index % LANES, group.y, first_query, first_vec4);
    let start_key = part * shape.part_length;
    var end_key = min(start_key + shape.part_length, shape.key_count);
    if IS_CAUSAL {
        let past_tile = first_query + TILE_QUERIES + shape.key_count;
        end_key = min(end_key, max(past_tile, shape.causal_lag) - shape.causal_lag);
    }
    for (var row = 0u; row < ROWS; row++) {
        greatest[row] = LOWEST;
    }
    for (var first_key = start_key; first_key < end_key; first_key += BLOCK_KEYS) {
        scores = array<array<vec4f, 2>, ROWS>();
        for (var vec4_index = 0u; vec4_index < shape.key_width; vec4_index += LANES) {
            add_products(place, first_key, vec4_index);
        }
        weigh(place, first_key, end_key);
        add_values(place, first_key, end_key, 0u);
        workgroupBarrier();
        add_values(place, first_key, end_key, 1u);
    }
    store(place, part);
}
