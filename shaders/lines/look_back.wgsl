// The workgroups of a scan of one line tell each other their totals, so that the line is read from memory
// once. The alternative is stored_carries.wgsl.
//
// No workgroup depends on another's progress: it waits only briefly for a total, and then finds that
// itself. This is the decoupled fallback of Smith, Levien and Owens. Totals are combined strictly from
// left to right, so the bits are the same whichever of them had been combined already.
//
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @import lines/parts.wgsl
// @constant WINDOWS: u32. A step has at most this many times THREADS parts.

// What is known of a part: nothing, its own total, or that of the line up to its end.
const UNKNOWN = 0u;
const OWN_TOTAL = 1u;
const RUNNING_TOTAL = 2u;

const MAX_POLLS = 64u;

struct News {
    kind: u32,
    value: u32,
}

// Each part has two words, which start as 0. Each holds a kind above half of a value, since nothing
// orders two atomics.
@group(0) @binding(2) var<storage, read_write> board: array<atomic<u32>>;

// A window is THREADS parts in a row. Window 0 ends just before a workgroup's own part.
var<workgroup> window: array<News, THREADS>;
var<workgroup> agreed: u32;

fn publish(number: u32, news: News) {
    atomicMax(&board[2u * number], (news.kind << 16u) | (news.value & 0xffffu));
    atomicMax(&board[2u * number + 1u], (news.kind << 16u) | (news.value >> 16u));
}

// Returns what is known of the part `distance` before `own`. Before the line, that is the identity.
fn news_of(own: u32, distance: u32) -> News {
    if distance > own {
        return News(RUNNING_TOTAL, shape.identity);
    }
    let low = atomicLoad(&board[2u * (own - distance)]);
    let high = atomicLoad(&board[2u * (own - distance) + 1u]);
    return News(select(UNKNOWN, low >> 16u, (low >> 16u) == (high >> 16u)), (low & 0xffffu) | (high << 16u));
}

// Returns the greatest of some small numbers, in a form that may decide whether a barrier is reached.
fn greatest_of_all(local_index: u32, number: u32) -> u32 {
    let greatest = over_lanes(MAXIMUM, local_index, number);
    if local_index == 0u {
        agreed = greatest;
    }
    return workgroupUniformLoad(&agreed);
}

// Returns the distance to the nearest part whose running total is known. Earlier steps have left one.
fn nearest_running_total(own: u32, local_index: u32) -> u32 {
    const FARTHEST = WINDOWS * THREADS;
    var nearness = 0u;
    for (var number = 0u; number < WINDOWS; number++) {
        if nearness == 0u {
            let distance = number * THREADS + local_index + 1u;
            let is_running = news_of(own, distance).kind == RUNNING_TOTAL;
            nearness = greatest_of_all(local_index, select(0u, FARTHEST + 1u - distance, is_running));
        }
    }
    return FARTHEST + 1u - clamp(nearness, 1u, FARTHEST);
}

// Fills the first `count` slots of `window` with what is known of the parts from `nearest` before `part`.
fn fill_window(part: Part, local_index: u32, nearest: u32, count: u32) {
    var news = News(select(OWN_TOTAL, UNKNOWN, local_index < count), shape.identity);
    for (var poll = 0u; poll < MAX_POLLS && news.kind == UNKNOWN; poll++) {
        news = news_of(part.number, nearest + local_index);
    }
    window[local_index] = news;
    if greatest_of_all(local_index, u32(news.kind == UNKNOWN)) == 0u {
        return;
    }
    for (var slot = 0u; slot < THREADS; slot++) {
        if workgroupUniformLoad(&window[slot].kind) == UNKNOWN {
            let total = total_of(part, part.number - min(nearest + slot, part.number), local_index);
            if local_index == 0u {
                window[slot] = News(OWN_TOTAL, total);
            }
            workgroupBarrier();
        }
    }
}

fn carry_of(part: Part, local_index: u32) -> u32 {
    let own_total = total_of(part, part.number, local_index);
    if local_index == 0u {
        publish(part.number, News(OWN_TOTAL, own_total));
    }
    let farthest = nearest_running_total(part.number, local_index);
    // The first invocation alone carries the running total along.
    var carry = shape.identity;
    for (var done = 0u; done < WINDOWS; done++) {
        let nearest = (WINDOWS - 1u - done) * THREADS + 1u;
        if nearest <= farthest {
            let count = min(farthest + 1u - nearest, THREADS);
            fill_window(part, local_index, nearest, count);
            if local_index == 0u {
                for (var taken = 0u; taken < count; taken++) {
                    let news = window[count - 1u - taken];
                    carry = select(combined(OPERATION, carry, news.value), news.value, news.kind == RUNNING_TOTAL);
                }
            }
            workgroupBarrier();
        }
    }
    if local_index == 0u {
        publish(part.number, News(RUNNING_TOTAL, combined(OPERATION, carry, own_total)));
        agreed = carry;
    }
    return workgroupUniformLoad(&agreed);
}
