//! A kernel of the caller's on one device, with all that it keeps between calls.

use super::layout::{self, HostType};
use super::options::KernelOptions;
use crate::Result;
use crate::device::Backend;
use crate::launch::PipelineSet;
use crate::memory::Memory;
use std::any::TypeId;
use std::sync::{Arc, OnceLock};
use wgsure_check::internal::ContentsTest;
use wgsure_check::{Launch, Shader};
use wgsure_plan::Cache;
use wgsure_plan::admission::{LaunchKey, Program, Unguarded};

const MAX_CACHED: usize = 64;

pub struct UserProgram {
    pub pipelines: Arc<PipelineSet>,
    /// The same kernel for grids that take several dispatches.
    cut_pipelines: OnceLock<Arc<PipelineSet>>,
    /// The preconditions that are verified on the GPU.
    verified: Vec<String>,
    tests: Cache<LaunchKey, Arc<[ContentsTest]>>,
    /// What came of comparing a Rust type with the binding of some number.
    layouts: Cache<LayoutKey, Result<(), String>>,
    /// Our own kernels that run before this one, by their entry points.
    helpers: Cache<&'static str, Arc<PipelineSet>>,
    /// It comes last, so that no pipeline outlives the device.
    pub memory: Arc<Memory>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct LayoutKey {
    binding: usize,
    host: TypeId,
    is_element: bool,
}

impl UserProgram {
    pub fn new(memory: &Arc<Memory>, wgsl: &str, options: &KernelOptions) -> Result<Self> {
        let name = options.name.as_deref().unwrap_or("kernel.wgsl");
        let overrides: Vec<_> = options
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        let kernel = Shader::parse(name, wgsl)?.kernel(options.entry.as_deref(), &overrides)?;
        let mut policy = options.policy.clone();
        if memory.device().info().backend == Backend::Gl {
            policy.unguarded = Some(Unguarded::OpenGl);
        }
        let program = Program::new(kernel, policy, memory.device().profile());
        Ok(Self {
            pipelines: pipelines_of(memory, name, program.for_changing_launches())?,
            cut_pipelines: OnceLock::new(),
            verified: options.verified.clone(),
            tests: Cache::new(MAX_CACHED),
            layouts: Cache::new(MAX_CACHED),
            helpers: Cache::new(MAX_CACHED),
            memory: memory.clone(),
        })
    }

    pub fn cut_pipelines(&self) -> Result<&Arc<PipelineSet>> {
        if let Some(pipelines) = self.cut_pipelines.get() {
            return Ok(pipelines);
        }
        let whole = self.pipelines.program();
        let profile = self.memory.device().profile();
        let program = Program::new(whole.kernel.clone(), whole.policy.clone(), profile);
        let program = program.for_changing_launches().cut_into_dispatches(profile);
        let pipelines = pipelines_of(&self.memory, self.pipelines.label(), program)?;
        Ok(self.cut_pipelines.get_or_init(|| pipelines))
    }

    /// Returns an entry point of ours, every launch of which must be proved.
    pub fn helper(&self, file: &str, wgsl: &str, entry: &'static str) -> Result<Arc<PipelineSet>> {
        self.helpers.get_or_make(&entry, || {
            let options = KernelOptions::new().name(file).entry(entry).strict(true);
            Ok(Self::new(&self.memory, wgsl, &options)?.pipelines)
        })
    }

    pub fn verifies_preconditions(&self) -> bool {
        !self.verified.is_empty()
    }

    /// Returns the tests that verify the preconditions of a launch.
    pub fn tests(&self, key: &LaunchKey) -> Result<Arc<[ContentsTest]>> {
        self.tests.get_or_make(key, || {
            let program = self.pipelines.program();
            let mut launch = key.described(&program.bindings).tell(Launch::new());
            for precondition in &self.verified {
                launch = launch.require(precondition);
            }
            match program.kernel.contents_tests(&launch) {
                Ok(tests) => Ok(tests.into()),
                Err(error) => Err(crate::Error::Argument(error.to_string())),
            }
        })
    }

    /// Compares `host` with the binding of this number, or with its elements. An error is the rest of
    /// a sentence that starts with the binding's name.
    pub fn require_layout(
        &self,
        binding: usize,
        host: HostType,
        is_element: bool,
    ) -> Result<(), String> {
        let key = LayoutKey {
            binding,
            host: host.id,
            is_element,
        };
        let compare = || {
            let program = self.pipelines.program();
            let variable = &program.bindings[binding];
            Ok::<_, String>(if is_element {
                layout::require_elements(program.kernel.elements_of(&variable.name), host)
            } else {
                layout::require_fields(&variable.leaves, host)
            })
        };
        self.layouts.get_or_make(&key, compare)?
    }
}

fn pipelines_of(memory: &Memory, name: &str, program: Program) -> Result<Arc<PipelineSet>> {
    let mut pipelines = PipelineSet::new(memory.launcher(), name, program)?;
    // A failure comes again at the dispatch, where the checker has the first word and can name its
    // cause.
    _ = memory.retrying_after_reclaim(|| pipelines.learn_subgroup_size(memory.launcher()));
    Ok(Arc::new(pipelines))
}
