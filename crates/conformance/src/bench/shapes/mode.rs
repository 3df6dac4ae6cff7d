//! The precisions in which a shape can be timed.

use serde::Serialize;
use std::fmt;
use std::str::FromStr;
use wgsure::Precision;

/// How our side computes a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The default: f32 arithmetic, or whatever a call from host data uses.
    Exact,
    /// The accuracy of f32, with matrix units allowed.
    Split,
    /// The accuracy of TF32, with matrix units allowed.
    Reduced,
    /// Tensors of f16, with sums in f32.
    F16,
}

impl Mode {
    /// Every mode, in the order of the rows.
    pub const ALL: [Self; 4] = [Self::Exact, Self::Split, Self::Reduced, Self::F16];

    fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Split => "split",
            Self::Reduced => "reduced",
            Self::F16 => "f16",
        }
    }

    /// Tells whether the mode times a line that starts with `kind`.
    pub(super) fn applies_to(self, kind: &str) -> bool {
        match self {
            Self::Exact => kind != "split",
            Self::Split | Self::Reduced => matches!(kind, "matmul" | "split" | "conv"),
            Self::F16 => matches!(kind, "matmul" | "gemv" | "conv" | "maxpool"),
        }
    }

    pub(super) fn needs_matrix_units(self) -> bool {
        self.precision() != Precision::Exact
    }

    pub(super) fn precision(self) -> Precision {
        match self {
            Self::Exact | Self::F16 => Precision::Exact,
            Self::Split => Precision::SplitF16,
            Self::Reduced => Precision::Reduced,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|mode| mode.name() == name);
        found.ok_or_else(|| format!("the modes are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
