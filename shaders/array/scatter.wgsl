// This kernel finishes a scatter: each output is its base, changed as its tally says.
//
// @import shared/floats.wgsl
// @import shared/grid.wgsl
// @import chain/exponential.wgsl
// @import array/tallies.wgsl
// @constant WORDS: u32. The 32-bit words of an element.
// @constant RESUMES: bool. Whether the output holds the result of earlier updates, and so is the base.

struct Shape {
    output_count: u32,
    update_count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> updates: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage> base: array<array<u32, WORDS>>;
@group(0) @binding(4) var<storage> tallies: array<u32>;
@group(0) @binding(5) var<storage, read_write> output: array<array<u32, WORDS>>;

const THREADS = 256u;

fn float_sum(greatest: u32, sum: vec2u) -> f32 {
    if greatest >= INFINITY_BITS {
        let infinity = from_bits(INFINITY_BITS | select(0u, SIGN_BIT, sum.x == HAS_MINUS_INFINITY));
        return nan_if(sum.x == (HAS_PLUS_INFINITY | HAS_MINUS_INFINITY), infinity);
    }
    let is_negative = sum.y >= SIGN_BIT;
    let words = vec2f(select(sum, negated(sum), is_negative));
    // The scale is applied in two steps, since it may be no normal number itself.
    let exponent = exponent_of(greatest) - 150 - i32(fixed_point.extra_bits);
    let half = exponent >> 1u;
    let half_scaled = opaque((words.y * 0x1p32f + words.x) * two_to_the(half));
    let size = half_scaled * two_to_the(exponent - half);
    return select(size, -size, is_negative);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    if position >= shape.output_count {
        return;
    }
    var element = base[position];
    if RESUMES {
        element = output[position];
    }
    let tally = position * TALLY_WORDS;
    let first_word = tallies[tally];
    if first_word != 0u {
        if TALLY == LAST_UPDATE {
            element = updates[min(first_word, shape.update_count) - 1u];
        } else if TALLY == INTEGER_SUM {
            element[0] += first_word;
        } else if TALLY == FLOAT_SUM {
            let sum = float_sum(first_word, vec2u(tallies[tally + 1u], tallies[tally + 2u]));
            element[0] = bitcast<u32>(bitcast<f32>(element[0]) + sum);
        }
    }
    output[position] = element;
}
