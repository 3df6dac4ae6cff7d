//! The public handle to a kernel of the caller's.

use super::argument::Bindable;
use super::call::Call;
use super::layout::Layout;
use super::options::KernelOptions;
use super::program::UserProgram;
use crate::Result;
use crate::memory::Memory;
use std::fmt;
use std::sync::Arc;

/// A compute entry point of your own. Keep it: it holds its pipelines and its verdicts.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Arc<UserProgram>,
}

impl Kernel {
    pub(crate) fn new(memory: &Arc<Memory>, wgsl: &str, options: &KernelOptions) -> Result<Self> {
        let program = Arc::new(UserProgram::new(memory, wgsl, options)?);
        Ok(Self { program })
    }

    /// Starts a call with nothing bound.
    pub fn call(&self) -> Call<'_> {
        Call::new(&self.program)
    }

    /// Starts a call with [`Call::bind`].
    pub fn bind<'a>(&'a self, variable: &'a str, tensor: impl Bindable<'a>) -> Call<'a> {
        self.call().bind(variable, tensor)
    }

    /// Starts a call with [`Call::uniform`].
    pub fn uniform<'a>(&'a self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Call<'a> {
        self.call().uniform(variable, value)
    }

    /// Starts a call with [`Call::uniform_struct`].
    pub fn uniform_struct<'a>(
        &'a self,
        variable: &'a str,
        value: &(impl Layout + bytemuck::NoUninit),
    ) -> Call<'a> {
        self.call().uniform_struct(variable, value)
    }

    /// Returns the workgroup size, with overrides applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.program.pipelines.program().kernel.workgroup_size()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pipelines = &self.program.pipelines;
        write!(
            f,
            "Kernel({}, {})",
            pipelines.label(),
            pipelines.program().kernel.entry()
        )
    }
}
