//! The rows of `wgsure verify`: each operation's cases, and the kernels that those must reach.

use super::trial::Trial;
use super::{elements, halves, linalg, spectrum, windows};

pub struct Family {
    pub name: &'static str,
    pub cases: fn(&mut Trial),
    /// Paths under `shaders/`. A row is "ok" only if each of them ran.
    pub kernels: &'static [&'static str],
    /// What they need beyond core WGSL.
    pub needs: Option<&'static str>,
    /// A faster variant that only some devices run.
    pub optional: Option<Optional>,
}

pub struct Optional {
    pub shader: &'static str,
    pub needs: &'static str,
}

impl Family {
    const fn new(
        name: &'static str,
        cases: fn(&mut Trial),
        kernels: &'static [&'static str],
    ) -> Self {
        Self {
            name,
            cases,
            kernels,
            needs: None,
            optional: None,
        }
    }

    /// Why `trial` says nothing of some kernel, if one never ran.
    pub fn reason_to_skip(&self, trial: &Trial) -> Option<String> {
        let kernel = self.kernels.iter().find(|kernel| !trial.ran(kernel))?;
        Some(match self.needs {
            Some(needs) => format!("{kernel} never ran; it needs {needs}"),
            None => format!("{kernel} never ran; no case is planned on it here"),
        })
    }
}

pub const FAMILIES: [Family; 17] = [
    Family::new(
        "conv2d_clip",
        windows::conv2d_clip,
        &[
            "conv/pointwise.wgsl",
            "conv/depthwise.wgsl",
            "conv/direct.wgsl",
            "product/tiles.wgsl",
            "product/slices.wgsl",
        ],
    ),
    Family::new(
        "conv2d_connected",
        windows::conv2d_connected,
        &["conv/connected.wgsl"],
    ),
    Family::new(
        "convolve_u32",
        windows::convolve_u32,
        &["conv/integer.wgsl"],
    ),
    Family::new("pool", windows::pool, &["pool/pool.wgsl"]),
    Family::new("contrast", windows::average, &["contrast/average.wgsl"]),
    Family::new(
        "normalise",
        windows::normalise,
        &["contrast/across_maps.wgsl", "contrast/normalise.wgsl"],
    ),
    Family {
        optional: Some(Optional {
            shader: "shared/sum_subgroup.wgsl",
            needs: "subgroups",
        }),
        ..Family::new(
            "gemv",
            linalg::gemv,
            &["linalg/row_sums.wgsl", "linalg/column_sums.wgsl"],
        )
    },
    Family::new(
        "matmul",
        linalg::matmul,
        &[
            "product/tiles.wgsl",
            "product/slices.wgsl",
            "linalg/tall_thin.wgsl",
        ],
    ),
    Family {
        needs: Some("cooperative matrices, on Vulkan with one subgroup size"),
        ..Family::new(
            "split_f16",
            halves::split_f16,
            &["linalg/half_product.wgsl", "linalg/split_halves.wgsl"],
        )
    },
    Family::new(
        "normal_equations",
        linalg::normal_equations,
        &["linalg/tall_thin.wgsl"],
    ),
    // It factorises on the host.
    Family::new("solve", linalg::solve, &[]),
    Family::new("lstsq", linalg::lstsq, &["linalg/exact_gram.wgsl"]),
    Family::new(
        "line_sum",
        spectrum::line_sum,
        &["spectrum/lorentz.wgsl", "spectrum/voigt.wgsl"],
    ),
    Family {
        optional: Some(Optional {
            shader: "collatz/wide_native.wgsl",
            needs: "64-bit integers",
        }),
        ..Family::new(
            "collatz",
            elements::collatz,
            &["collatz/count.wgsl", "collatz/survey.wgsl"],
        )
    },
    Family::new("affine", elements::affine, &["elementwise/affine.wgsl"]),
    Family::new("gather", elements::gather, &["elementwise/gather.wgsl"]),
    Family::new("random", elements::random, &["random/philox.wgsl"]),
];
