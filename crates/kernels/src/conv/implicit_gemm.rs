//! A convolution as one GEMM for each group: its weights times the patches under all output pixels.
//! Input 0 is the images, and input 1 the weights.

use crate::Precision;
use crate::gemm::{Gemm, GemmParams, GemmStep, Right};
use crate::matrix_units::{Kind, Lines, PackedGemm, RightOperand};
use crate::reduce::Epilogue;
use crate::shaders::vector_width;
use crate::window::Geometry;
use wgsure_plan::{ElementType, Plan, Profile, Slot, Step};

pub fn as_gemm(conv: &Geometry) -> Gemm {
    // With a long K, it matters more that neighbours gather neighbouring pixels than how they
    // store.
    let stores_vectors = conv.is_pointwise() || conv.taps() < 256;
    // In a narrow kernel, the next tap mostly lies in the next row.
    let k_step = match conv.kernel[1] {
        ..3 => conv.in_size[1].max(2),
        _ => conv.sliding.dilation[1],
    };
    Gemm {
        matrices: conv.groups,
        rows: conv.out_channels,
        columns: conv.images * conv.out_pixels(),
        k: conv.taps(),
        element: ElementType::F32,
        left: Slot::Input(1),
        left_step: conv.out_channels * conv.taps(),
        is_left_along_k: true,
        right: if conv.is_pointwise() {
            Right::AcrossK
        } else {
            Right::Gathered {
                k_step,
                column_step: conv.sliding.stride[1],
            }
        },
        vector_width: if stores_vectors {
            vector_width(&[conv.out_pixels()])
        } else {
            1
        },
        operand_floats: conv.operand_floats(),
    }
}

pub fn plan(device: &Profile, params: &GemmParams, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    as_gemm(conv).plan(device, params, epilogue, |step| Patches(conv).attach(step))
}

/// Returns the same GEMM for the matrix units, unless they are ruled out. The kernel sees the images
/// and the weights as `element`.
pub fn as_packed_gemm(
    device: &Profile,
    precision: Precision,
    conv: &Geometry,
    element: ElementType,
) -> Option<PackedGemm> {
    /// With fewer filters to a group, most of every tile would be empty.
    const LEAST_FILTERS: usize = 24;
    if conv.out_channels < LEAST_FILTERS || conv.in_channels == 0 || conv.in_size.contains(&0) {
        return None;
    }
    let lines = |slot, kind, matrices, [height, width]: [usize; 2]| Lines {
        slot,
        element,
        matrices,
        matrix_lines: height * width,
        k: conv.in_channels,
        is_along_k: height * width == 1,
        kind,
    };
    let filters = lines(Slot::Input(1), Kind::Filters, conv.filters(), conv.kernel);
    let planes = conv.images * conv.groups;
    let images = lines(Slot::Input(0), Kind::Images, planes, conv.in_size);
    let gemm = Gemm {
        vector_width: vector_width(&[conv.out_pixels()]),
        ..as_gemm(conv)
    };
    PackedGemm::new(device, precision, gemm, [filters, images])
}

/// The right operand of the GEMM.
pub struct Patches<'a>(pub &'a Geometry);

impl RightOperand for Patches<'_> {
    fn attach_packed(&self, step: Step, parts: usize) -> Step {
        let Self(conv) = self;
        conv.attach_sizes(step)
            .choose("matrix_units/right_patches.wgsl")
            .constant("KERNEL_WIDTH", conv.kernel[1])
            .constant("PIXEL_PIECES", conv.in_channels.div_ceil(8) * parts)
    }

    fn attach(&self, gemm: GemmStep) -> Step {
        let Self(conv) = self;
        let input_as_vectors = if conv.is_pointwise() {
            Slot::Input(0)
        } else {
            Slot::Unused
        };
        conv.attach(gemm.step)
            .choose("conv/patches.wgsl")
            .constant("KERNEL_HEIGHT", conv.kernel[0])
            .constant("KERNEL_WIDTH", conv.kernel[1])
            .flag("IS_POINTWISE", conv.is_pointwise())
            .flag("RIGHT_ALONG_K", gemm.gathers_along_k)
            .bind("input_vectors", input_as_vectors)
    }
}
