// Which sums of a tall, thin product each member of a team holds: four blocks of 4x4, and with a vector
// a fifth, whose rows 0 and 2 are the vector times the left quads of blocks 0 and 2.
// Constants: LEFT_OCTETS and RIGHT_OCTETS (the columns in eights), IS_GRAM (both operands are one
// matrix, so that half the sums will do), HAS_VECTOR.
//
// @constant LEFT_OCTETS: u32
// @constant RIGHT_OCTETS: u32
// @constant IS_GRAM: bool
// @constant HAS_VECTOR: bool

const TEAM = select(LEFT_OCTETS * RIGHT_OCTETS, LEFT_OCTETS * (LEFT_OCTETS + 1u) / 2u, IS_GRAM);
const BLOCKS = 4u + u32(HAS_VECTOR);

// A member's quads lie half the width apart, so that its neighbours read the quads next to its own.
// Members of a Gram matrix follow its diagonals, which wrap around.
fn quads_of(member: u32, block: u32) -> vec2u {
    let left = member % LEFT_OCTETS;
    let right = (member / LEFT_OCTETS + select(0u, left, IS_GRAM)) % RIGHT_OCTETS;
    return vec2u(left + block / 2u * LEFT_OCTETS, right + block % 2u * RIGHT_OCTETS);
}
