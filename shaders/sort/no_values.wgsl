// No values move with the elements. The alternative is values.wgsl.

const HAS_VALUES = false;

fn value_at(row_start: u32, index: u32) -> u32 {
    return 0u;
}

fn store_value(place: u32, value: u32) {}
