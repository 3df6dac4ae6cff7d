// This file reads an operand on its way to the matrix units. The operand is a batch of matrices,
// whose lines each have `k` values. A line is a row of a left operand, a column of a right one, the
// channels of a pixel, or those of a filter's tap. Values are read in octets of eight.
//
// A workgroup takes LINE_LANES lines, which its x picks, and OCTET_LANES octets of each at a time.
// Neighbouring invocations take neighbouring lines.
//
// @constant Operand: type. The type of the values.
// @constant ALONG_K: bool. Whether neighbours in memory lie along a line.
// @constant IN_RUNS: bool. Whether they do, in whole vec4s.
// @constant LINE_LANES: u32. The lines of a workgroup.

struct Lines {
    // The lines of the whole batch, and those of one matrix.
    count: u32,
    matrix_lines: u32,
    k: u32,
}

@group(0) @binding(1) var<uniform> lines: Lines;
// These are two views of the operand.
@group(0) @binding(2) var<storage> values: array<Operand>;
@group(0) @binding(3) var<storage> value_vec4s: array<vec4<Operand>>;

const THREADS = 256u;
const OCTET_LANES = THREADS / LINE_LANES;

// Returns the four values from `k` on, with zeros past the end. With no branch around them, the
// loads overlap.
fn load_vec4(line: u32, k: u32) -> vec4f {
    let steps = k + vec4u(0u, 1u, 2u, 3u);
    let exists = steps < vec4u(lines.k);
    if IN_RUNS {
        let runs = lines.k / 4u;
        let run = value_vec4s[line * runs + min(k / 4u, runs - 1u)];
        return select(vec4f(), vec4f(run), exists.x);
    }
    let clamped = min(steps, vec4u(lines.k - 1u));
    var index = line * lines.k + clamped;
    if !ALONG_K {
        let matrix = line / lines.matrix_lines;
        index = (matrix * lines.k + clamped) * lines.matrix_lines + line % lines.matrix_lines;
    }
    let run = vec4(values[index.x], values[index.y], values[index.z], values[index.w]);
    return select(vec4f(), vec4f(run), exists);
}

fn load_octet(line: u32, octet: u32) -> mat2x4f {
    return mat2x4f(load_vec4(line, 8u * octet), load_vec4(line, 8u * octet + 4u));
}
