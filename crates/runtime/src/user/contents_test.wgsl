// This kernel tests one claim of a precondition at each position. See `ContentsTest`.

struct Term {
    start: u32,
    stride: u32,
    is_signed: u32,
    factor: i32,
}

struct Test {
    terms: array<Term, 3>,
    constant: Wide,
    count: u32,
    demand: u32,
}

// A 64-bit integer in two's complement, with its low word first.
alias Wide = vec2<u32>;

// These are two numbers of `Demand`. The third that `compare` meets asks for zero.
const AT_MOST_ZERO = 0u;
const NOT_ZERO = 2u;
const LANES = 256u;
// At most half of the table is taken, so only a hostile set of words comes near this many.
const MAX_PROBES = 4096u;

@group(0) @binding(0) var<uniform> test: Test;
@group(0) @binding(1) var<storage> first: array<u32>;
@group(0) @binding(2) var<storage> second: array<u32>;
@group(0) @binding(3) var<storage> third: array<u32>;
// A hash table of positions, each plus 1 so that 0 is a free slot. Only `distinct` uses it.
@group(0) @binding(4) var<storage, read_write> table: array<atomic<u32>>;
// The first position that fails this test, and one that fails any test of the launch.
@group(0) @binding(5) var<storage, read_write> status: atomic<u32>;
@group(0) @binding(6) var<storage, read_write> any_failure: atomic<u32>;

fn fail_at(position: u32) {
    atomicMin(&status, position);
    atomicMin(&any_failure, position);
}

fn place(term: Term, position: u32, length: u32) -> u32 {
    return min(term.start + position * term.stride, length - 1u);
}

fn first_word(position: u32) -> u32 {
    return first[place(test.terms[0], position, arrayLength(&first))];
}

fn add(left: Wide, right: Wide) -> Wide {
    let low = left.x + right.x;
    return Wide(low, left.y + right.y + u32(low < left.x));
}

fn product(term: Term, word: u32) -> Wide {
    let factor = bitcast<u32>(term.factor);
    let a = vec2(word & 0xffffu, word >> 16u);
    let b = vec2(factor & 0xffffu, factor >> 16u);
    let middle = vec2(a.x * b.y, a.y * b.x);
    var whole = Wide(a.x * b.x, a.y * b.y);
    whole = add(whole, Wide(middle.x << 16u, middle.x >> 16u));
    whole = add(whole, Wide(middle.y << 16u, middle.y >> 16u));
    // Taken as unsigned, a negative operand is too great by 2^32.
    whole.y -= select(0u, word, term.factor < 0);
    whole.y -= select(0u, factor, (term.is_signed & (word >> 31u)) != 0u);
    return whole;
}

fn position_of(id: vec3<u32>, workgroups: vec3<u32>) -> u32 {
    return id.y * workgroups.x * LANES + id.x;
}

@compute @workgroup_size(LANES)
fn compare(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) workgroups: vec3<u32>) {
    let position = position_of(id, workgroups);
    if position >= test.count {
        return;
    }
    var sum = add(test.constant, product(test.terms[0], first_word(position)));
    sum = add(sum, product(test.terms[1], second[place(test.terms[1], position, arrayLength(&second))]));
    sum = add(sum, product(test.terms[2], third[place(test.terms[2], position, arrayLength(&third))]));
    let is_zero = all(sum == Wide());
    let is_allowed_negative = test.demand == AT_MOST_ZERO && bitcast<i32>(sum.y) < 0;
    if !is_allowed_negative && is_zero == (test.demand == NOT_ZERO) {
        fail_at(position);
    }
}

// This is the finaliser of MurmurHash3, which spreads words that differ in few bits.
fn hash(word: u32) -> u32 {
    var mixed = (word ^ (word >> 16u)) * 0x85ebca6bu;
    mixed = (mixed ^ (mixed >> 13u)) * 0xc2b2ae35u;
    return mixed ^ (mixed >> 16u);
}

@compute @workgroup_size(LANES)
fn distinct(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) workgroups: vec3<u32>) {
    let position = position_of(id, workgroups);
    if position >= test.count {
        return;
    }
    let word = first_word(position);
    var probe = hash(word);
    for (var tries = 0u; tries < MAX_PROBES; tries++) {
        let slot = probe % arrayLength(&table);
        let found = atomicCompareExchangeWeak(&table[slot], 0u, position + 1u);
        if found.exchanged {
            return;
        }
        // A weak exchange may fail on a free slot, and is then tried again.
        if found.old_value == 0u {
            continue;
        }
        if first_word(found.old_value - 1u) == word {
            // The slot keeps the least position of a word, so the second least always meets it.
            fail_at(max(atomicMin(&table[slot], position + 1u) - 1u, position));
            return;
        }
        probe++;
    }
    fail_at(position);
}
