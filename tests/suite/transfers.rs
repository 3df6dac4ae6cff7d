//! Uploads and downloads that take several threads, pieces and buffers.

use crate::gpu;
use wgsure::internal::{tensor_from_fn, with_profile};

/// Returns a value that no near position shares.
fn value_at(position: usize) -> u32 {
    (position as u32).wrapping_mul(0x9e37_79b1)
}

#[test]
fn long_transfers_keep_every_element_in_its_place() {
    // The buffers end within a piece, and within the part of one thread.
    let gpu = with_profile(&gpu(), |device| device.max_binding_bytes = (21 << 20) + 256).unwrap();
    for length in [0, 1, (1 << 18) + 1, 1 << 22, 11_000_003] {
        let mut values = Vec::from_iter((0..length).map(value_at));
        let computed = tensor_from_fn(&gpu, &[length], |first, part: &mut [u32]| {
            for (position, value) in (first..).zip(part) {
                *value = value_at(position);
            }
        });
        assert!(computed.unwrap().to_vec().unwrap() == values, "{length}");

        let mut tensor = gpu.tensor(&values, [length]).unwrap();
        assert!(tensor.to_vec().unwrap() == values, "{length}");
        values.reverse();
        tensor.write(&values).unwrap();
        assert!(tensor.to_vec().unwrap() == values, "{length}");
    }
}
