// This kernel lays an operand out for multiply.wgsl, in pieces of eight f16. The first pieces of all
// lines come first, then the second ones, and so on, with zeros after a line's last value. Each
// invocation takes one octet.
//
// A split value is `high + low / LOW_SCALE`. An octet then has a piece of the high parts, and next
// one of the low parts.
//
// @import shared/grid.wgsl
// @import matrix_units/lines.wgsl
// @import matrix_units/scales.wgsl
// @constant PARTS: u32. The f16 that stand for a value: 1, or 2 if it is split.
// @constant IS_SCALED: bool. Whether the values are scaled. They are f16 already otherwise.

enable f16;

struct Sharing {
    // The neighbouring lines that share a scale.
    scale_lines: u32,
    // The neighbouring lines that become one: the taps of a filter.
    joined_lines: u32,
}

@group(0) @binding(4) var<uniform> sharing: Sharing;
@group(0) @binding(5) var<storage> extremes: array<Extremes>;
@group(0) @binding(6) var<storage, read_write> pieces: array<vec4u>;

// Rounds to the 11 bits of an f16. WGSL does not say how a conversion rounds, and a compiler may
// fold one away.
fn rounded(values: vec4f) -> vec4f {
    return bitcast<vec4f>((bitcast<vec4u>(values) + 0x1000u) & vec4u(0xffffe000u));
}

fn rounded_octet(octet: mat2x4f) -> mat2x4f {
    return mat2x4f(rounded(octet[0]), rounded(octet[1]));
}

fn piece_of(octet: mat2x4f) -> vec4u {
    return vec4u(bitcast<vec2u>(vec4h(octet[0])), bitcast<vec2u>(vec4h(octet[1])));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let line = workgroup.x * LINE_LANES + local_index % LINE_LANES;
    let octet = workgroup.y * OCTET_LANES + local_index / LINE_LANES;
    let octets = (lines.k + 7u) / 8u;
    if line >= lines.count || octet >= octets {
        return;
    }
    let loaded = load_octet(line, octet);
    let packed_lines = lines.count / sharing.joined_lines;
    let piece = (line % sharing.joined_lines * octets + octet) * PARTS;
    let index = piece * packed_lines + line / sharing.joined_lines;
    if !IS_SCALED {
        pieces[index] = piece_of(loaded);
        return;
    }
    let scaled = loaded * power_of_two(-shift_of(extremes[line / sharing.scale_lines]));
    let high = rounded_octet(scaled);
    pieces[index] = piece_of(high);
    if PARTS == 2u {
        pieces[index + packed_lines] = piece_of(rounded_octet((scaled - high) * LOW_SCALE));
    }
}
