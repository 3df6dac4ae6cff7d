// With this file, multiply.wgsl takes operands that were f16 from the start, and so computes every
// block. The alternative is scaled.wgsl, which explains the functions.

fn prepare_scales(local_index: u32, matrix: u32, corner: vec2u) {}

fn takes(position: vec2u) -> bool {
    return true;
}

fn report_blocks(local_index: u32, matrix: u32, corner: vec2u) {}

fn row_factor(row: u32) -> f32 {
    return 1.0;
}

fn column_factor(column: u32) -> f32 {
    return 1.0;
}
