//! A view as stretches of bytes, which is what copies and bindings take.

use crate::{TensorDesc, WORD_BYTES};

/// Runs of bytes of equal length. A kernel sees them end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    /// Where the first run starts.
    pub offset: u64,
    /// The length of each run.
    pub run_bytes: u64,
    /// How the run repeats, from the outermost level in. It is empty if there is one run.
    pub repeats: Vec<Repeat>,
}

/// One level of the repetition of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    /// The number of repetitions, which is 2 or more.
    pub count: u64,
    /// The bytes from the start of one repetition to that of the next.
    pub step: u64,
}

impl Runs {
    /// Returns the elements of `view` in row-major order, in as few runs as its inner dimensions
    /// allow.
    pub fn of_elements(view: &TensorDesc) -> Self {
        if view.is_empty() {
            return Self::of_span(view);
        }
        let element_bytes = view.element().bytes();
        let mut run_bytes = element_bytes;
        let mut repeats = Vec::new();
        for (&size, &stride) in view.shape().iter().zip(view.strides()).rev() {
            let count = size as u64;
            let step = stride as u64 * element_bytes;
            if repeats.is_empty() && step == run_bytes {
                run_bytes *= count;
            } else if count > 1 {
                repeats.insert(0, Repeat { count, step });
            }
        }
        Self {
            offset: view.offset() as u64 * element_bytes,
            run_bytes,
            repeats,
        }
    }

    /// Returns one run from the first element of `view` to its last, with the gaps between.
    pub fn of_span(view: &TensorDesc) -> Self {
        // The offset of an empty view may lie past the end of its memory.
        let offset = if view.is_empty() { 0 } else { view.offset() };
        Self {
            offset: offset as u64 * view.element().bytes(),
            run_bytes: view.span_bytes(),
            repeats: Vec::new(),
        }
    }

    /// Returns the whole words that hold the runs, or `None` if no copy could put those end to end.
    pub fn in_whole_words(&self) -> Option<Self> {
        let is_whole = |bytes: u64| bytes.is_multiple_of(WORD_BYTES);
        let repeats_in_words = |repeat: &Repeat| is_whole(repeat.step) && is_whole(self.run_bytes);
        (is_whole(self.offset) && self.repeats.iter().all(repeats_in_words)).then(|| Self {
            run_bytes: self.run_bytes.next_multiple_of(WORD_BYTES),
            ..self.clone()
        })
    }

    /// Returns the total length of the runs.
    pub fn bytes(&self) -> u64 {
        self.run_bytes * Repeat::run_count(&self.repeats)
    }
}

impl Repeat {
    /// Returns how many runs `repeats` make.
    #[inline]
    pub fn run_count(repeats: &[Self]) -> u64 {
        repeats.iter().map(|repeat| repeat.count).product()
    }

    /// Returns how many bytes after the first run the one of this number starts.
    #[inline]
    pub fn start_of_run(repeats: &[Self], number: u64) -> u64 {
        let mut start = 0;
        let mut rest = number;
        for repeat in repeats.iter().rev() {
            start += rest % repeat.count * repeat.step;
            rest /= repeat.count;
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ElementType;

    /// Returns where each element lies, in row-major order, by the definition of a view.
    fn places(view: &TensorDesc) -> Vec<u64> {
        let mut places = vec![view.offset()];
        for (&size, &stride) in view.shape().iter().zip(view.strides()) {
            let row = |start: usize| (0..size).map(move |index| start + index * stride);
            places = places.into_iter().flat_map(row).collect();
        }
        places.into_iter().map(|place| 8 * place as u64).collect()
    }

    #[test]
    fn the_runs_of_a_view_are_its_elements_in_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let shape: Vec<usize> = (0..rng.usize(0..=5)).map(|_| rng.usize(1..=4)).collect();
            let mut view = TensorDesc::dense(ElementType::U64, &shape).unwrap();
            for (dimension, &size) in shape.iter().enumerate() {
                if rng.bool() {
                    let start = rng.usize(0..size);
                    view = view.narrowed(dimension, start..rng.usize(start..=size));
                }
            }
            let runs = Runs::of_elements(&view);
            let mut found = Vec::new();
            for number in 0..Repeat::run_count(&runs.repeats) {
                let start = runs.offset + Repeat::start_of_run(&runs.repeats, number);
                found.extend((start..start + runs.run_bytes).step_by(8));
            }
            assert_eq!(found, places(&view), "{view:?}");
            assert_eq!(runs.repeats.is_empty(), view.is_contiguous(), "{view:?}");
        }
    }
}
