//! The public model: loading it, and running it with a program for each set of shapes.

use crate::compile::{Binding, Pause, Program};
use crate::data::map_storage;
use crate::error::ensure;
use crate::execute::{Checks, Context};
use crate::graph::Graph;
use crate::load::{self, Folders, Loaded};
use crate::programs::Programs;
use crate::signature::{self, ValueInfo};
use crate::value::Place;
use crate::{Outputs, Result, Value};
use rten_onnx::onnx::ModelProto;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wgsure::{Gpu, Precision};

/// A value on which a shape depends has at most this many elements.
const MAX_SHAPE_ELEMENTS: usize = 1 << 16;

/// How a model is loaded and run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    precision: Precision,
    weights_folder: Option<PathBuf>,
}

impl Options {
    /// Starts with exact arithmetic, and with external weights beside the model's file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the arithmetic that products and convolutions of f32 may use. Any but the default needs
    /// a `Gpu` that was opened with [`cooperative_matrices`](wgsure::GpuOptions::cooperative_matrices)
    /// to have an effect.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Sets the folder in which external weights lie. Without one, a model from bytes can have none.
    #[must_use]
    pub fn weights_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            weights_folder: Some(folder.into()),
            ..self
        }
    }
}

/// An ONNX model whose weights are on a device. Threads may share it.
pub struct Model {
    graph: Graph,
    inputs: Vec<ValueInfo>,
    outputs: Arc<[ValueInfo]>,
    weight_files: Vec<PathBuf>,
    programs: Programs,
    context: Context,
}

impl Model {
    /// Loads a file, with any external weights in its folder.
    pub fn open(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(gpu, path, &Options::new())
    }

    /// Does as [`open`](Self::open), as `options` say.
    pub fn open_with(gpu: &Gpu, path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let proto = load::parse_file(path.as_ref())?;
        Self::new(gpu, proto, Folders::of_model(path.as_ref())?, options)
    }

    /// Loads the contents of a file.
    pub fn from_bytes(gpu: &Gpu, bytes: &[u8]) -> Result<Self> {
        Self::from_bytes_with(gpu, bytes, &Options::new())
    }

    /// Does as [`from_bytes`](Self::from_bytes), as `options` say.
    pub fn from_bytes_with(gpu: &Gpu, bytes: &[u8], options: &Options) -> Result<Self> {
        Self::new(gpu, load::parse_bytes(bytes)?, Folders::default(), options)
    }

    fn new(gpu: &Gpu, proto: ModelProto, own_folders: Folders, options: &Options) -> Result<Self> {
        let folders = options
            .weights_folder
            .as_deref()
            .map_or(Ok(own_folders), Folders::of_folder)?;
        let context = Context::new(gpu, options.precision);
        let Loaded {
            graph,
            inputs,
            outputs,
        } = load::load(&context, proto, &folders)?;
        Ok(Self {
            graph,
            inputs,
            outputs: outputs.into(),
            weight_files: folders.into_files_read(),
            programs: Programs::default(),
            context,
        })
    }

    /// Returns the inputs that a run needs.
    pub fn inputs(&self) -> &[ValueInfo] {
        &self.inputs
    }

    /// Returns the outputs that a run gives.
    pub fn outputs(&self) -> &[ValueInfo] {
        &self.outputs
    }

    /// Returns the files that its external weights were read from.
    pub fn weight_files(&self) -> impl Iterator<Item = &Path> {
        self.weight_files.iter().map(PathBuf::as_path)
    }

    /// Runs it on a value for each of its inputs, by name.
    ///
    /// It does not wait for the GPU, unless a shape or a branch depends on what the device
    /// computes. The first run with some shapes compiles the model for them, and may build
    /// pipelines.
    pub fn run<'a, N: AsRef<str>>(
        &self,
        inputs: impl IntoIterator<Item = (N, &'a Value)>,
    ) -> Result<Outputs> {
        let mut bindings = self.bind(inputs.into_iter())?;
        let mut checks = Checks::default();
        let mut position = 0;
        loop {
            let program = self
                .programs
                .get(&self.context, &self.graph, position, &bindings)?;
            bindings = self
                .context
                .execute(&self.graph, &program, &bindings, &mut checks)?;
            let Some(pause) = program.pause else {
                return self.finished(&program, bindings);
            };
            self.read_back(pause, &mut bindings)
                .map_err(|error| error.at(&self.graph.nodes[pause.position].name))?;
            position = pause.position;
        }
    }

    fn bind<'a>(
        &self,
        inputs: impl Iterator<Item = (impl AsRef<str>, &'a Value)>,
    ) -> Result<Vec<Binding>> {
        let values = signature::matched(&self.inputs, inputs)?;
        let bind = |(&id, value)| Binding {
            id,
            value,
            is_known: false,
        };
        Ok(self.graph.inputs.iter().zip(values).map(bind).collect())
    }

    pub(crate) fn compile(&self, inputs: &[Value]) -> Result<()> {
        let names = self.inputs.iter().map(|input| &input.name);
        Program::new(&self.graph, 0, &self.bind(names.zip(inputs))?).map(drop)
    }

    /// Brings to the host the value that a program paused for.
    fn read_back(&self, pause: Pause, bindings: &mut [Binding]) -> Result<()> {
        for binding in bindings
            .iter_mut()
            .filter(|binding| binding.id == pause.wanted)
        {
            let len: usize = binding.value.shape().iter().product();
            ensure!(
                len <= MAX_SHAPE_ELEMENTS,
                TooLarge,
                "its shape depends on {len} numbers, which is past the limit of {MAX_SHAPE_ELEMENTS}"
            );
            binding.value = Value::on_host(&self.context.gpu, binding.value.constant()?);
            binding.is_known = true;
        }
        Ok(())
    }

    /// Gives each output memory in row-major order that is neither a weight's nor an input's, so
    /// that no later write to the one can change the other.
    fn finished(&self, program: &Program, bindings: Vec<Binding>) -> Result<Outputs> {
        let mut values = Vec::with_capacity(bindings.len());
        for ((binding, output), declared) in bindings
            .into_iter()
            .zip(&program.outputs)
            .zip(self.outputs.iter())
        {
            let mut value = binding.value;
            ensure!(
                value.data_type == declared.data_type,
                Invalid,
                "the model declares the output {declared}, but computes {}",
                value.data_type
            );
            if let Place::Device { tensor, .. } = &mut value.place {
                let is_shared = program.base_of(output.instruction).op.is_given();
                *tensor = map_storage!(&*tensor, |view| if is_shared {
                    view.copy()?
                } else {
                    view.contiguous()?
                });
            }
            values.push(value);
        }
        Ok(Outputs::new(self.outputs.clone(), values))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("inputs", &self.inputs)
            .field("outputs", &self.outputs)
            .finish_non_exhaustive()
    }
}
