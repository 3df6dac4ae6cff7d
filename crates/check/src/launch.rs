//! What is known of a dispatch.

use crate::{Finding, Kind};
use std::ops::RangeInclusive;

/// The numbers that a kernel is launched with. Whatever is not given is unknown, and a proof holds
/// for every value of it. Without [`workgroups`](Self::workgroups) the check is a lint: it judges
/// what the shader alone decides.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) workgroups: Option<[u32; 3]>,
    pub(crate) lengths: Vec<Length>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) formulas: Vec<Formula>,
    pub(crate) preconditions: Vec<String>,
    pub(crate) writes_all: Vec<String>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) subgroup_sizes: RangeInclusive<u32>,
    pub(crate) allowances: Vec<Allowance>,
    pub(crate) limits: Option<Limits>,
    pub(crate) is_observed: bool,
}

/// The length of one binding's runtime-sized array.
#[derive(Clone, Debug)]
pub(crate) struct Length {
    pub variable: String,
    pub elements: u32,
}

/// The value of one scalar, such as `params.n`.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub path: String,
    pub value: f64,
}

/// A range or an expression, which is read once the shader is known.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub subject: Subject,
    pub text: String,
}

/// What a formula gives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Workgroups,
    Length(String),
    Value(String),
    TextureSize(String),
}

/// The names of two bindings that share a buffer.
#[derive(Clone, Debug)]
pub(crate) struct Alias {
    pub first: String,
    pub second: String,
}

/// The caller's word that findings of one kind are only warnings.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    pub kind: Kind,
    /// The one variable that the allowance covers, or `None` if it covers all.
    pub variable: Option<String>,
    /// Whether it covers only loads whose values are discarded.
    pub is_for_discarded: bool,
}

/// What a device accepts. The default is the most that common devices do. A limit of `None` is not
/// checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The workgroup size along each axis.
    pub workgroup_size: [u32; 3],
    /// The invocations of one workgroup.
    pub workgroup_invocations: u32,
    /// The workgroup memory, in bytes.
    pub workgroup_bytes: u32,
    /// The workgroups along each axis.
    pub workgroups: u32,
    /// The iterations, over all the loops of one invocation, after which the driver silently ends
    /// them.
    pub loop_iterations: Option<u64>,
    /// The size of one storage binding, in bytes.
    pub storage_binding_bytes: Option<u64>,
    /// The size of one uniform binding, in bytes.
    pub uniform_binding_bytes: Option<u64>,
    /// The storage buffers of one entry point.
    pub storage_buffers: Option<u32>,
    /// The uniform buffers of one entry point.
    pub uniform_buffers: Option<u32>,
    /// The bind groups.
    pub bind_groups: Option<u32>,
    /// The sampled textures of one entry point.
    pub sampled_textures: Option<u32>,
    /// The storage textures of one entry point.
    pub storage_textures: Option<u32>,
    /// The samplers of one entry point.
    pub samplers: Option<u32>,
    /// The longest side of a texture of one, of two and of three dimensions.
    pub texture_sides: Option<[u32; 3]>,
    /// The layers of a texture array.
    pub texture_layers: Option<u32>,
    /// Whether barriers and subgroup operations must keep WGSL's uniformity rules, as in a browser.
    pub needs_uniformity: bool,
}

impl Limits {
    /// Returns WebGPU's default limits and rules, which every browser's device meets.
    pub fn webgpu() -> Self {
        Self {
            workgroup_size: [256, 256, 64],
            workgroup_invocations: 256,
            workgroup_bytes: 16 << 10,
            workgroups: 65_535,
            loop_iterations: None,
            storage_binding_bytes: Some(128 << 20),
            uniform_binding_bytes: Some(64 << 10),
            storage_buffers: Some(8),
            uniform_buffers: Some(12),
            bind_groups: Some(4),
            sampled_textures: Some(16),
            storage_textures: Some(4),
            samplers: Some(16),
            texture_sides: Some([8192, 8192, 2048]),
            texture_layers: Some(256),
            needs_uniformity: true,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            workgroup_size: [1024; 3],
            workgroup_invocations: 1024,
            workgroup_bytes: 64 << 10,
            workgroups: 65_535,
            loop_iterations: None,
            storage_binding_bytes: None,
            uniform_binding_bytes: None,
            storage_buffers: None,
            uniform_buffers: None,
            bind_groups: None,
            sampled_textures: None,
            storage_textures: None,
            samplers: None,
            texture_sides: None,
            texture_layers: None,
            needs_uniformity: false,
        }
    }
}

impl Default for Launch {
    fn default() -> Self {
        Self::new()
    }
}

impl Launch {
    /// Returns a launch of which nothing is known.
    pub fn new() -> Self {
        Self {
            workgroups: None,
            lengths: Vec::new(),
            settings: Vec::new(),
            formulas: Vec::new(),
            preconditions: Vec::new(),
            writes_all: Vec::new(),
            aliases: Vec::new(),
            subgroup_sizes: 4..=128,
            allowances: Vec::new(),
            limits: None,
            is_observed: false,
        }
    }

    /// Gives the number of workgroups along each axis.
    #[must_use]
    pub fn workgroups(mut self, counts: [u32; 3]) -> Self {
        self.workgroups = Some(counts);
        self.formulas
            .retain(|formula| formula.subject != Subject::Workgroups);
        self
    }

    /// Gives the element count of a binding's runtime-sized array.
    #[must_use]
    pub fn len(mut self, variable: &str, elements: u32) -> Self {
        self.formulas.retain(
            |formula| !matches!(&formula.subject, Subject::Length(name) if name == variable),
        );
        self.lengths.push(Length {
            variable: variable.into(),
            elements,
        });
        self
    }

    /// Gives one scalar in a uniform, an immediate or read-only storage: `params.n`, `dims.x`,
    /// `sizes[2]`. It also gives a texture's `image.levels` or `image.samples`.
    #[must_use]
    pub fn set(mut self, path: &str, value: impl Into<f64>) -> Self {
        self.formulas
            .retain(|formula| !matches!(&formula.subject, Subject::Value(name) if name == path));
        self.settings.push(Setting {
            path: path.into(),
            value: value.into(),
        });
        self
    }

    /// Gives one to three workgroup counts, with commas between them. Each is a *formula*: an
    /// integer expression of other sizes, such as `(size.x + 15) / 16`, or a range such as `1..=64`.
    /// A proof then holds for every launch in the ranges, and a fault names one that fails.
    ///
    /// ```
    /// # use wgsure_check::Launch;
    /// let every_image = Launch::new()
    ///     .set_formula("size.x", "1..=4096")
    ///     .set_formula("size.y", "1..=4096")
    ///     .len_formula("pixels", "size.x * size.y")
    ///     .workgroups_formula("(size.x + 15) / 16, (size.y + 15) / 16");
    /// ```
    #[must_use]
    pub fn workgroups_formula(self, counts: &str) -> Self {
        self.with_formula(Subject::Workgroups, counts)
    }

    /// Does what [`len`](Self::len) does, with a [formula](Self::workgroups_formula).
    #[must_use]
    pub fn len_formula(self, variable: &str, elements: &str) -> Self {
        self.with_formula(Subject::Length(variable.into()), elements)
    }

    /// Does what [`set`](Self::set) does for a 32-bit integer, with a
    /// [formula](Self::workgroups_formula).
    #[must_use]
    pub fn set_formula(self, path: &str, value: &str) -> Self {
        self.with_formula(Subject::Value(path.into()), value)
    }

    /// Gives a texture's size as `W`, `WxH` or `WxHxD`, where `D` is the depth or the layers. Each
    /// part is a number or a [formula](Self::workgroups_formula).
    #[must_use]
    pub fn texture_size(self, variable: &str, size: &str) -> Self {
        self.with_formula(Subject::TextureSize(variable.into()), size)
    }

    fn with_formula(mut self, subject: Subject, text: &str) -> Self {
        self.formulas.retain(|formula| formula.subject != subject);
        let text = text.into();
        self.formulas.push(Formula { subject, text });
        self
    }

    /// Promises something that holds when the kernel starts: a comparison such as
    /// `columns[] < arrayLength(&x)`, where `[]` stands for every element; `sorted(v)`; or
    /// `distinct(v)`. Nothing tests the promise, and a report lists it if it rests on it.
    #[must_use]
    pub fn require(mut self, precondition: &str) -> Self {
        self.preconditions.push(precondition.into());
        self
    }

    /// Demands that every element or texel of a variable be written.
    #[must_use]
    pub fn writes_all(mut self, variable: &str) -> Self {
        self.writes_all.push(variable.into());
        self
    }

    /// Says that two bindings share a buffer. Bindings are otherwise taken to be apart.
    #[must_use]
    pub fn aliased(mut self, first: &str, second: &str) -> Self {
        self.aliases.push(Alias {
            first: first.into(),
            second: second.into(),
        });
        self
    }

    /// Gives the subgroup sizes that the device may choose: powers of two, 4 to 128 by default.
    #[must_use]
    pub fn subgroup_sizes(mut self, sizes: RangeInclusive<u32>) -> Self {
        self.subgroup_sizes = sizes;
        self
    }

    /// Turns findings of this kind into warnings, on one variable or on all. The shader must have
    /// that variable.
    #[must_use]
    pub fn allow(mut self, kind: Kind, variable: Option<&str>) -> Self {
        self.allowances.push(Allowance {
            kind,
            variable: variable.map(String::from),
            is_for_discarded: false,
        });
        self
    }

    /// Turns an out-of-range load into a warning if `select` provably discards its value, on one
    /// variable or on all.
    #[must_use]
    pub fn allow_discarded_loads(mut self, variable: Option<&str>) -> Self {
        self.allowances.push(Allowance {
            kind: Kind::OutOfBounds,
            variable: variable.map(String::from),
            is_for_discarded: true,
        });
        self
    }

    /// Gives the limits of the device.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Says that the launch was seen in a running program. A failure that needs particular buffer
    /// contents, or particular workgroup counts out of a range, is then undecided.
    #[doc(hidden)]
    #[must_use]
    pub fn observed(mut self) -> Self {
        self.is_observed = true;
        self
    }

    /// Returns it with `change` applied to each count, length and setting that is a `u32`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_each_size(mut self, mut change: impl FnMut(u32) -> u32) -> Self {
        self.workgroups = self.workgroups.map(|counts| counts.map(&mut change));
        for length in &mut self.lengths {
            length.elements = change(length.elements);
        }
        for setting in &mut self.settings {
            if f64::from(setting.value as u32) == setting.value {
                setting.value = change(setting.value as u32).into();
            }
        }
        self
    }

    /// Returns whether an allowance makes a warning of `finding`. No allowance can make up for a
    /// check that was cut short.
    pub(crate) fn excuses(&self, finding: &Finding) -> bool {
        let covers = |allowance: &Allowance| {
            allowance.covers(finding.kind, finding.variable.as_deref())
                && (finding.discarded || !allowance.is_for_discarded)
        };
        finding.kind != Kind::Limit && self.allowances.iter().any(covers)
    }

    /// Returns whether an allowance covers all findings of `kind` on `variable`.
    pub(crate) fn allows(&self, kind: Kind, variable: Option<&str>) -> bool {
        let mut allowances = self.allowances.iter();
        allowances.any(|allowance| allowance.covers(kind, variable) && !allowance.is_for_discarded)
    }
}

impl Allowance {
    fn covers(&self, kind: Kind, variable: Option<&str>) -> bool {
        let only = self.variable.as_deref();
        self.kind == kind && (only.is_none() || only == variable)
    }
}
