// This file says which sums of tall_thin.wgsl each member of a thread group holds. A member has
// four blocks of 4x4. With a vector it has a fifth, whose rows 0 and 2 are the vector times the
// left vec4s of blocks 0 and 2.
//
// @constant LEFT_OCTETS: u32. The columns of the left operand, in eights.
// @constant RIGHT_OCTETS: u32. The columns of the right operand, in eights.
// @constant IS_GRAM: bool. Whether both operands are one matrix, so that half the sums suffice.
// @constant HAS_VECTOR: bool. Whether the left operand is also multiplied by a vector.

// The invocations of a thread group.
const MEMBERS = select(LEFT_OCTETS * RIGHT_OCTETS, LEFT_OCTETS * (LEFT_OCTETS + 1u) / 2u, IS_GRAM);
const BLOCKS = 4u + u32(HAS_VECTOR);

// Returns which vec4 of a left row (x) and of a right row (y) meet in one of a member's blocks.
// A member's vec4s lie half a row apart, so that its neighbours read the vec4s next to its own. The
// members of a Gram matrix follow its diagonals, which wrap around.
fn vec4s_of(member: u32, block: u32) -> vec2u {
    let left = member % LEFT_OCTETS;
    let right = (member / LEFT_OCTETS + select(0u, left, IS_GRAM)) % RIGHT_OCTETS;
    return vec2u(left + block / 2u * LEFT_OCTETS, right + block % 2u * RIGHT_OCTETS);
}
