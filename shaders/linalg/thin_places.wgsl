// With this file, reduce/column_sums.wgsl totals the partial sums of tall_thin.wgsl and puts each
// total in its place in the result. The alternative is reduce/columns_in_order.wgsl.
//
// @import reduce/epilogue.wgsl
// @import linalg/thin_blocks.wgsl

// The columns of the operands, which are the rows and the columns of the result.
struct Operands {
    left_columns: u32,
    right_columns: u32,
}

@group(0) @binding(4) var<uniform> operands: Operands;
@group(0) @binding(5) var<storage, read_write> vector_output: array<f32>;

// Emits the total at `index` of the sums, which are laid out as [block, row, member, column].
fn emit_column(split: u32, index: u32, sum: f32) {
    let member = index / 4u % MEMBERS;
    let block_row = index / (4u * MEMBERS) % 4u;
    let block = index / (16u * MEMBERS);
    let is_on_diagonal = member < LEFT_OCTETS;
    if HAS_VECTOR && block == 4u {
        let row = 4u * vec4s_of(member, block_row).x + index % 4u;
        if is_on_diagonal && block_row % 2u == 0u && row < operands.left_columns {
            vector_output[row] = select(sum, sum + vector_output[row], ADDS_OUTPUT);
        }
        return;
    }
    // The position's x is the row, and its y is the column.
    let position = 4u * vec4s_of(member, block) + vec2u(block_row, index % 4u);
    if position.x < operands.left_columns && position.y < operands.right_columns {
        emit(position.x * operands.right_columns + position.y, sum, position.y);
        if IS_GRAM && !is_on_diagonal {
            emit(position.y * operands.right_columns + position.x, sum, position.x);
        }
    }
}
