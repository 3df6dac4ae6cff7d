//! The runtime as plain memory on the host: no pool, no batch, and nothing deferred.

/// The length of every tensor.
pub const LENGTH: usize = 4;

/// What a read must give. Of two inputs, a result takes the later state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Value,
    /// It came from a buffer that was destroyed, perhaps before the work was submitted.
    ValueOrError,
    /// It was spoiled, and the application has been told and has let go of the buffer.
    Anything,
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub value: f32,
    pub state: State,
    /// A bit for each of the application's buffers that it depends on through work that may be
    /// unsubmitted.
    pub unsubmitted: u64,
}

impl Cell {
    pub fn holding(value: f32) -> Self {
        Self {
            value,
            state: State::Value,
            unsubmitted: 0,
        }
    }

    pub fn spoiled() -> Self {
        Self {
            state: State::Error,
            ..Self::holding(f32::NAN)
        }
    }

    fn inherit(&mut self, source: Self) {
        self.state = self.state.max(source.state);
        self.unsubmitted |= source.unsubmitted;
    }
}

pub struct Memory {
    pub cells: Vec<Cell>,
    /// The bit that stands for it if it is a buffer of the application's, or 0.
    pub bit: u64,
    pub is_destroyed: bool,
}

/// Where a tensor lies.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub memory: usize,
    pub first: usize,
}

impl Place {
    pub fn overlaps(self, other: Self) -> bool {
        self.memory == other.memory && self.first.abs_diff(other.first) < LENGTH
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Formula {
    Negate,
    Gather([u32; LENGTH]),
    /// The source reversed, in place of the target or added to it.
    Reverse {
        accumulates: bool,
    },
    /// A user's kernel, of which the runtime knows only what it binds.
    Increment,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub formula: Formula,
    pub source: Place,
    pub target: Place,
}

#[derive(Default)]
pub struct Host {
    pub memories: Vec<Memory>,
}

impl Host {
    pub fn allocate(&mut self, cells: Vec<Cell>, bit: u64) -> Place {
        self.memories.push(Memory {
            cells,
            bit,
            is_destroyed: false,
        });
        Place {
            memory: self.memories.len() - 1,
            first: 0,
        }
    }

    pub fn cells(&mut self, place: Place) -> &mut [Cell] {
        &mut self.memories[place.memory].cells[place.first..][..LENGTH]
    }

    pub fn is_destroyed(&self, place: Place) -> bool {
        self.memories[place.memory].is_destroyed
    }

    /// Returns all of a place as one cell, since an error in any element spoils all that is
    /// computed from it.
    pub fn summary(&mut self, place: Place) -> Cell {
        let mut summary = if self.is_destroyed(place) {
            Cell::spoiled()
        } else {
            Cell::holding(0.0)
        };
        summary.unsubmitted = self.memories[place.memory].bit;
        for &cell in self.cells(place).iter() {
            summary.inherit(cell);
        }
        summary
    }

    pub fn run(&mut self, operation: Operation) {
        let Operation {
            formula,
            source,
            target,
        } = operation;
        let mut inherited = self.summary(source);
        match formula {
            Formula::Increment => inherited.inherit(self.summary(target)),
            Formula::Gather(indices) if indices.contains(&(LENGTH as u32)) => {
                inherited.state = State::Error
            }
            _ => {}
        }
        let input = self.cells(source).to_vec();
        for (index, cell) in self.cells(target).iter_mut().enumerate() {
            let old = std::mem::replace(cell, inherited);
            cell.value = match formula {
                Formula::Negate => -input[index].value,
                Formula::Gather(indices) => input
                    .get(indices[index] as usize)
                    .map_or(f32::NAN, |cell| cell.value),
                Formula::Reverse { accumulates: false } => input[LENGTH - 1 - index].value,
                Formula::Reverse { accumulates: true } => {
                    cell.inherit(old);
                    input[LENGTH - 1 - index].value + old.value
                }
                Formula::Increment => input[index].value + 1.0,
            };
        }
    }

    fn all_cells(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.memories
            .iter_mut()
            .flat_map(|memory| &mut memory.cells)
    }

    pub fn note_submitted(&mut self) {
        for cell in self.all_cells() {
            cell.unsubmitted = 0;
        }
    }

    pub fn destroy(&mut self, memory: usize) {
        self.memories[memory].is_destroyed = true;
        let bit = self.memories[memory].bit;
        for cell in self.all_cells() {
            if cell.unsubmitted & bit != 0 {
                cell.state = cell.state.max(State::ValueOrError);
            }
        }
    }
}
