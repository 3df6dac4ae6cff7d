//! The caller's own WGSL, bound by name.

use crate::dispatch::{Arguments, Bound, Words, admit, launch_key};
use crate::pipeline::Compiled;
use crate::program::{Policy, Program};
use crate::region::{Region, Staged};
use crate::{Element, Error, Gpu, Result, Tensor};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;
use wgpu::naga::{Scalar, ScalarKind};
use wgsure_check::internal::{self, Binding, BindingSpace};
use wgsure_check::{Kind, Report, Shader};

/// Which of wgpu's run-time checks a kernel keeps. Each one goes only at a launch that is proved
/// not to need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunTimeChecks {
    /// All of them, whatever is proved: for shaders that are not trusted.
    All,
    /// All but the counter in every loop, which is the costly one.
    #[default]
    AllButLoopCounter,
    /// Only those that the proof does not make needless.
    Unproved,
}

/// How [`Gpu::kernel_with`] reads a shader and treats its verdicts.
#[derive(Clone, Debug, Default)]
pub struct KernelOptions {
    name: Option<String>,
    entry: Option<String>,
    overrides: Vec<(String, f64)>,
    policy: Policy,
}

impl KernelOptions {
    /// The only compute entry point, with its overrides at their defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The file name that diagnostics show.
    #[must_use]
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The entry point, where the shader has several.
    #[must_use]
    pub fn entry(mut self, entry: &str) -> Self {
        self.entry = Some(entry.into());
        self
    }

    /// The value of an `override`.
    #[must_use]
    pub fn set_override(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.overrides.push((name.into(), value.into()));
        self
    }

    /// Refuses an undecided launch. By default it runs with all run-time checks and a logged warning.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.policy.is_strict = strict;
        self
    }

    /// Turns findings of this kind into warnings, on one variable or on all.
    #[must_use]
    pub fn allow(mut self, kind: Kind, variable: Option<&str>) -> Self {
        self.policy.allowances.push((kind, variable.map(String::from)));
        self
    }

    /// Which of wgpu's run-time checks stay on.
    #[must_use]
    pub fn run_time_checks(mut self, checks: RunTimeChecks) -> Self {
        self.policy.checks = checks;
        self
    }
}

/// A compute entry point of your own. Keep it: it holds its pipelines and its verdicts.
#[derive(Clone)]
pub struct Kernel {
    gpu: Gpu,
    compiled: Arc<Compiled>,
}

impl Gpu {
    /// Reads WGSL with one compute entry point.
    pub fn kernel(&self, wgsl: &str) -> Result<Kernel> {
        self.kernel_with(wgsl, &KernelOptions::new())
    }

    /// Reads WGSL as `options` say.
    pub fn kernel_with(&self, wgsl: &str, options: &KernelOptions) -> Result<Kernel> {
        let name = options.name.as_deref().unwrap_or("kernel.wgsl");
        let overrides: Vec<_> = options.overrides.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        let kernel = Shader::parse(name, wgsl)?.kernel(options.entry.as_deref(), &overrides)?;
        let program = Program::new(kernel, options.policy.clone(), &self.shared.profile);
        Ok(Kernel { gpu: self.clone(), compiled: Arc::new(Compiled::new(&self.shared, name, program)?) })
    }
}

impl Kernel {
    /// Starts a call with nothing bound.
    pub fn call(&self) -> Call<'_> {
        Call { kernel: self, given: Vec::with_capacity(self.compiled.program.bindings.len()) }
    }

    /// Starts a call with [`Call::bind`].
    pub fn bind<'a>(&'a self, variable: &'a str, tensor: impl Bindable<'a>) -> Call<'a> {
        self.call().bind(variable, tensor)
    }

    /// Starts a call with [`Call::uniform`].
    pub fn uniform<'a>(&'a self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Call<'a> {
        self.call().uniform(variable, value)
    }

    /// The workgroup size, with overrides applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.compiled.program.kernel.workgroup_size()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({}, {})", self.compiled.label, self.compiled.program.kernel.entry())
    }
}

/// `&Tensor<T>`, or `&mut Tensor<T>` for a variable that the kernel writes.
pub trait Bindable<'a>: sealed::Sealed<'a> {}

mod sealed {
    pub trait Sealed<'a> {
        fn given(self) -> Given<'a>;
    }

    pub enum Given<'a> {
        Tensor { region: super::Region<'a>, scalar: super::Scalar, is_mutable: bool },
        Bytes(smallvec::SmallVec<[u8; 64]>),
    }
}
use sealed::Given;

impl<'a, T: Element> Bindable<'a> for &'a Tensor<T> {}
impl<'a, T: Element> sealed::Sealed<'a> for &'a Tensor<T> {
    fn given(self) -> Given<'a> {
        Given::Tensor { region: self.into(), scalar: T::SCALAR, is_mutable: false }
    }
}

impl<'a, T: Element> Bindable<'a> for &'a mut Tensor<T> {}
impl<'a, T: Element> sealed::Sealed<'a> for &'a mut Tensor<T> {
    fn given(self) -> Given<'a> {
        Given::Tensor { region: (&*self).into(), scalar: T::SCALAR, is_mutable: true }
    }
}

/// A [`Kernel`] and what is bound to it so far.
#[must_use = "nothing runs until `dispatch_workgroups`"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    given: Vec<(&'a str, Given<'a>)>,
}

impl<'a> Call<'a> {
    /// Binds a tensor to a storage or uniform variable. The checker knows its length, not its contents.
    pub fn bind(mut self, variable: &'a str, tensor: impl Bindable<'a>) -> Self {
        self.given.push((variable, tensor.given()));
        self
    }

    /// Gives a uniform or an immediate its value, in WGSL's layout. The checker knows its 32-bit
    /// integers, so a new one is a new check.
    pub fn uniform(mut self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Self {
        self.given.push((variable, Given::Bytes(SmallVec::from_slice(bytemuck::bytes_of(value)))));
        self
    }

    /// Checks the launch and records it. The report may hold warnings, or be undecided; a fault is
    /// [`Error::Refused`].
    pub fn dispatch_workgroups(self, workgroups: [u32; 3]) -> Result<Arc<Report>> {
        let (Kernel { gpu, compiled }, arguments) = (self.kernel, self.arguments()?);
        let bindings = compiled.program.bindings.iter().zip(&arguments);
        let regions =
            bindings.filter_map(
                |(binding, argument)| {
                    if let Bound::Buffer(region) = argument { Some((binding, *region)) } else { None }
                },
            );
        regions.clone().try_for_each(|(_, region)| crate::gpu::require_same(gpu, &region.storage.gpu))?;
        let must_move = |binding: &Binding, region: &Region<'_>| {
            let is_written_beside = |(other, theirs): (&Binding, Region<'_>)| {
                other.space == BindingSpace::ReadWrite
                    && region.storage.shares_buffer(theirs.storage)
                    && !region.overlaps(&theirs)
            };
            region.storage.is_callers()
                && (binding.space == BindingSpace::Uniform || regions.clone().any(is_written_beside))
        };
        // The tensors themselves are judged first, since their copies would hide an overlap.
        let admitted = admit(gpu, compiled, workgroups, &arguments)?;
        let staged = regions
            .clone()
            .map(|(binding, region)| Staged::new(region, true, must_move(binding, &region)))
            .collect::<Result<SmallVec<[_; 8]>>>()?;
        let report = if staged.iter().any(Staged::is_copy) {
            let mut copies = staged.iter().map(Staged::bound);
            let moved: Arguments<_> = arguments
                .iter()
                .map(|argument| argument.with_buffer(|| copies.next().expect("one for each buffer")))
                .collect();
            admit(gpu, compiled, workgroups, &moved)?.record()?
        } else {
            admitted.record()?
        };
        for ((_, written), staged) in regions.clone().zip(&staged).filter(|((binding, _), _)| binding.is_written) {
            staged.write_back()?;
            regions.clone().for_each(|(_, source)| written.storage.doubts.inherit(&source.storage.doubts));
        }
        Ok(report)
    }

    fn arguments(&self) -> Result<Arguments<Region<'a>>> {
        let Kernel { gpu, compiled } = self.kernel;
        let program = &compiled.program;
        for (at, (name, _)) in self.given.iter().enumerate() {
            if !program.kernel.declares(name) {
                let names: Vec<_> = program.bindings.iter().map(|binding| binding.name.as_str()).collect();
                return Err(Error::Binding(format!(
                    "{} has no variable `{name}`; it takes: {}",
                    compiled.label,
                    names.join(", ")
                )));
            }
            if self.given[..at].iter().any(|(other, _)| other == name) {
                return Err(Error::Binding(format!("`{name}` is bound twice")));
            }
        }
        let argument = |binding: &Binding| {
            let given = self.given.iter().find(|(name, _)| *name == binding.name).map(|(_, given)| given);
            fit(binding, given, gpu).map_err(|problem| Error::Binding(format!("`{}` {problem}", binding.name)))
        };
        program.bindings.iter().map(argument).collect()
    }
}

fn fit<'a>(binding: &Binding, given: Option<&Given<'a>>, gpu: &Gpu) -> Result<Bound<Region<'a>>, String> {
    let (size, is_storage) =
        (binding.fixed_bytes as usize, matches!(binding.space, BindingSpace::ReadOnly | BindingSpace::ReadWrite));
    if !is_storage && size as u64 > gpu.shared.limits.max_uniform_buffer_binding_size.min(64 << 10) {
        return Err(format!("has {size} bytes, too many for a uniform; put it in storage"));
    }
    match given {
        None => Err(format!(
            "is not bound; give it with `.{}(\"{}\", ..)`",
            if is_storage { "bind" } else { "uniform" },
            binding.name
        )),
        Some(Given::Bytes(_)) if is_storage => Err("is in storage; bind a tensor to it".into()),
        Some(Given::Bytes(bytes)) => {
            // Padding at the end may be left out, or added up to a multiple of 16.
            let least = binding.fields.last().map_or(size, |last| 4 * last.word + 4);
            if !(least..=size.next_multiple_of(16)).contains(&bytes.len()) {
                return Err(format!("has {size} bytes in WGSL's layout, but the value has {}", bytes.len()));
            }
            let mut words = Words::from_elem(0, size.div_ceil(4));
            let used = bytes.len().min(size);
            bytemuck::cast_slice_mut(&mut words)[..used].copy_from_slice(&bytes[..used]);
            Ok(Bound::Values { words, withheld: 0 })
        }
        Some(Given::Tensor { .. }) if binding.space == BindingSpace::Immediate => {
            Err("is an immediate; give its value with `.uniform`".into())
        }
        Some(Given::Tensor { is_mutable: false, .. }) if binding.is_written => {
            Err("is written by the kernel; bind it with `&mut`".into())
        }
        Some(&Given::Tensor { region, scalar, .. }) => {
            // Rust's tensors have no f16, and core WGSL has no 64-bit types: both travel as u32.
            let fits = |declared: Scalar| {
                declared == scalar
                    || declared == Scalar::U32 && scalar.width == 8
                    || declared == Scalar::F16 && scalar == Scalar::U32
            };
            if let internal::Element::All(declared) = binding.element
                && !fits(declared)
            {
                return Err(format!("holds {}, but its tensor holds {}", type_name(declared), type_name(scalar)));
            }
            let limit = gpu.shared.profile.max_binding_bytes;
            match binding.stride {
                _ if region.bytes() > limit => Err(format!(
                    "has {} bytes, past this device's limit of {limit} for one binding; bind it in parts",
                    region.bytes()
                )),
                Some(stride) if region.bytes().saturating_sub(size as u64) % u64::from(stride) != 0 => Err(format!(
                    "has elements of {stride} bytes, and a tensor of {} bytes is not a whole number of them",
                    region.bytes()
                )),
                _ => Ok(Bound::Buffer(region)),
            }
        }
    }
}

fn type_name(scalar: Scalar) -> String {
    let letter = match scalar.kind {
        ScalarKind::Sint => 'i',
        ScalarKind::Uint => 'u',
        _ => 'f',
    };
    format!("{letter}{}", 8 * scalar.width)
}

/// What a dispatch does to get its verdict, without the dispatch.
pub fn judge_only(call: &Call<'_>, workgroups: [u32; 3]) -> Result<Arc<Report>> {
    let Kernel { gpu, compiled } = call.kernel;
    compiled.program.admit(&launch_key(&compiled.program, workgroups, &call.arguments()?)?, &gpu.shared.tally.checks)
}
