// This kernel splits each f32 of both operands into two f16, in the layout of lines.wgsl. A
// workgroup takes one band of lines. It first finds each line's greatest and least magnitude, which
// give the line's scale and tell whether it fits. Then it reads the values again and splits them.
//
// @import shared/grid.wgsl
// @import split_f16/lines.wgsl

// For each operand, the distance in memory between lines, and between the values along one.
struct Strides {
    left_line: u32,
    left_k: u32,
    right_line: u32,
    right_k: u32,
}

@group(0) @binding(1) var<uniform> strides: Strides;
// The operands are read as bits.
@group(0) @binding(2) var<storage> left: array<u32>;
@group(0) @binding(3) var<storage> right: array<u32>;
@group(0) @binding(4) var<storage, read_write> f16_pairs: array<vec4u>;
// Each line has the power of two that it was divided by.
@group(0) @binding(5) var<storage, read_write> exponents: array<i32>;
// Each band has 1 if all its lines fit, and else 0.
@group(0) @binding(6) var<storage, read_write> band_fits: array<u32>;

const THREADS = 256u;
// The invocations that share a line.
const LANES = THREADS / BAND;
// A line's greatest value gets the exponent TOP. Within RANGE below that, a value keeps 23 bits.
const TOP = 14;
const RANGE = 27;

// Extremes are bits: x is the greatest magnitude, and y is the least one minus 1. So a zero counts
// as neither.
var<workgroup> lane_extremes: array<vec2u, THREADS>;
var<workgroup> line_fits: array<u32, BAND>;

// Returns the bits of a line's eight values from `first_k` on, with zeros in the padding. With no
// branch around each, the loads overlap.
fn load_octet(line: u32, first_k: u32) -> array<u32, 8> {
    var values: array<u32, 8>;
    if line < lines.rows {
        for (var i = 0u; i < 8u; i++) {
            let line_start = line * strides.left_line;
            let index = line_start + min(first_k + i, lines.k - 1u) * strides.left_k;
            values[i] = select(0u, left[index], first_k + i < lines.k);
        }
    } else if line >= lines.right_start && line < lines.right_start + lines.columns {
        for (var i = 0u; i < 8u; i++) {
            let line_start = (line - lines.right_start) * strides.right_line;
            let index = line_start + min(first_k + i, lines.k - 1u) * strides.right_k;
            values[i] = select(0u, right[index], first_k + i < lines.k);
        }
    }
    return values;
}

// Rounds to the 11 bits of an f16. WGSL does not say how a conversion rounds, and a compiler may
// fold one away.
fn rounded(pair: vec2f) -> vec2f {
    return bitcast<vec2f>((bitcast<vec2u>(pair) + 0x1000u) & vec2u(0xffffe000u));
}

fn merge_extremes(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(max(a.x, b.x), min(a.y, b.y));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let band = origin.x + workgroup_id.x;
    let line = band * BAND + local_index % BAND;
    let octets = lines.steps * SIDE / 8u;

    var extremes = vec2u(0u, 0xffffffffu);
    for (var octet = local_index / BAND; octet < octets; octet += LANES) {
        let values = load_octet(line, 8u * octet);
        for (var i = 0u; i < 8u; i++) {
            extremes = merge_extremes(extremes, vec2u(values[i] & 0x7fffffffu) - vec2u(0u, 1u));
        }
    }
    lane_extremes[local_index] = extremes;
    workgroupBarrier();
    for (var lane = 0u; lane < LANES; lane++) {
        extremes = merge_extremes(extremes, lane_extremes[lane * BAND + local_index % BAND]);
    }
    let powers = vec2i((extremes + vec2u(0u, 1u)) >> vec2u(23u)) - 127;
    // An infinity or a NaN has the power 128, and a subnormal has -127.
    let fits = extremes.x == 0u
        || (powers.x < 128 && powers.x > RANGE - 127 && powers.x - powers.y <= RANGE);
    let exponent = select(0, powers.x - TOP, fits && extremes.x > 0u);
    if local_index < BAND {
        exponents[line] = exponent;
        line_fits[local_index] = u32(fits);
    }
    workgroupBarrier();
    if local_index == 0u {
        var all_fit = 1u;
        for (var other = 0u; other < BAND; other++) {
            all_fit &= line_fits[other];
        }
        band_fits[band] = all_fit;
    }

    for (var octet = local_index / BAND; octet < octets; octet += LANES) {
        let values = load_octet(line, 8u * octet);
        var high: vec4u;
        var low: vec4u;
        for (var i = 0u; i < 4u; i++) {
            let pair = bitcast<vec2f>(vec2u(values[2u * i], values[2u * i + 1u]));
            let scaled = pair * power_of_two(-exponent);
            high[i] = pack2x16float(rounded(scaled));
            low[i] = pack2x16float(rounded((scaled - rounded(scaled)) * LOW_SCALE));
        }
        let step = octet / (PIECES / 2u);
        let band_start = (step * lines.count + band * BAND) * PIECES;
        let high_index = band_start + octet % (PIECES / 2u) * BAND + local_index % BAND;
        f16_pairs[high_index] = high;
        f16_pairs[high_index + PIECES / 2u * BAND] = low;
    }
}
