// This kernel moves each element of a tile to its place in the order of one digit, keeping the
// order of those with the same digit. It sorts the tile in workgroup memory first, so that runs of
// neighbours go out together.
//
// The places are distinct because the counts are right, which no proof of one dispatch can know. So
// each is clamped and written by an atomic exchange, and no contents of the buffers can make a
// race.
//
// @import shared/grid.wgsl
// @import sort/digits.wgsl
// @import sort/order.wgsl
// @import sort/no_values.wgsl | sort/values.wgsl

@group(0) @binding(3) var<storage, read_write> sorted: array<atomic<u32>>;
// Where the elements of each digit of each tile start in their row.
@group(0) @binding(7) var<storage> starts: array<u32>;

// A team of this many invocations ranks a stretch of the tile, one element each at a time.
const TEAM = 16u;
const TEAMS = THREADS / TEAM;
// Digits are summed in blocks of this many.
const BLOCK = 16u;

// At first each team has a cell for each digit. Its upper half counts the team's elements so far,
// and its lower half has a bit for each member that holds the digit now. Later the cells hold the
// tile.
var<workgroup> cells: array<atomic<u32>, TILE>;
var<workgroup> digit_totals: array<u32, RADIX>;
var<workgroup> block_totals: array<u32, RADIX / BLOCK>;
// How far the elements of each digit move from their slots in the tile to their places in the row.
var<workgroup> distances: array<u32, RADIX>;

// Returns how many of the team's elements have `digit` and come before this member's.
fn rank_in_team(local_index: u32, digit: u32) -> u32 {
    let cell = local_index / TEAM * RADIX + digit;
    let own_bit = 1u << (local_index % TEAM);
    atomicAdd(&cells[cell], own_bit);
    workgroupBarrier();
    let state = atomicLoad(&cells[cell]);
    workgroupBarrier();
    let holders = state & 0xffffu;
    let holders_before = countOneBits(holders & (own_bit - 1u));
    if holders_before == 0u {
        // Additions commute, so this needs no barrier before the next element's.
        atomicAdd(&cells[cell], (countOneBits(holders) << 16u) - holders);
    }
    return (state >> 16u) + holders_before;
}

// Turns each team's count of each digit into the slot of its first such element.
fn find_first_slots(local_index: u32, row: u32, tile: u32) {
    for (var digit = local_index; digit < RADIX; digit += THREADS) {
        var total = 0u;
        for (var team = 0u; team < TEAMS; team++) {
            total += atomicLoad(&cells[team * RADIX + digit]) >> 16u;
        }
        digit_totals[digit] = total;
    }
    workgroupBarrier();
    if local_index < RADIX / BLOCK {
        var total = 0u;
        for (var member = 0u; member < BLOCK; member++) {
            // Each invocation starts at another member, which keeps them in different banks.
            total += digit_totals[local_index * BLOCK + (member + local_index) % BLOCK];
        }
        block_totals[local_index] = total;
    }
    workgroupBarrier();
    for (var digit = local_index; digit < RADIX; digit += THREADS) {
        let start = starts[table_place(row, digit, tile)];
        var slot = 0u;
        for (var other = 0u; other < BLOCK; other++) {
            slot += select(0u, block_totals[other], other < digit / BLOCK);
            slot += select(0u, digit_totals[digit / BLOCK * BLOCK + other], other < digit % BLOCK);
        }
        distances[digit] = start - slot;
        for (var team = 0u; team < TEAMS; team++) {
            slot += atomicExchange(&cells[team * RADIX + digit], slot) >> 16u;
        }
    }
    workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin + workgroup_id;
    let row_start = group.y * shape.length;
    let tile_start = group.x * TILE;
    let first = tile_start + local_index / TEAM * TEAM * ITEMS + local_index % TEAM;
    let last_index = shape.length - 1u;

    var words: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        words[item] = elements[row_start + min(first + item * TEAM, last_index)];
        atomicStore(&cells[item * THREADS + local_index], 0u);
    }
    workgroupBarrier();
    // An element past the end of the row takes the last digit, and so one of the last slots.
    var slots: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let digit = select(RADIX - 1u, digit_of(words[item]), first + item * TEAM <= last_index);
        slots[item] = rank_in_team(local_index, digit) * RADIX + digit;
    }
    workgroupBarrier();
    find_first_slots(local_index, group.y, group.x);
    for (var item = 0u; item < ITEMS; item++) {
        let first_slot = atomicLoad(&cells[local_index / TEAM * RADIX + slots[item] % RADIX]);
        slots[item] = first_slot + slots[item] / RADIX;
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        atomicExchange(&cells[slots[item] % TILE], words[item]);
        words[item] = value_at(row_start, min(first + item * TEAM, last_index));
    }
    workgroupBarrier();

    var places: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + local_index;
        let bits = atomicLoad(&cells[slot]);
        places[item] = distances[digit_of(bits)] + slot;
        if tile_start + slot <= last_index {
            atomicExchange(&sorted[row_start + min(places[item], last_index)], bits);
        }
    }
    if !HAS_VALUES {
        return;
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        atomicExchange(&cells[slots[item] % TILE], words[item]);
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + local_index;
        if tile_start + slot <= last_index {
            store_value(row_start + min(places[item], last_index), atomicLoad(&cells[slot]));
        }
    }
}
