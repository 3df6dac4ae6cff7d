// A kernel that imports this file moves one float at a time, which suits any shape. The
// alternative is vector4.wgsl.

alias Vector = f32;
alias VectorBits = u32;
const VECTOR_WIDTH = 1u;
// The number of each component.
const COMPONENT_NUMBERS = 0u;

// Returns the vector that starts at component `first` of `values`.
fn vector_of(values: vec4f, first: u32) -> Vector {
    return values[first];
}

// Returns `values` with `vector` in place of the vector that starts at component `first`.
fn with_vector(values: vec4f, first: u32, vector: Vector) -> vec4f {
    var changed = values;
    changed[first] = vector;
    return changed;
}

// Returns the bits of the vector that starts `values`.
fn vector_bits(values: vec4u) -> VectorBits {
    return values.x;
}
