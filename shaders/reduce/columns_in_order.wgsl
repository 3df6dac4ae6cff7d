// This file stores the sums of column_sums.wgsl one after another, split by split. The alternative
// is linalg/thin_places.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/epilogue.wgsl
// @needs shape

fn emit_column(split: u32, column: u32, sum: Vector) {
    let bias_width = select(1u, VECTOR_WIDTH, BIAS_BY_COLUMN);
    let bias_index = column / shape.bias_run % shape.biases * bias_width;
    emit(split * shape.columns + column, sum, bias_index);
}
