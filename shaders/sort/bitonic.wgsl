// This kernel sorts short rows in workgroup memory, by Batcher's bitonic network. It sorts pairs of
// a key and an index, so equal keys keep their order. An invocation writes only slots of its own.
//
// @import shared/grid.wgsl
// @import sort/order.wgsl
// @import sort/no_values.wgsl | sort/values.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant ITEMS: u32. The slots of one invocation.
// @constant SPAN: u32. The slots of one row, which is a power of two.

@group(0) @binding(3) var<storage, read_write> sorted: array<u32>;

const SLOTS = THREADS * ITEMS;

var<workgroup> pairs: array<vec2u, SLOTS>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let first_row = (origin.x + workgroup_id.x) * (SLOTS / SPAN);
    var own: array<vec2u, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + local_index;
        let row = min(first_row + slot / SPAN, shape.rows - 1u);
        let index = slot % SPAN;
        let key = sort_key(elements[row * shape.length + min(index, shape.length - 1u)]);
        // A slot past the end of its row sorts behind every element.
        own[item] = vec2u(select(0xffffffffu, key, index < shape.length), index);
    }
    for (var run = 2u; run <= SPAN; run *= 2u) {
        for (var reach = SPAN / 2u; reach > 0u; reach /= 2u) {
            if reach < run {
                exchange(&own, local_index, run, reach);
            }
        }
    }
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + local_index;
        let row = first_row + slot / SPAN;
        let index = slot % SPAN;
        if row < shape.rows && index < shape.length {
            let row_start = row * shape.length;
            let source = min(own[item].y, shape.length - 1u);
            sorted[row_start + index] = elements[row_start + source];
            store_value(row_start + index, value_at(row_start, source));
        }
    }
}

// Compares each slot with the one `reach` away, within runs of `run` slots that rise and fall in
// turn.
fn exchange(own: ptr<function, array<vec2u, ITEMS>>, local_index: u32, run: u32, reach: u32) {
    for (var item = 0u; item < ITEMS; item++) {
        pairs[item * THREADS + local_index] = (*own)[item];
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let slot = item * THREADS + local_index;
        let mine = (*own)[item];
        let other = pairs[(slot ^ reach) % SLOTS];
        let comes_first = (other.x < mine.x) | ((other.x == mine.x) & (other.y < mine.y));
        let wants_first = ((slot & reach) == 0u) == (((slot % SPAN) & run) == 0u);
        (*own)[item] = select(mine, other, comes_first == wants_first);
    }
    workgroupBarrier();
}
