// An epilogue has no chain of its caller's. The alternative is chain.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl

fn through_chain(index: u32, value: Vector) -> Vector {
    return value;
}
