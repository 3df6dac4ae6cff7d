//! A built-in shader as a value: its entry file, its choices of imports and its constants.

use super::ConstantType;
use crate::ElementType;
use crate::admission::Guards;
use crate::step::Named;
use include_dir::{Dir, include_dir};
use rustc_hash::FxBuildHasher;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

/// A folder of WGSL files that is compiled into the program.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// What diagnostics put before each path. It also tells libraries apart.
    pub folder: &'static str,
    /// Returns the text of the file at a path within the folder.
    pub read: fn(&str) -> Option<&'static str>,
}

static COMMON_FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/shaders");

impl Library {
    /// The files that any library may import, and those that the runtime itself needs for views.
    pub const COMMON: Self = Self {
        folder: "crates/plan/shaders",
        read: |path| COMMON_FILES.get_file(path)?.contents_utf8(),
    };
}

impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        self.folder == other.folder
    }
}

impl Eq for Library {}

impl Hash for Library {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.folder.hash(state);
    }
}

/// The value of a constant that a plan sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A `u32`.
    Size(usize),
    /// A `bool`.
    Flag(bool),
    /// A scalar type, or a vector of it.
    Type {
        /// The scalar type.
        element: ElementType,
        /// The number of components, which is 1 for a scalar.
        width: usize,
    },
}

impl Constant {
    pub(super) fn constant_type(self) -> ConstantType {
        match self {
            Self::Size(_) => ConstantType::Size,
            Self::Flag(_) => ConstantType::Flag,
            Self::Type { .. } => ConstantType::Type,
        }
    }

    pub(super) fn needs_f16(self) -> bool {
        matches!(self, Self::Type { element, .. } if element == ElementType::F16)
    }
}

/// Everything that goes into one built-in shader module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub(super) library: Library,
    /// The file with the entry point.
    pub(super) entry: &'static str,
    pub(crate) choices: Vec<&'static str>,
    pub(crate) constants: Vec<Named<Constant>>,
    /// The WGSL of a [`Chain`](crate::Chain), if the shader has one.
    pub(crate) generated: Option<Arc<str>>,
    pub(crate) unrolled_trips: u32,
    pub(crate) kept_guards: Guards,
}

impl Variant {
    pub(crate) fn new(library: Library, entry: &'static str) -> Self {
        Self {
            library,
            entry,
            choices: Vec::new(),
            constants: Vec::new(),
            generated: None,
            unrolled_trips: 0,
            kept_guards: Guards::empty(),
        }
    }

    /// Returns what diagnostics call the file with the entry point.
    pub fn path(&self) -> String {
        format!("{}/{}", self.library.folder, self.entry)
    }
}

/// The text is the WGSL literal or type.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => write!(f, "{size}u"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Type { element, width: 1 } => write!(f, "{element}"),
            Self::Type { element, width } => write!(f, "vec{width}<{element}>"),
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path())?;
        for choice in &self.choices {
            let file_name = choice.rsplit('/').next().unwrap_or(choice);
            write!(f, " +{file_name}")?;
        }
        for Named { name, value } in &self.constants {
            write!(f, " {name}={value}")?;
        }
        if let Some(generated) = &self.generated {
            write!(f, " +chain {:x}", FxBuildHasher.hash_one(generated) as u32)?;
        }
        if self.unrolled_trips > 0 {
            write!(f, ", unrolled up to {} iterations", self.unrolled_trips)?;
        }
        Ok(())
    }
}
