// Splits each f32 of a band of lines into two f16. See halves.wgsl.
//
// @import shared/grid.wgsl
// @import linalg/halves.wgsl

// How far apart lines are in memory, and the values along one.
struct Strides { left_line: u32, left_depth: u32, right_line: u32, right_depth: u32 }

@group(0) @binding(1) var<uniform> strides: Strides;
@group(0) @binding(2) var<storage> left: array<u32>;
@group(0) @binding(3) var<storage> right: array<u32>;
@group(0) @binding(4) var<storage, read_write> halves: array<vec4u>;
@group(0) @binding(5) var<storage, read_write> exponents: array<i32>;
@group(0) @binding(6) var<storage, read_write> band_fits: array<u32>;

const THREADS = 256u;
const LANES = THREADS / BAND;
// A line's greatest value gets this exponent. Within RANGE below it, a value keeps 23 bits.
const TOP = 14;
const RANGE = 27;

// The greatest magnitude, and the least less one, so that a zero counts as neither.
var<workgroup> extremes: array<vec2u, THREADS>;
var<workgroup> line_fits: array<u32, BAND>;

// The bits of eight values from depth `first` on. With no branch around each, the loads overlap.
fn octet(line: u32, first: u32) -> array<u32, 8> {
    var values: array<u32, 8>;
    if line < lines.rows {
        for (var i = 0u; i < 8u; i++) {
            let at = line * strides.left_line + min(first + i, lines.depth - 1u) * strides.left_depth;
            values[i] = select(0u, left[at], first + i < lines.depth);
        }
    } else if line >= lines.right_start && line < lines.right_start + lines.columns {
        for (var i = 0u; i < 8u; i++) {
            let at = (line - lines.right_start) * strides.right_line + min(first + i, lines.depth - 1u) * strides.right_depth;
            values[i] = select(0u, right[at], first + i < lines.depth);
        }
    }
    return values;
}

// To the 11 bits of an f16. WGSL does not say how a conversion rounds, and may fold one away.
fn rounded(pair: vec2f) -> vec2f {
    return bitcast<vec2f>((bitcast<vec2u>(pair) + 0x1000u) & vec2u(0xffffe000u));
}

fn widened(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(max(a.x, b.x), min(a.y, b.y));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let band = origin.x + workgroup.x;
    let line = band * BAND + me % BAND;
    let octets = lines.steps * SIDE / 8u;

    var extreme = vec2u(0u, 0xffffffffu);
    for (var at = me / BAND; at < octets; at += LANES) {
        let values = octet(line, 8u * at);
        for (var i = 0u; i < 8u; i++) {
            extreme = widened(extreme, vec2u(values[i] & 0x7fffffffu) - vec2u(0u, 1u));
        }
    }
    extremes[me] = extreme;
    workgroupBarrier();
    for (var lane = 0u; lane < LANES; lane++) {
        extreme = widened(extreme, extremes[lane * BAND + me % BAND]);
    }
    let powers = vec2i((extreme + vec2u(0u, 1u)) >> vec2u(23u)) - 127;
    // An infinity or a NaN has the power 128, and a subnormal -127.
    let fits = extreme.x == 0u || (powers.x < 128 && powers.x > RANGE - 127 && powers.x - powers.y <= RANGE);
    let exponent = select(0, powers.x - TOP, fits && extreme.x > 0u);
    if me < BAND {
        exponents[line] = exponent;
        line_fits[me] = u32(fits);
    }
    workgroupBarrier();
    if me == 0u {
        var all_fit = 1u;
        for (var other = 0u; other < BAND; other++) {
            all_fit &= line_fits[other];
        }
        band_fits[band] = all_fit;
    }

    for (var at = me / BAND; at < octets; at += LANES) {
        let values = octet(line, 8u * at);
        var high: vec4u;
        var low: vec4u;
        for (var i = 0u; i < 4u; i++) {
            let scaled = bitcast<vec2f>(vec2u(values[2u * i], values[2u * i + 1u])) * power_of_two(-exponent);
            high[i] = pack2x16float(rounded(scaled));
            low[i] = pack2x16float(rounded((scaled - rounded(scaled)) * LOW_SCALE));
        }
        let step = at / (PIECES / 2u);
        let first = (step * lines.count + band * BAND) * PIECES + at % (PIECES / 2u) * BAND + me % BAND;
        halves[first] = high;
        halves[first + PIECES / 2u * BAND] = low;
    }
}
