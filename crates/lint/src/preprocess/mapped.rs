//! Text that knows where in the authors' files each stretch of it came from.

use std::ops::Range;
use wgsure_check::internal::{FileSpan, Origin};

#[derive(Clone)]
pub struct Mapped {
    pub text: String,
    /// There is at least one, and the first starts at zero.
    pub origins: Vec<Origin>,
}

impl Mapped {
    /// Returns an empty text that stands at the start of `file`.
    pub fn new(file: usize) -> Self {
        let place = FileSpan { file, range: 0..0 };
        Self {
            text: String::new(),
            origins: vec![Origin { start: 0, place }],
        }
    }

    pub fn place_of(&self, range: Range<usize>) -> FileSpan {
        Origin::resolve(&self.origins, range)
    }

    /// Appends text that was copied from `place`, or that stands for it.
    pub fn push(&mut self, text: &str, place: FileSpan) {
        let start = self.text.len();
        self.text.push_str(text);
        let last = self.origins.last_mut().expect("there is always an origin");
        let is_copy = |length: usize, place: &FileSpan| length == place.range.len();
        let continues_last = is_copy(start - last.start, &last.place)
            && is_copy(text.len(), &place)
            && last.place.file == place.file
            && last.place.range.end == place.range.start;
        if continues_last {
            last.place.range.end = place.range.end;
        } else if !text.is_empty() {
            self.origins.push(Origin { start, place });
        }
    }

    /// Appends text of our own, which stands at the end of what came before.
    pub fn push_glue(&mut self, text: &str) {
        let last = &self.origins[self.origins.len() - 1].place;
        let place = FileSpan {
            file: last.file,
            range: last.range.end..last.range.end,
        };
        self.push(text, place);
    }

    /// Appends a stretch of another text.
    pub fn copy(&mut self, other: &Self, range: Range<usize>) {
        let later = other
            .origins
            .partition_point(|origin| origin.start <= range.start);
        let cuts = other.origins[later..].iter().map(|origin| origin.start);
        let mut start = range.start;
        for end in cuts.take_while(|&cut| cut < range.end).chain([range.end]) {
            self.push(&other.text[start..end], other.place_of(start..end));
            start = end;
        }
    }
}
