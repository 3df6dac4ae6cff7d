// Stores the sums of column_sums.wgsl one after another. The twin of thin_places.wgsl.
//
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/epilogue.wgsl
// @needs shape

fn emit_column(split: u32, column: u32, sum: Chunk) {
    emit(split * shape.columns + column, sum, column / shape.bias_run % shape.biases);
}
