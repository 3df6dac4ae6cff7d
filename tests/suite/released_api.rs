//! Every public item of version 0.1.0, with its signature, fields and traits. The test is that this
//! file compiles.
//!
//! `cargo xtask semver` does not see the items that `wgsure` re-exports from other crates, and does
//! not compare types. A release adds to this file. Changing a line of it breaks a user's program.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;
use std::sync::Arc;
use wgsure::{Element, Gpu, Result, Tensor};

/// Compiles only if the value has the type `T`.
fn is<T>(_: T) {}

/// Compiles only if the future can move to another thread.
fn sendable<F: Future + Send>(future: F) -> F {
    future
}

/// Compiles only if the type meets the bounds.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn meets_bounds<Checked: $($bounds)+>() {}
        meets_bounds::<$type>();
    }};
}

/// The auto traits of a type that holds a device. wgpu's objects are not unwind safe.
trait ThreadSafe: Send + Sync + Unpin {}
impl<T: Send + Sync + Unpin> ThreadSafe for T {}

/// The auto traits of a type that holds only data.
trait PlainData: ThreadSafe + UnwindSafe + RefUnwindSafe {}
impl<T: ThreadSafe + UnwindSafe + RefUnwindSafe> PlainData for T {}

/// Gives this file a line in the test output. The functions below are only compiled, hence their
/// `_`.
#[test]
fn the_released_api_compiles() {
    implements!(Gpu: ThreadSafe);
    implements!(wgsure::Error: PlainData);
    // A future does nothing until it is polled, so no device is opened.
    is(sendable(Gpu::with_options_async(&Default::default())));
}

mod devices {
    use super::*;
    use std::path::Path;
    use std::time::Duration;
    use wgsure::wgpu::{CommandEncoder, Device, Queue};
    use wgsure::{Backend, DeviceInfo, Error, GpuOptions};

    fn _backend() {
        implements!(Backend: Copy + Debug + Display + Eq + FromStr<Err = Error> + PlainData);
        is::<Backend>(Backend::Vulkan);
        is::<Backend>(Backend::Metal);
        is::<Backend>(Backend::Dx12);
        is::<Backend>(Backend::Gl);
        is::<Backend>(Backend::Other);
    }

    fn _device_info(info: DeviceInfo) {
        implements!(DeviceInfo: Clone + Debug + Display + PlainData);
        is::<fn() -> Vec<DeviceInfo>>(wgsure::devices);
        is::<String>(info.name);
        is::<Backend>(info.backend);
        is::<String>(info.driver);
        is::<bool>(info.is_software);
        is::<Vec<&'static str>>(info.features);
        is::<RangeInclusive<u32>>(info.subgroup_sizes);
        is::<u64>(info.max_binding_bytes);
        is::<wgsure::check::Limits>(info.limits);
    }

    fn _options() {
        implements!(GpuOptions: Clone + Debug + Default + PlainData);
        is::<fn() -> GpuOptions>(GpuOptions::new);
        is::<fn(GpuOptions, &str) -> GpuOptions>(GpuOptions::name);
        is::<fn(GpuOptions, Backend) -> GpuOptions>(GpuOptions::backend);
        is::<fn(GpuOptions, bool) -> GpuOptions>(GpuOptions::core_only);
        is::<fn(GpuOptions, bool) -> GpuOptions>(GpuOptions::cooperative_matrices);
    }

    fn _gpu<Folder: AsRef<Path>, T, Work: FnOnce() -> Result<T>>() {
        implements!(Gpu: Clone + Debug + ThreadSafe);
        is::<fn() -> Result<Gpu>>(Gpu::new);
        is::<fn(&GpuOptions) -> Result<Gpu>>(Gpu::with_options);
        is::<fn(&Device, &Queue) -> Result<Gpu>>(Gpu::from_device);
        is::<fn(&Gpu) -> &DeviceInfo>(Gpu::info);
        is::<fn(&Gpu) -> Result<()>>(Gpu::flush);
        is::<fn(&Gpu) -> Result<()>>(Gpu::finish);
        is::<fn(&Gpu, Folder) -> Result<()>>(Gpu::autotune);
        is::<fn(&Gpu, Work) -> Result<(T, Duration)>>(Gpu::time::<T>);
        is::<fn(&Gpu, &mut CommandEncoder, Work) -> Result<T>>(Gpu::record::<T>);
    }

    async fn _futures(gpu: &Gpu, options: &GpuOptions) {
        is::<Result<Gpu>>(sendable(Gpu::with_options_async(options)).await);
        is::<Result<()>>(sendable(gpu.finish_async()).await);
    }
}

mod tensors {
    use super::*;
    use ndarray::{ArrayD, ArrayRef, Dimension};
    use wgsure::wgpu::Buffer;

    fn _elements<T: Element>() {
        implements!(T: bytemuck::Pod + Send + Sync);
        implements!(f32: Element);
        implements!(u32: Element);
        implements!(i32: Element);
        implements!(f64: Element);
        implements!(u64: Element);
        implements!(i64: Element);
    }

    fn _traits<Any, T: Element>(default: Tensor) {
        implements!(Tensor<Any>: Debug);
        implements!(Tensor<T>: Send + Sync);
        implements!(Tensor: ThreadSafe);
        is::<Tensor<f32>>(default);
    }

    fn _constructors<T: Element, Shape: AsRef<[usize]>>() {
        is::<fn(&Gpu, &[T], Shape) -> Result<Tensor<T>>>(Gpu::tensor::<T>);
        is::<fn(&Gpu, Shape) -> Result<Tensor<T>>>(Gpu::zeros::<T>);
        is::<fn(&Gpu, &Buffer, u64, Shape) -> Result<Tensor<T>>>(Gpu::tensor_in::<T>);
    }

    fn _methods<T: Element, Shape: AsRef<[usize]>>() {
        is::<fn(&Tensor<T>) -> &Gpu>(Tensor::gpu);
        is::<fn(&Tensor<T>) -> &[usize]>(Tensor::shape);
        is::<fn(&Tensor<T>) -> usize>(Tensor::len);
        is::<fn(&Tensor<T>) -> bool>(Tensor::is_empty);
        is::<fn(&Tensor<T>, Shape) -> Result<Tensor<T>>>(Tensor::reshape);
        is::<fn(&Tensor<T>, usize) -> Result<Tensor<T>>>(Tensor::first_rows);
        is::<fn(&mut Tensor<T>, &[T]) -> Result<()>>(Tensor::write);
        is::<fn(&Tensor<T>) -> Result<Vec<T>>>(Tensor::to_vec);
    }

    fn _arrays<T: Element, D: Dimension>() {
        is::<fn(&Gpu, &ArrayRef<T, D>) -> Result<Tensor<T>>>(Gpu::tensor_from_array::<T, D>);
        is::<fn(&Tensor<T>) -> Result<ArrayD<T>>>(Tensor::to_array);
    }

    async fn _futures<T: Element>(tensor: &Tensor<T>) {
        is::<Result<Vec<T>>>(sendable(tensor.to_vec_async()).await);
    }
}

mod errors {
    use super::*;
    use wgsure::{Error, check};

    fn _result(default: Result<u8>, other: Result<u8, String>) {
        is::<std::result::Result<u8, Error>>(default);
        is::<std::result::Result<u8, String>>(other);
    }

    fn _variants() {
        implements!(Error: Clone + std::error::Error + From<check::Error> + PlainData);
        is::<fn(String) -> Error>(Error::NoAdapter);
        is::<fn(String) -> Error>(Error::Device);
        is::<fn(String) -> Error>(Error::TooLarge);
        is::<fn(String) -> Error>(Error::Unsupported);
        is::<fn(String) -> Error>(Error::Shape);
        is::<fn(String) -> Error>(Error::Argument);
        is::<Error>(Error::MixedDevices);
        is::<fn(String) -> Error>(Error::Shader);
        is::<fn(String) -> Error>(Error::Binding);
        is::<fn(Arc<check::Report>) -> Error>(Error::Refused);
        is::<fn(String) -> Error>(Error::Singular);
    }

    fn _fields(error: Error) {
        match error {
            Error::OutOfMemory { bytes, .. } => is::<u64>(bytes),
            Error::Element {
                position, problem, ..
            } => {
                is::<usize>(position);
                is::<&'static str>(problem);
            }
            Error::Collinear { columns, .. } => is::<Vec<usize>>(columns),
            Error::Record { line, problem, .. } => {
                is::<usize>(line);
                is::<String>(problem);
            }
            _ => {}
        }
    }
}

mod own_kernels {
    use super::*;
    use bytemuck::NoUninit;
    use wgsure::check::{Kind, Report};
    use wgsure::{Bindable, Call, Kernel, KernelOptions, RunTimeChecks};

    fn _run_time_checks() {
        implements!(RunTimeChecks: Copy + Debug + Default + Eq + PlainData);
        is::<RunTimeChecks>(RunTimeChecks::All);
        is::<RunTimeChecks>(RunTimeChecks::AllButLoopCounter);
        is::<RunTimeChecks>(RunTimeChecks::Unproved);
    }

    fn _options<Number: Into<f64>>() {
        implements!(KernelOptions: Clone + Debug + Default + PlainData);
        is::<fn() -> KernelOptions>(KernelOptions::new);
        is::<fn(KernelOptions, &str) -> KernelOptions>(KernelOptions::name);
        is::<fn(KernelOptions, &str) -> KernelOptions>(KernelOptions::entry);
        is::<fn(KernelOptions, &str, Number) -> KernelOptions>(KernelOptions::set_override);
        is::<fn(KernelOptions, bool) -> KernelOptions>(KernelOptions::strict);
        is::<fn(KernelOptions, Kind, Option<&str>) -> KernelOptions>(KernelOptions::allow);
        is::<fn(KernelOptions, RunTimeChecks) -> KernelOptions>(KernelOptions::run_time_checks);
    }

    fn _kernel<'a, Buffer: Bindable<'a>, Uniform: NoUninit>() {
        implements!(Kernel: Clone + Debug + ThreadSafe);
        is::<fn(&Gpu, &str) -> Result<Kernel>>(Gpu::kernel);
        is::<fn(&Gpu, &str, &KernelOptions) -> Result<Kernel>>(Gpu::kernel_with);
        is::<fn(&Kernel) -> Call<'_>>(Kernel::call);
        is::<fn(&'a Kernel, &'a str, Buffer) -> Call<'a>>(Kernel::bind);
        is::<fn(&'a Kernel, &'a str, &Uniform) -> Call<'a>>(Kernel::uniform);
        is::<fn(&Kernel) -> [u32; 3]>(Kernel::workgroup_size);
    }

    fn _call<'a, Buffer: Bindable<'a>, Uniform: NoUninit>() {
        implements!(Call<'a>: ThreadSafe);
        is::<fn(Call<'a>, &'a str, Buffer) -> Call<'a>>(Call::bind);
        is::<fn(Call<'a>, &'a str, &Uniform) -> Call<'a>>(Call::uniform);
        is::<fn(Call<'a>, [u32; 3]) -> Result<Arc<Report>>>(Call::dispatch_workgroups);
    }

    fn _bindable<'a, T: Element>(input: &'a Tensor<T>, output: &'a mut Tensor<T>) {
        fn bind<'a>(_: impl Bindable<'a>) {}
        bind(input);
        bind(output);
    }
}

mod operations {
    use super::*;
    use wgsure::{collatz, contrast, conv, elementwise, linalg, pool, random, spectrum};

    fn _collatz<Progress: FnMut(u64)>(survey: collatz::Survey) {
        use collatz::Survey;
        implements!(Survey: Copy + Debug + Eq + PlainData);
        is::<u64>(survey.longest_start);
        is::<u32>(survey.longest_steps);
        is::<u128>(survey.total_steps);
        is::<fn(&Tensor<u64>) -> Result<Tensor<u32>>>(collatz::steps);
        is::<fn(&Gpu, RangeInclusive<u64>) -> Result<Tensor<u32>>>(collatz::steps_in);
        is::<fn(&Gpu, RangeInclusive<u64>) -> Result<Survey>>(collatz::survey);
        is::<fn(&Gpu, RangeInclusive<u64>, Progress) -> Result<Survey>>(
            collatz::survey_with_progress,
        );
    }

    async fn _collatz_futures(gpu: &Gpu, starts: RangeInclusive<u64>, progress: impl FnMut(u64)) {
        is::<Result<collatz::Survey>>(collatz::survey_async(gpu, starts.clone(), progress).await);
        is::<Result<collatz::Survey>>(sendable(collatz::survey_async(gpu, starts, |_| ())).await);
    }

    fn _contrast() {
        use contrast::Window;
        implements!(Window: Clone + Debug + PlainData);
        is::<fn(&[f32], [usize; 2]) -> Result<Window>>(Window::new);
        is::<fn(usize, f32) -> Result<Window>>(Window::gaussian);
        is::<fn(&Tensor, &Tensor) -> Result<Tensor>>(contrast::average);
        is::<fn(&Tensor, &Tensor, &mut Tensor) -> Result<()>>(contrast::average_into);
        is::<fn(&Tensor, &Window) -> Result<Tensor>>(contrast::subtract_mean);
        is::<fn(&Tensor, &Window, f32) -> Result<Tensor>>(contrast::divide_by_deviation);
    }

    fn _conv<'a>(_: &'a Tensor) {
        use conv::Conv2d;
        implements!(Conv2d<'a>: Copy + Debug + Default + ThreadSafe);
        is::<fn() -> Conv2d<'a>>(Conv2d::new);
        is::<fn(Conv2d<'a>, [usize; 2]) -> Conv2d<'a>>(Conv2d::stride);
        is::<fn(Conv2d<'a>, [usize; 2]) -> Conv2d<'a>>(Conv2d::padding);
        is::<fn(Conv2d<'a>, [usize; 2]) -> Conv2d<'a>>(Conv2d::dilation);
        is::<fn(Conv2d<'a>, usize) -> Conv2d<'a>>(Conv2d::groups);
        is::<fn(Conv2d<'a>, &'a Tensor) -> Conv2d<'a>>(Conv2d::bias);
        is::<fn(Conv2d<'a>, &'a Tensor) -> Conv2d<'a>>(Conv2d::residual);
        is::<fn(Conv2d<'a>, f32, f32) -> Conv2d<'a>>(Conv2d::clip);
        is::<fn(&Tensor, &Tensor, &Conv2d<'_>) -> Result<Tensor>>(conv::conv2d_clip);
        is::<fn(&Tensor, &Tensor, &Conv2d<'_>, &mut Tensor) -> Result<()>>(conv::conv2d_clip_into);
        is::<fn(&Tensor, &Tensor, [usize; 2], &[i32], &Tensor) -> Result<Tensor>>(
            conv::conv2d_connected,
        );
        is::<fn(&Tensor<u32>, &Tensor<u32>) -> Result<Tensor<u32>>>(conv::convolve_u32);
    }

    fn _elementwise<T: Element>() {
        is::<fn(&Tensor, [f32; 3]) -> Result<Tensor>>(elementwise::affine);
        is::<fn(&Tensor<T>, &Tensor<u32>) -> Result<Tensor<T>>>(elementwise::gather::<T>);
    }

    fn _gemv() {
        use linalg::Gemv;
        implements!(Gemv: Copy + Debug + Default + PlainData);
        is::<fn() -> Gemv>(Gemv::new);
        is::<fn(Gemv, bool) -> Gemv>(Gemv::transpose);
        is::<fn(Gemv, f32) -> Gemv>(Gemv::alpha);
        is::<fn(Gemv, f32) -> Gemv>(Gemv::beta);
        is::<fn(Gemv, [usize; 2], usize) -> Gemv>(Gemv::strided);
        is::<fn(&Tensor, &Tensor, &Gemv) -> Result<Tensor>>(linalg::gemv);
        is::<fn(&Tensor, &Tensor, &Gemv, &mut Tensor) -> Result<()>>(linalg::gemv_into);
    }

    fn _matmul<'a>(_: &'a Tensor) {
        use linalg::Matmul;
        implements!(Matmul<'a>: Copy + Debug + Default + ThreadSafe);
        is::<fn() -> Matmul<'a>>(Matmul::new);
        is::<fn(Matmul<'a>, bool) -> Matmul<'a>>(Matmul::transpose_a);
        is::<fn(Matmul<'a>, bool) -> Matmul<'a>>(Matmul::transpose_b);
        is::<fn(Matmul<'a>, f32) -> Matmul<'a>>(Matmul::alpha);
        is::<fn(Matmul<'a>, f32) -> Matmul<'a>>(Matmul::beta);
        is::<fn(Matmul<'a>, &'a Tensor) -> Matmul<'a>>(Matmul::bias);
        is::<fn(Matmul<'a>, bool) -> Matmul<'a>>(Matmul::split_f16);
        is::<fn(&Tensor, &Tensor, &Matmul<'_>) -> Result<Tensor>>(linalg::matmul);
        is::<fn(&Tensor, &Tensor, &Matmul<'_>, &mut Tensor) -> Result<()>>(linalg::matmul_into);
        is::<fn(&Tensor, &Tensor) -> Result<Tensor>>(linalg::matmul_tn);
        is::<fn(&Tensor, &Tensor) -> Result<Tensor>>(linalg::dense);
    }

    fn _solvers(fit: linalg::Fit) {
        implements!(linalg::Fit: Clone + Debug + PlainData);
        is::<Vec<f64>>(fit.coefficients);
        is::<Option<Vec<f64>>>(fit.standard_errors);
        is::<f64>(fit.residual_norm);
        is::<f64>(fit.condition_number);
        is::<fn(&Gpu, &[f64], [usize; 2], &[f64]) -> Result<linalg::Fit>>(linalg::lstsq);
        is::<fn(&Tensor, &Tensor) -> Result<(Tensor, Tensor)>>(linalg::normal_equations);
        is::<fn(&Tensor, &Tensor) -> Result<Tensor>>(linalg::solve);
        is::<fn(&Tensor, &Tensor) -> Result<Tensor>>(linalg::solve_positive_definite);
    }

    async fn _solver_futures(gpu: &Gpu, tensor: &Tensor, values: &[f64], shape: [usize; 2]) {
        is::<Result<linalg::Fit>>(sendable(linalg::lstsq_async(gpu, values, shape, values)).await);
        is::<Result<Tensor>>(sendable(linalg::solve_async(tensor, tensor)).await);
        is::<Result<Tensor>>(sendable(linalg::solve_positive_definite_async(tensor, tensor)).await);
    }

    fn _pool() {
        use pool::Pool2d;
        implements!(Pool2d: Copy + Debug + PlainData);
        is::<fn([usize; 2]) -> Pool2d>(Pool2d::new);
        is::<fn(Pool2d, [usize; 2]) -> Pool2d>(Pool2d::stride);
        is::<fn(Pool2d, [usize; 2]) -> Pool2d>(Pool2d::padding);
        is::<fn(&Tensor, &Pool2d) -> Result<Tensor>>(pool::max_pool2d);
        is::<fn(&Tensor, &Pool2d) -> Result<Tensor>>(pool::average_pool2d);
    }

    fn _random<Shape: AsRef<[usize]>>() {
        is::<fn(&Gpu, Shape, u64) -> Result<Tensor<u32>>>(random::bits);
        is::<fn(&Gpu, Shape, u64) -> Result<Tensor>>(random::uniform);
        is::<fn(&Gpu, Shape, u64) -> Result<Tensor>>(random::randn);
    }

    fn _hitran(record: spectrum::Record) {
        implements!(spectrum::Record: Copy + Debug + PartialEq + PlainData);
        is::<fn(&str) -> Result<Vec<spectrum::Record>>>(spectrum::read_par);
        is::<u32>(record.molecule);
        is::<u32>(record.isotopologue);
        is::<f64>(record.wavenumber);
        is::<f64>(record.intensity);
        is::<f64>(record.air_width);
        is::<f64>(record.self_width);
        is::<f64>(record.lower_energy);
        is::<f64>(record.temperature_exponent);
        is::<f64>(record.air_shift);
    }

    fn _conditions() {
        use spectrum::{Conditions, Line, Profile, Record};
        implements!(Profile: Copy + Debug + Default + Eq + PlainData);
        is::<Profile>(Profile::Lorentz);
        is::<Profile>(Profile::Doppler);
        is::<Profile>(Profile::Voigt);
        implements!(Conditions: Clone + Debug + PlainData);
        is::<fn(f64, f64) -> Conditions>(Conditions::new);
        is::<fn(Conditions, Profile) -> Conditions>(Conditions::profile);
        is::<fn(Conditions, f64) -> Conditions>(Conditions::wing);
        is::<fn(Conditions, f64) -> Conditions>(Conditions::self_fraction);
        is::<fn(Conditions, u32, u32, f64, f64) -> Conditions>(Conditions::partition_sums);
        is::<fn(Conditions, u32, u32, f64) -> Conditions>(Conditions::molar_mass);
        is::<fn(&Conditions, &[Record]) -> Result<Vec<Line>>>(Conditions::lines);
    }

    fn _lines() {
        use spectrum::Line;
        implements!(Line: Copy + Debug + PartialEq + PlainData);
        is::<fn(f64, f64, f64) -> Line>(Line::lorentz);
        is::<fn(f64, f64, f64) -> Line>(Line::doppler);
        is::<fn(f64, f64, f64, f64) -> Line>(Line::voigt);
        is::<fn(Line, f64, f64) -> Line>(Line::within);
        is::<fn(f64, f64, f64) -> Result<Vec<f64>>>(spectrum::grid);
        is::<fn(&Gpu, &[Line], &[f64]) -> Result<Vec<f64>>>(spectrum::line_sum);
    }

    async fn _spectrum_futures(gpu: &Gpu, lines: &[spectrum::Line], points: &[f64]) {
        is::<Result<Vec<f64>>>(sendable(spectrum::line_sum_async(gpu, lines, points)).await);
    }
}

mod checker {
    use super::*;
    use wgsure::check::{
        Error, Facts, Finding, Invocation, Kernel, Kind, Launch, Limits, Location, Report,
        Severity, Shader, Verdict, Witness,
    };

    fn _error() {
        implements!(Error: Clone + std::error::Error + PlainData);
        is::<fn(String) -> Error>(Error::Invalid);
        is::<fn(Box<Report>) -> Error>(Error::Judged);
        is::<fn(String) -> Error>(Error::EntryPoint);
        is::<fn(String) -> Error>(Error::Argument);
    }

    fn _shader() {
        implements!(Shader: Debug + PlainData);
        is::<fn(&str, &str) -> Result<Shader, Error>>(Shader::parse);
        is::<fn(&[(&str, &str)]) -> Result<Shader, Error>>(Shader::from_files);
        is::<fn(&Shader) -> Vec<&str>>(Shader::entry_points);
        is::<fn(&Shader, &str) -> bool>(Shader::has_variable);
        is::<fn(&Shader, &str) -> bool>(Shader::has_override);
        is::<fn(&Shader, Option<&str>, &[(&str, f64)]) -> Result<Kernel, Error>>(Shader::kernel);
    }

    fn _kernel() {
        implements!(Kernel: Debug + PlainData);
        is::<fn(&Kernel) -> &str>(Kernel::entry);
        is::<fn(&Kernel) -> [u32; 3]>(Kernel::workgroup_size);
        is::<fn(&Kernel, &Launch) -> Result<Report, Error>>(Kernel::check);
    }

    fn _launch<Number: Into<f64>>() {
        implements!(Launch: Clone + Debug + Default + PlainData);
        is::<fn() -> Launch>(Launch::new);
        is::<fn(Launch, [u32; 3]) -> Launch>(Launch::workgroups);
        is::<fn(Launch, &str, u32) -> Launch>(Launch::len);
        is::<fn(Launch, &str, Number) -> Launch>(Launch::set);
        is::<fn(Launch, &str, &str) -> Launch>(Launch::aliased);
        is::<fn(Launch, RangeInclusive<u32>) -> Launch>(Launch::subgroup_sizes);
        is::<fn(Launch, Kind, Option<&str>) -> Launch>(Launch::allow);
        is::<fn(Launch, Limits) -> Launch>(Launch::limits);
    }

    fn _limits(limits: Limits) {
        implements!(Limits: Copy + Debug + Default + Eq + PlainData);
        is::<[u32; 3]>(limits.workgroup_size);
        is::<u32>(limits.workgroup_invocations);
        is::<u32>(limits.workgroup_bytes);
        is::<u32>(limits.workgroups);
    }

    fn _report(report: Report) {
        implements!(Report: Clone + Debug + Display + PlainData);
        is::<String>(report.file);
        is::<String>(report.entry);
        is::<Verdict>(report.verdict);
        is::<Vec<Finding>>(report.findings);
        is::<Facts>(report.facts);
        is::<Vec<String>>(report.assumptions);
        is::<Vec<String>>(report.not_checked);
    }

    /// These two enums are exhaustive, so a new variant would break a user's `match`.
    fn _verdict_and_severity(verdict: Verdict, severity: Severity) {
        implements!(Verdict: Copy + Debug + Display + Ord + PlainData);
        implements!(Severity: Copy + Debug + Display + Ord + PlainData);
        let (Verdict::Proved | Verdict::Undecided | Verdict::Fault) = verdict;
        let (Severity::Error | Severity::Undecided | Severity::Warning) = severity;
    }

    fn _facts(facts: Facts) {
        implements!(Facts: Copy + Debug + Default + Display + Eq + PlainData);
        is::<Option<u64>>(facts.max_loop_turns);
        is::<bool>(facts.indices_in_range);
        is::<bool>(facts.divisions_safe);
        is::<bool>(facts.workgroup_memory_written);
    }

    fn _finding(finding: Finding) {
        implements!(Finding: Clone + Debug + PlainData);
        is::<Kind>(finding.kind);
        is::<Severity>(finding.severity);
        is::<Option<String>>(finding.variable);
        is::<Location>(finding.location);
        is::<String>(finding.message);
        is::<Option<String>>(finding.help);
        is::<Option<Witness>>(finding.witness);
        is::<bool>(finding.needs_data);
    }

    fn _kind() {
        implements!(Kind: Copy + Debug + Display + FromStr<Err = Error> + Hash + Ord + PlainData);
        is::<Kind>(Kind::OutOfBounds);
        is::<Kind>(Kind::Race);
        is::<Kind>(Kind::SameValueRace);
        is::<Kind>(Kind::UnorderedAtomic);
        is::<Kind>(Kind::DivergentBarrier);
        is::<Kind>(Kind::Launch);
        is::<Kind>(Kind::NotCovered);
        is::<Kind>(Kind::Limit);
    }

    fn _location(location: Location) {
        implements!(Location: Clone + Debug + Eq + PlainData);
        is::<String>(location.file);
        is::<u32>(location.line);
        is::<u32>(location.column);
    }

    fn _witness(witness: Witness) {
        implements!(Witness: Clone + Debug + PlainData);
        is::<Vec<Invocation>>(witness.invocations);
        is::<Option<i64>>(witness.index);
        is::<Option<u32>>(witness.length);
        is::<Option<String>>(witness.element);
        is::<Option<u32>>(witness.subgroup_size);
        is::<Vec<(String, i64)>>(witness.values);
    }

    fn _invocation(invocation: Invocation) {
        implements!(Invocation: Clone + Debug + Display + PlainData);
        is::<[u32; 3]>(invocation.workgroup);
        is::<[u32; 3]>(invocation.local);
        is::<Vec<(String, i64)>>(invocation.counters);
        is::<&'static str>(invocation.action);
        is::<Location>(invocation.location);
    }
}
