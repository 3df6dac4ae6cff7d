// No other kernel takes a share of the tiles. The twin of linalg/halves_suffice.wgsl.
fn is_left_to_halves(row: u32, column: u32) -> bool {
    return false;
}
