// One value moves with each element. The alternative is no_values.wgsl.
//
// @constant READS_VALUES: bool. Whether the values are given. Otherwise each is its index in the row.

const HAS_VALUES = true;

@group(0) @binding(4) var<storage> values: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_values: array<atomic<u32>>;

fn value_at(row_start: u32, index: u32) -> u32 {
    if READS_VALUES {
        return values[row_start + index];
    }
    return index;
}

fn store_value(place: u32, value: u32) {
    atomicExchange(&sorted_values[place], value);
}
