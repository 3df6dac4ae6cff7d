//! Matrix units run when they are allowed and gain, and never otherwise.

use crate::application_with;
use wgsure::internal::{Profile, profile, with_profile};
use wgsure::linalg::{Matmul, MatmulOp, matmul};
use wgsure::{Gpu, GpuOptions, Precision, wgpu};
use wgsure_plan::{ElementType, Schedule, TensorDesc};

/// Tells whether an H100 would multiply two matrices of this side on its matrix units.
fn runs_on_matrix_units(side: usize, precision: Precision) -> bool {
    let (_, device) = (Profile::classes().into_iter())
        .find(|(class, _)| *class == "nvidia")
        .unwrap();
    let op = MatmulOp {
        precision,
        ..MatmulOp::default()
    };
    let matrix = TensorDesc::dense(ElementType::F32, &[side, side]).unwrap();
    let schedule = Schedule::new(&op, &[matrix.clone(), matrix], &device).unwrap();
    let steps = &schedule.pieces[0].plan.steps;
    (steps.iter()).any(|step| step.variant.path().ends_with("matrix_units/multiply.wgsl"))
}

#[test]
fn precision_is_lowered_only_when_that_is_allowed_and_gains() {
    assert!(!runs_on_matrix_units(4_096, Precision::default()));
    for precision in [Precision::SplitF16, Precision::Reduced] {
        assert!(runs_on_matrix_units(4_096, precision));
        assert!(!runs_on_matrix_units(128, precision));
    }
}

#[test]
fn an_applications_device_has_the_matrix_units_that_ours_has() {
    let (device, queue) = application_with(|adapter| {
        let wanted = wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX
            | wgpu::Features::SUBGROUP
            | wgpu::Features::SHADER_F16;
        // SAFETY: the token only says that we know the feature may have bugs.
        #[allow(unsafe_code)]
        let experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        wgpu::DeviceDescriptor {
            required_features: wanted & adapter.features(),
            required_limits: adapter.limits(),
            experimental_features,
            ..Default::default()
        }
    });
    let gpu = Gpu::from_device(&device, &queue).unwrap();
    let options = GpuOptions::new()
        .name(&gpu.info().name)
        .cooperative_matrices(true);
    let ours = Gpu::with_options(&options).unwrap();
    let has_matrix_units = profile(&ours).cooperative_side.is_some();
    assert!(profile(&gpu).cooperative_side.is_some() || !has_matrix_units);
    let gpu = with_profile(&gpu, |profile| profile.prefers_matrix_units = true).unwrap();

    // The value has 13 bits, of which the reduced precision keeps 11.
    let side = 128;
    let value = 1.0 + 1.0 / 4_096.0;
    let a = gpu.tensor(&vec![value; side * side], [side, side]).unwrap();
    let b = gpu.tensor(&vec![1.0; side * side], [side, side]).unwrap();
    let product = matmul(&a, &b, &Matmul::new().precision(Precision::Reduced)).unwrap();
    let term = match profile(&gpu).cooperative_side {
        Some(_) => 1.0,
        None => value,
    };
    assert_eq!(
        product.to_vec().unwrap(),
        vec![term * side as f32; side * side]
    );
}
