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
    pub(crate) aliases: Vec<Alias>,
    pub(crate) subgroup_sizes: RangeInclusive<u32>,
    pub(crate) allowances: Vec<Allowance>,
    pub(crate) limits: Option<Limits>,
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
            aliases: Vec::new(),
            subgroup_sizes: 4..=128,
            allowances: Vec::new(),
            limits: None,
        }
    }

    /// Gives the number of workgroups along each axis.
    #[must_use]
    pub fn workgroups(mut self, counts: [u32; 3]) -> Self {
        self.workgroups = Some(counts);
        self
    }

    /// Gives the element count of a binding's runtime-sized array.
    #[must_use]
    pub fn len(mut self, variable: &str, elements: u32) -> Self {
        self.lengths.push(Length {
            variable: variable.into(),
            elements,
        });
        self
    }

    /// Gives one scalar in a uniform, an immediate or read-only storage: `params.n`, `dims.x`,
    /// `sizes[2]`.
    #[must_use]
    pub fn set(mut self, path: &str, value: impl Into<f64>) -> Self {
        self.settings.push(Setting {
            path: path.into(),
            value: value.into(),
        });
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
        });
        self
    }

    /// Gives the limits of the device.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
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
        finding.kind != Kind::Limit && self.allows(finding.kind, finding.variable.as_deref())
    }

    /// Returns whether an allowance covers findings of `kind` on `variable`.
    pub(crate) fn allows(&self, kind: Kind, variable: Option<&str>) -> bool {
        self.allowances.iter().any(|allowance| {
            let only = allowance.variable.as_deref();
            allowance.kind == kind && (only.is_none() || only == variable)
        })
    }
}
