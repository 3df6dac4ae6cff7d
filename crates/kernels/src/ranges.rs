//! Cuts a range of indices into runs.

use std::ops::Range;

/// Returns the runs of `length` that make up `whole`, of which the last may be shorter.
pub fn runs_of(whole: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole
        .step_by(length)
        .map(move |start| start..end.min(start + length))
}
