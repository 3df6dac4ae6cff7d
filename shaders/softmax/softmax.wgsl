// This kernel takes the softmax of each line of a tensor `[outer, length, inner]`, where a line
// runs along `length`. LANES invocations share a line. They find its greatest value, sum the
// exponentials of the differences from that, and divide.
//
// A long line is split into parts, which a workgroup's y picks, and takes two dispatches. The first
// stores the greatest value and the sum of each part. The second combines those, and divides.
//
// Values move as bits. Under fast math a compiler may take floats to be finite, so infinity and NaN
// are told apart among integers.
//
// @import shared/grid.wgsl
// @import shared/rank.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant LANES: u32. The invocations that share a line, which is a power of two.
// @constant LANES_ARE_ADJACENT: bool. Whether neighbouring invocations share a line.
// @constant WRITES_PARTS: bool. Whether this is the first of two dispatches.
// @constant READS_PARTS: bool. Whether this is the second of two dispatches.

struct Shape {
    // The number of lines, which is `outer * inner`.
    lines: u32,
    length: u32,
    inner: u32,
    // The number of parts of a line, and the length of each but the last.
    part_count: u32,
    part_length: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<u32>;
// Each part of each line has two words here: its greatest value, and its sum.
@group(0) @binding(3) var<storage> parts: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;

const LINES = THREADS / LANES;
// The invocations of neighbouring lanes lie this far apart.
const LANE_STEP = select(LINES, 1u, LANES_ARE_ADJACENT);

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const MINUS_INFINITY = 0xff800000u;
const NAN = 0x7fc00000u;
// The exponential of anything less is no normal f32.
const LEAST_EXPONENT = -87.0;

var<workgroup> lane_maxima: array<u32, THREADS>;
var<workgroup> lane_sums: array<f32, THREADS>;

fn greater(a: u32, b: u32) -> u32 {
    return select(a, b, rank(b) > rank(a));
}

// Returns exp(value - greatest). It is 0 for minus infinity, even if that is the greatest.
fn exponential(value: u32, greatest: u32) -> f32 {
    let difference = bitcast<f32>(value) - bitcast<f32>(greatest);
    let vanishes = (value == MINUS_INFINITY) | (difference < LEAST_EXPONENT);
    return select(exp(difference), 0.0, vanishes);
}

// Gives every lane of a line the greatest of their values.
fn greatest_of_lanes(local_index: u32, lane: u32, value: u32) -> u32 {
    lane_maxima[local_index] = value;
    workgroupBarrier();
    for (var reach = LANES / 2u; reach > 0u; reach /= 2u) {
        if lane < reach {
            let other = lane_maxima[local_index + reach * LANE_STEP];
            lane_maxima[local_index] = greater(lane_maxima[local_index], other);
        }
        workgroupBarrier();
    }
    return lane_maxima[local_index - lane * LANE_STEP];
}

// Gives every lane of a line the sum of their values, added in a fixed order.
fn sum_of_lanes(local_index: u32, lane: u32, value: f32) -> f32 {
    lane_sums[local_index] = value;
    workgroupBarrier();
    for (var reach = LANES / 2u; reach > 0u; reach /= 2u) {
        if lane < reach {
            lane_sums[local_index] += lane_sums[local_index + reach * LANE_STEP];
        }
        workgroupBarrier();
    }
    return lane_sums[local_index - lane * LANE_STEP];
}

fn element_at(line: u32, index: u32) -> u32 {
    return (line / shape.inner * shape.length + index) * shape.inner + line % shape.inner;
}

// One element, or a whole part, as it counts in the sum: `weight * exp(value - greatest)`.
struct Term { value: u32, weight: f32 }

fn term_at(line: u32, index: u32) -> Term {
    if READS_PARTS {
        let part = parts[line * shape.part_count + index];
        return Term(part.x, bitcast<f32>(part.y));
    }
    return Term(input[element_at(line, index)], 1.0);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin + workgroup;
    let lane = local_index / LANE_STEP % LANES;
    let line_in_group = select(local_index % LINES, local_index / LANES, LANES_ARE_ADJACENT);
    let line = group.x * LINES + line_in_group;
    let has_line = line < shape.lines;
    let first_element = group.y * shape.part_length;
    let end_element = min(first_element + shape.part_length, shape.length);
    let first_term = select(first_element, 0u, READS_PARTS);
    let end_term = select(end_element, shape.part_count, READS_PARTS);

    var greatest = MINUS_INFINITY;
    if has_line {
        for (var index = first_term + lane; index < end_term; index += LANES) {
            greatest = greater(greatest, term_at(line, index).value);
        }
    }
    greatest = greatest_of_lanes(local_index, lane, greatest);

    var sum = 0.0;
    if has_line {
        for (var index = first_term + lane; index < end_term; index += LANES) {
            let term = term_at(line, index);
            sum += term.weight * exponential(term.value, greatest);
        }
    }
    sum = sum_of_lanes(local_index, lane, sum);

    if !has_line {
        return;
    }
    if WRITES_PARTS {
        if lane == 0u {
            let part = line * shape.part_count + group.y;
            output[2u * part] = greatest;
            output[2u * part + 1u] = bitcast<u32>(sum);
        }
        return;
    }
    // With a NaN, with plus infinity, or with nothing but minus infinity, the formula gives NaN.
    let is_defined = (greatest & ~SIGN) < INFINITY;
    for (var index = first_element + lane; index < end_element; index += LANES) {
        let at = element_at(line, index);
        let share = exponential(input[at], greatest) / sum;
        output[at] = select(NAN, bitcast<u32>(share), is_defined);
    }
}
