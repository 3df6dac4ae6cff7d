// A kernel that imports this file moves four floats at a time, so the lengths of its rows must
// divide by four. The alternative is vector1.wgsl.

alias Vector = vec4f;
alias VectorBits = vec4u;
const VECTOR_WIDTH = 4u;
// The number of each component.
const COMPONENT_NUMBERS = vec4u(0u, 1u, 2u, 3u);

// Returns the vector that starts at component `first` of `values`, which is all of it.
fn vector_of(values: vec4f, first: u32) -> Vector {
    return values;
}

// Returns `values` with `vector` in place of the vector that starts at component `first`.
fn with_vector(values: vec4f, first: u32, vector: Vector) -> vec4f {
    return vector;
}

// Returns the bits of the vector that starts `values`, which is all of it.
fn vector_bits(values: vec4u) -> VectorBits {
    return values;
}
