// Puts each total of tall_thin.wgsl in its place. The twin of columns_in_order.wgsl.
//
// @import shared/epilogue.wgsl
// @import linalg/thin_blocks.wgsl

struct Sides { left_columns: u32, right_columns: u32 }

@group(0) @binding(4) var<uniform> sides: Sides;
@group(0) @binding(5) var<storage, read_write> vector_output: array<f32>;

fn emit_column(split: u32, at: u32, sum: f32) {
    let member = at / 4u % TEAM;
    let r = at / (4u * TEAM) % 4u;
    let block = at / (16u * TEAM);
    let is_on_diagonal = member < LEFT_OCTETS;
    if HAS_VECTOR && block == 4u {
        let row = 4u * quads_of(member, r).x + at % 4u;
        if is_on_diagonal && r % 2u == 0u && row < sides.left_columns {
            vector_output[row] = select(sum, sum + vector_output[row], ADDS_OUTPUT);
        }
        return;
    }
    let place = 4u * quads_of(member, block) + vec2u(r, at % 4u);
    if place.x < sides.left_columns && place.y < sides.right_columns {
        emit(place.x * sides.right_columns + place.y, sum, place.y);
        if IS_GRAM && !is_on_diagonal {
            emit(place.y * sides.right_columns + place.x, sum, place.x);
        }
    }
}
