//! A model holds little more than its weights and its live tensors.

use crate::writer::{FLOAT, Writer};
use crate::{GPU, first_output};
use wgsure::internal::{counters, with_profile};
use wgsure_onnx::Value;

#[test]
fn results_of_many_sizes_share_their_memory_and_a_warm_run_allocates_none() {
    const ROWS: usize = 4_096;
    const WIDTHS: [usize; 10] = [4, 64, 16, 48, 24, 56, 32, 40, 20, 4];
    let mut writer = Writer::new();
    writer.input("h0", FLOAT);
    let mut weight_bytes = 0;
    let mut live_bytes = 0;
    for (layer, &[from, to]) in WIDTHS.array_windows().enumerate() {
        // Each layer passes on the first column, to all of its own.
        let weights = Vec::from_iter((0..from * to).map(|at| f32::from(at < to)));
        writer.floats(&format!("w{layer}"), &[from, to], &weights);
        writer.nodes(&format!("h{} = MatMul h{layer} w{layer}", layer + 1));
        weight_bytes += 4 * weights.len();
        live_bytes = live_bytes.max(4 * ROWS * (WIDTHS[0] + from + to));
    }
    let gpu = with_profile(&GPU, |_| {}).unwrap();
    let model = writer.output("h9", FLOAT).load(&gpu).unwrap();
    let input = [Value::new(&gpu, &vec![3.0f32; ROWS * 4], [ROWS, 4]).unwrap()];
    first_output::<f32>(&model, &input).unwrap();
    let first = counters(&gpu);
    assert_eq!(
        first_output::<f32>(&model, &input).unwrap(),
        vec![3.0; ROWS * 4]
    );
    assert_eq!(counters(&gpu).allocations, first.allocations);
    assert!(
        first.most_held_bytes as usize <= (weight_bytes + live_bytes) * 3 / 2,
        "{first:?}"
    );
}
