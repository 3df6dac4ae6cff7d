// A pass of the radix sort orders each row by one byte of its keys. A workgroup's x picks a tile of
// a row, and its y the row.
//
// @import sort/order.wgsl
// @constant THREADS: u32. The invocations of a workgroup, which divides RADIX.

const RADIX = 256u;
// The elements of one invocation.
const ITEMS = 16u;
const TILE = THREADS * ITEMS;

struct Pass {
    // The tiles of a row.
    tiles: u32,
    // The first bit of the byte.
    shift: u32,
}

@group(0) @binding(6) var<uniform> this_pass: Pass;

fn digit_of(bits: u32) -> u32 {
    return (sort_key(bits) >> (this_pass.shift % 32u)) % RADIX;
}

// Returns a place in a table `[rows, RADIX, tiles]`. That is the order in which elements end up.
fn table_place(row: u32, digit: u32, tile: u32) -> u32 {
    return (row * RADIX + digit) * this_pass.tiles + tile;
}
