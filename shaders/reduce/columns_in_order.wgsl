// This file stores the sums of column_sums.wgsl one after another, split by split. The alternative
// is linalg/thin_places.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/epilogue.wgsl
// @needs shape

fn emit_column(split: u32, column: u32, sum: Vector) {
    emit(split * shape.columns + column, sum, column / shape.bias_run % shape.biases);
}
