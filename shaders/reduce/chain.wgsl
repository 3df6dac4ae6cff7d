// An epilogue ends in a chain of its caller's. The alternative is no_chain.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @generated chain_at

// `index` is the vector's place in the output.
fn through_chain(index: u32, value: Vector) -> Vector {
    return bitcast<Vector>(chain_at(0u, 0u, index, bitcast<VectorBits>(value)));
}
