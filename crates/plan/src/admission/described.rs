//! A launch by the names of its variables, as the checker is told it and a file keeps it.

use super::Counts;
use wgsure_check::Launch;

/// What is known of one dispatch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    /// The workgroups.
    pub counts: Counts,
    /// The elements of each runtime-sized array.
    pub lengths: Vec<(String, u32)>,
    /// The integers and the sizes of textures, by paths such as `params.n` and `image.width`.
    pub values: Vec<(String, i64)>,
    /// The pairs of variables that share memory.
    pub aliases: Vec<(String, String)>,
}

impl Described {
    pub(super) fn new(counts: Counts) -> Self {
        Self {
            counts,
            lengths: Vec::new(),
            values: Vec::new(),
            aliases: Vec::new(),
        }
    }

    /// Tells `launch` all of it.
    pub fn tell(&self, launch: Launch) -> Launch {
        let mut launch = match self.counts {
            Counts::UpTo([x, y, z]) if x > 0 && y > 0 && z > 0 => {
                launch.workgroups_formula(&format!("1..={x}, 1..={y}, 1..={z}"))
            }
            counts => launch.workgroups(counts.most()),
        };
        for (variable, length) in &self.lengths {
            launch = launch.len(variable, *length);
        }
        for (path, value) in &self.values {
            launch = launch.set(path, *value as f64);
        }
        for (first, second) in &self.aliases {
            launch = launch.aliased(first, second);
        }
        launch
    }
}
