//! Shader modules and compute pipelines.

use super::binding::StatedGroups;
use super::errors::catching;
use super::{Real, naga, wgpu};
use crate::pipeline::{Pipeline, Recipe};
use crate::watcher::Watcher;
use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::error::Error;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use wgpu::custom::*;
use wgsure_plan::saved::SavedDevice;

const NO_NAME: &str = "unnamed shader";

pub struct ShaderModule {
    real: wgpu::ShaderModule,
    name: String,
    source: Source,
    checks: wgpu::ShaderRuntimeChecks,
}

enum Source {
    Wgsl(Arc<str>),
    Naga(Box<naga::Module>),
    Other,
}

wraps!(ShaderModule: wgpu::ShaderModule, DispatchShaderModule);

impl ShaderModuleInterface for ShaderModule {
    fn get_compilation_info(&self) -> Pin<Box<dyn ShaderCompilationInfoFuture>> {
        Box::pin(self.real.get_compilation_info())
    }
}

fn name_or<'a>(label: wgpu::Label<'a>, otherwise: &'a str) -> &'a str {
    label.filter(|label| !label.is_empty()).unwrap_or(otherwise)
}

impl ShaderModule {
    pub fn create(
        device: &wgpu::Device,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        let is_compute = |entry: &naga::EntryPoint| entry.stage == naga::ShaderStage::Compute;
        let source = match &descriptor.source {
            wgpu::ShaderSource::Wgsl(text) => Source::Wgsl(text.as_ref().into()),
            wgpu::ShaderSource::Naga(module) if module.entry_points.iter().any(is_compute) => {
                Source::Naga(Box::new(module.as_ref().clone()))
            }
            _ => Source::Other,
        };
        DispatchShaderModule::custom(Self {
            name: name_or(descriptor.label, NO_NAME).into(),
            source,
            checks,
            // SAFETY: these are the checks that the application has asked for.
            real: unsafe { device.create_shader_module_trusted(descriptor, checks) },
        })
    }

    pub fn passed_through(
        real: wgpu::ShaderModule,
        label: wgpu::Label<'_>,
    ) -> DispatchShaderModule {
        DispatchShaderModule::custom(Self {
            real,
            name: name_or(label, NO_NAME).into(),
            source: Source::Other,
            checks: wgpu::ShaderRuntimeChecks::unchecked(),
        })
    }
}

/// Writes one entry point of `module` as WGSL, with its overrides set. naga may rename either kind, so
/// the text has only that entry point, and no override.
fn wgsl_of(
    module: &naga::Module,
    descriptor: &wgpu::ComputePipelineDescriptor<'_>,
) -> Result<String, Box<dyn Error>> {
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .subgroup_stages(naga::valid::ShaderStages::all())
        .subgroup_operations(naga::valid::SubgroupOperationSet::all())
        .validate(module)?;
    let stage = naga::ShaderStage::Compute;
    let first = module
        .entry_points
        .iter()
        .find(|entry| entry.stage == stage);
    let entry = descriptor
        .entry_point
        .or(first.map(|entry| entry.name.as_str()));
    let constants = descriptor.compilation_options.constants.iter();
    let constants = constants
        .map(|&(name, value)| (name.into(), value))
        .collect();
    let (module, info) =
        process_overrides(module, &info, entry.map(|entry| (stage, entry)), &constants)?;
    let mut module = module.into_owned();
    module.overrides.clear();
    Ok(naga::back::wgsl::write_string(
        &module,
        &info,
        naga::back::wgsl::WriterFlags::empty(),
    )?)
}

fn recipe_of(descriptor: &wgpu::ComputePipelineDescriptor<'_>, device: SavedDevice) -> Recipe {
    let shader = descriptor.module.as_custom::<ShaderModule>();
    let shader_name = shader.map_or(NO_NAME, |shader| &shader.name);
    let options = &descriptor.compilation_options;
    let mut recipe = Recipe {
        label: name_or(descriptor.label, shader_name).into(),
        shader_name: shader_name.into(),
        wgsl: Err("its shader was not given to the layer as WGSL or as naga's IR".into()),
        entry: descriptor.entry_point.map(String::from),
        overrides: Vec::new(),
        zeroes_workgroup_memory: options.zero_initialize_workgroup_memory,
        device,
    };
    match shader.map(|shader| &shader.source) {
        Some(Source::Wgsl(text)) => {
            recipe.wgsl = Ok(text.clone());
            let constants = options.constants.iter();
            recipe.overrides = constants
                .map(|(name, value)| (name.to_string(), value.to_bits()))
                .collect();
        }
        Some(Source::Naga(module)) => {
            let written = wgsl_of(module, descriptor).map(Arc::from);
            recipe.wgsl =
                written.map_err(|error| format!("naga cannot write its shader as WGSL: {error}"));
            recipe.entry = None;
        }
        Some(Source::Other) | None => {}
    }
    recipe
}

pub struct ComputePipeline {
    pub real: wgpu::ComputePipeline,
    pub watched: Arc<Pipeline>,
    /// It has none if wgpu derived it from the shader.
    pub layout: Option<wgpu::PipelineLayout>,
    groups: StatedGroups,
    checks: wgpu::ShaderRuntimeChecks,
    /// Whether it was checked at its own subgroup size alone, which another pipeline need not have.
    has_own_subgroup_size: bool,
    without_loop_counter: OnceLock<Option<wgpu::ComputePipeline>>,
}

wraps!(ComputePipeline: wgpu::ComputePipeline, DispatchComputePipeline);

impl ComputePipelineInterface for ComputePipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.groups
            .wrap(index, self.real.get_bind_group_layout(index))
    }

    since_31! {
        forward! {
            fn get_subgroup_size(&self) -> Option<u32>;
        }
    }
}

impl ComputePipeline {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
        described: &SavedDevice,
        watcher: &Watcher,
    ) -> DispatchComputePipeline {
        let layout = descriptor.layout.map(Real::real);
        let real = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            layout,
            module: descriptor.module.real(),
            cache: descriptor.cache.map(Real::real),
            ..descriptor.clone()
        });
        before_31! {
            let subgroup_size: Option<u32> = None;
        }
        since_31! {
            let tells = device.features().contains(wgpu::Features::COMPUTE_PIPELINE_SUBGROUP_SIZE);
            let subgroup_size = tells.then(|| real.get_subgroup_size()).flatten();
        }
        let described = SavedDevice {
            subgroup_sizes: subgroup_size.map_or(described.subgroup_sizes, |size| [size; 2]),
            ..*described
        };
        let shader = descriptor.module.as_custom::<ShaderModule>();
        DispatchComputePipeline::custom(Self {
            real,
            watched: watcher.pipeline(recipe_of(descriptor, described)),
            layout: layout.cloned(),
            groups: StatedGroups::of(descriptor.layout),
            checks: shader.map_or(wgpu::ShaderRuntimeChecks::unchecked(), |shader| {
                shader.checks
            }),
            has_own_subgroup_size: subgroup_size.is_some(),
            without_loop_counter: OnceLock::new(),
        })
    }

    /// Returns the same pipeline without wgpu's loop counter, if it has one to lose. Only a launch
    /// whose loops are proved to end may run on it.
    pub fn without_loop_counter(&self, device: &wgpu::Device) -> Option<&wgpu::ComputePipeline> {
        let build = || {
            let depends_on_size = self.watched.program()?.kernel.depends_on_subgroup_size();
            if !self.checks.force_loop_bounding || self.has_own_subgroup_size && depends_on_size {
                return None;
            }
            let (pipeline, error) = catching(device, || self.build_without_loop_counter(device));
            pipeline.filter(|_| error.is_none())
        };
        self.without_loop_counter.get_or_init(build).as_ref()
    }

    fn build_without_loop_counter(&self, device: &wgpu::Device) -> Option<wgpu::ComputePipeline> {
        let recipe = &self.watched.recipe;
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(&recipe.shader_name),
            source: wgpu::ShaderSource::Wgsl(recipe.wgsl.as_deref().ok()?.into()),
        };
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..self.checks
        };
        // SAFETY: this is the text that was checked, and a submission picks this pipeline only for a
        // launch whose loops are proved to end.
        let module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        Some(
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&recipe.label),
                layout: self.layout.as_ref(),
                module: &module,
                entry_point: recipe.entry.as_deref(),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &recipe.overrides(),
                    zero_initialize_workgroup_memory: recipe.zeroes_workgroup_memory,
                },
                cache: None,
            }),
        )
    }
}

plain_wrapper!(PipelineCache, DispatchPipelineCache);

impl PipelineCacheInterface for PipelineCache {
    forward! {
        fn get_data(&self) -> Option<Vec<u8>>;
    }
}
