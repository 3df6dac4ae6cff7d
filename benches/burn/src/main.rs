//! Times Burn on the rows of `wgsure bench` that are named as arguments, and prints JSON as
//! `benches/peers.py` does.

mod conv;
mod matmul;
mod measure;

use burn::tensor::{Device, DeviceKind};
use conv::Conv;
use matmul::Gemm;
use measure::Measurement;
use serde_json::{Map, json};

const NAME: &str = if cfg!(feature = "spirv") {
    "Burn, SPIR-V"
} else {
    "Burn, WGSL"
};
/// A result with a larger error than this is wrong.
const MAX_ERROR: f64 = 1e-2;
/// A result with a larger error than this was not computed in f32, and its label says so.
const MAX_F32_ERROR: f64 = 1e-5;

const POINTWISE: Conv = Conv {
    images: 64,
    channels: 24,
    filters: 144,
    groups: 1,
    side: 1,
};
const DEPTHWISE: Conv = Conv {
    images: 64,
    channels: 144,
    filters: 144,
    groups: 144,
    side: 3,
};
const THREE_BY_THREE: Conv = Conv {
    images: 64,
    channels: 64,
    filters: 64,
    groups: 1,
    side: 3,
};

/// Times one row. It returns `None` for a row that has no counterpart here.
fn measure_row(device: &Device, id: &str) -> Option<Measurement> {
    let gemv = Gemm::cube(16_384);
    let gemm = Gemm::cube(4_096);
    let measurement = match id {
        "conv-pointwise-1" => Conv {
            images: 1,
            ..POINTWISE
        }
        .measure(device),
        "conv-pointwise-64" => POINTWISE.measure(device),
        "conv-depthwise-64" => DEPTHWISE.measure(device),
        "conv-3x3-64" => THREE_BY_THREE.measure(device),
        "gemv-n" => Gemm { n: 1, ..gemv }.measure(device),
        "gemv-t" => Gemm { m: 1, ..gemv }.measure(device),
        "matmul-nn" | "matmul-split" => gemm.measure(device),
        "matmul-tn" => gemm.with_a_transposed().measure(device),
        "matmul-nt" => gemm.with_b_transposed().measure(device),
        "matmul-1000" => Gemm::cube(1_000).measure(device),
        "matmul-4097" => Gemm::cube(4_097).measure(device),
        _ => return None,
    };
    Some(measurement)
}

/// Burn's autotuner may choose a kernel that rounds its inputs to f16. The label then gives the
/// error.
fn label(error: f64) -> String {
    if error < MAX_F32_ERROR {
        NAME.into()
    } else {
        format!("{NAME}, error {error:.0e}")
    }
}

fn main() {
    let device = Device::wgpu(DeviceKind::DefaultDevice);
    let mut rows = Map::new();
    for id in std::env::args().skip(1) {
        let Some(Measurement {
            microseconds,
            error,
        }) = measure_row(&device, &id)
        else {
            continue;
        };
        assert!(error < MAX_ERROR, "{id} is off by {error:e}");
        let peer = label(error);
        rows.insert(id, json!({ peer: microseconds }));
    }
    let output = json!({ "device": format!("{NAME} 0.22.1"), "rows": rows });
    println!("{output}");
}
