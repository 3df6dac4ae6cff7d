//! The workgroups of a step, and the dispatches that they are cut into.

/// The size of a step along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// This many workgroups.
    Workgroups([usize; 3]),
    /// Enough workgroups, of the size that the shader states, for this many invocations.
    Invocations([usize; 3]),
}

impl Grid {
    /// Returns a grid of at least `count` invocations along x.
    pub fn line_of(count: usize) -> Self {
        Self::Invocations([count, 1, 1])
    }

    pub(crate) fn workgroups(self, workgroup_size: [u32; 3]) -> [usize; 3] {
        match self {
            Self::Workgroups(counts) => counts,
            Self::Invocations(counts) => {
                std::array::from_fn(|axis| counts[axis].div_ceil(workgroup_size[axis] as usize))
            }
        }
    }
}

/// The workgroups of one dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridPart {
    /// The first workgroup, which the shader finds in its uniform `origin`.
    pub origin: [u32; 3],
    /// The number of workgroups along each axis.
    pub workgroups: [u32; 3],
}

impl GridPart {
    /// Cuts it into parts of at most `most` workgroups along each axis.
    pub fn cut_to(self, most: [u32; 3]) -> Vec<Self> {
        let starts = |axis: usize| (0..self.workgroups[axis]).step_by(most[axis] as usize);
        let mut parts = Vec::new();
        for z in starts(2) {
            for y in starts(1) {
                for x in starts(0) {
                    let start = [x, y, z];
                    let size = |axis: usize| most[axis].min(self.workgroups[axis] - start[axis]);
                    parts.push(Self {
                        origin: std::array::from_fn(|axis| self.origin[axis] + start[axis]),
                        workgroups: std::array::from_fn(size),
                    });
                }
            }
        }
        parts
    }

    /// Cuts it into at least `count` parts, as far as it has workgroups. It cuts z first and x
    /// last, since neighbours along x tend to share memory.
    pub fn cut_into(self, count: u32) -> Vec<Self> {
        let mut most = self.workgroups;
        let mut still_wanted = count;
        for axis in (0..3).rev() {
            most[axis] = (self.workgroups[axis] / still_wanted).max(1);
            still_wanted = still_wanted.div_ceil(self.workgroups[axis]);
        }
        self.cut_to(most)
    }
}
