//! Finds rows that sum up the others. They are fitted like any other, since only the user can be
//! sure.
//!
//! A row is found by its numbers, by its label, or by both where either alone is too often chance:
//! "Total Recall" is a film, "Average" may be a rating, and 3 is the sum of 0, 1 and 2.

use super::spool::Spool;
use super::sums::Sums;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, VecDeque};

const SUM_WORDS: [&str; 7] = [
    "total", "totals", "subtotal", "sum", "overall", "gesamt", "summe",
];
const MEAN_WORDS: [&str; 3] = ["mean", "average", "avg"];
/// The number of rows of sums, means and the like that may stand under the data.
const MAX_FOOTER_ROWS: usize = 5;
const MAX_NOTES: usize = 5;
/// Only this many rows and labels are remembered, so that memory does not grow with the file.
const MAX_REMEMBERED: usize = 10_000;
const ADVICE: &str = "it is fitted as data, so remove it if it is none";

/// A cell with a word such as "total" in it.
struct Label<'a> {
    text: &'a str,
    means_sum: bool,
    /// Whether the cell says nothing else.
    is_bare: bool,
}

impl<'a> Label<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let mut words = text.split(|letter: char| !letter.is_alphabetic());
        let word = words.find(|word| is_among(&SUM_WORDS, word) || is_among(&MEAN_WORDS, word))?;
        Some(Self {
            text,
            means_sum: is_among(&SUM_WORDS, word),
            is_bare: is_among(&[word, "grand total"], text.trim_end_matches(':')),
        })
    }
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}

#[derive(Default)]
struct LastRow {
    line: usize,
    values: Vec<f64>,
}

/// What is known of the rows so far.
pub struct Totals {
    width: usize,
    response: usize,
    /// A description of each row that was found, by its line.
    findings: BTreeMap<usize, String>,
    /// The bare labels so far, each with the line of the finding that rests on it alone.
    bare_labels: HashMap<String, Option<usize>>,
    /// The sums of the rows that no label has singled out.
    unlabelled: Sums,
    /// The sums of those since the last row that one has.
    group: Sums,
    /// The last rows, which may be a footer.
    last_rows: VecDeque<LastRow>,
    /// The sums of the rows before those.
    above_last_rows: Sums,
}

impl Totals {
    pub fn new(width: usize, response: usize) -> Self {
        Self {
            width,
            response,
            findings: BTreeMap::new(),
            bare_labels: HashMap::new(),
            unlabelled: Sums::new(width),
            group: Sums::new(width),
            last_rows: VecDeque::new(),
            above_last_rows: Sums::new(width),
        }
    }

    /// Takes the next row, with the cells of it that are not fitted.
    pub fn add<'a>(&mut self, line: usize, values: &[f64], cells: impl Iterator<Item = &'a str>) {
        let mut is_singled_out = false;
        for label in cells.filter_map(Label::of) {
            is_singled_out |= self.judge(&label, line, values);
        }
        if is_singled_out {
            self.group = Sums::new(self.width);
        } else {
            self.unlabelled.add(values);
            self.group.add(values);
        }

        let mut row = LastRow::default();
        if self.last_rows.len() == MAX_FOOTER_ROWS
            && let Some(oldest) = self.last_rows.pop_front()
        {
            self.above_last_rows.add(&oldest.values);
            row = oldest;
        }
        row.line = line;
        values.clone_into(&mut row.values);
        self.last_rows.push_back(row);
    }

    /// Returns the notes, once all the `rows` have been added.
    pub fn into_notes(mut self, rows: &mut Spool) -> Result<Vec<String>> {
        // The numbers are the better evidence, so what they show replaces what a label does.
        self.find_footer();
        self.find_sum_of_all_others(rows)?;

        let last_line = self.last_rows.back().map(|row| row.line);
        let mut notes = Vec::new();
        for (&line, finding) in self.findings.iter().take(MAX_NOTES) {
            let row = if Some(line) == last_line {
                format!("last row (line {line})")
            } else {
                format!("row on line {line}")
            };
            notes.push(format!("the {row} {finding}; {ADVICE}"));
        }
        let count = self.findings.len();
        if count >= MAX_REMEMBERED {
            notes.push(format!("at least {count} rows look like sums or means"));
        } else if count > MAX_NOTES {
            notes.push(format!("{count} rows in all look like sums or means"));
        }
        Ok(notes)
    }

    fn remember(&mut self, line: usize, finding: String) {
        if self.findings.len() < MAX_REMEMBERED {
            self.findings.insert(line, finding);
        }
    }

    /// Returns whether a label singles out its row. A bare label is believed until it occurs again,
    /// and any other must be borne out by the rows above it.
    fn judge(&mut self, label: &Label, line: usize, values: &[f64]) -> bool {
        let bears_out = |sums: &Sums| {
            sums.has_mean(values)
                || (label.means_sum && sums.has_sum_of_responses(values, self.response))
        };
        let is_borne_out = bears_out(&self.group) || bears_out(&self.unlabelled);
        let mut is_believed = false;
        if let Some(believed_line) = self.bare_labels.get_mut(label.text) {
            if let Some(earlier) = believed_line.take() {
                self.findings.remove(&earlier);
            }
        } else if label.is_bare && self.bare_labels.len() < MAX_REMEMBERED {
            let believed_line = (!is_borne_out).then_some(line);
            self.bare_labels.insert(label.text.into(), believed_line);
            is_believed = true;
        }
        if is_borne_out || is_believed {
            self.remember(line, format!("is labelled `{}`", label.text));
        }
        is_borne_out || is_believed
    }

    /// Finds a sum among the last rows, and any mean beside it. A mean alone may be the centre of a
    /// design.
    fn find_footer(&mut self) {
        let mut above = self.above_last_rows.clone();
        let mut footer = &*self.last_rows.make_contiguous();
        while let Some((first, rest)) = footer.split_first() {
            if let Some(total) = total_in_footer(footer, &above, self.response) {
                for row in footer.iter().filter(|row| above.has_mean(&row.values)) {
                    let finding = "is the mean of the data above it";
                    self.findings.insert(row.line, finding.into());
                }
                let finding = if total + 1 == footer.len() {
                    "is the sum of the others"
                } else {
                    "is the sum of the data above it"
                };
                self.findings.insert(footer[total].line, finding.into());
                return;
            }
            above.add(&first.values);
            footer = rest;
        }
    }

    /// Finds a sum that stands first, or that sorting has moved among the data.
    fn find_sum_of_all_others(&mut self, rows: &mut Spool) -> Result<()> {
        let mut all = self.above_last_rows.clone();
        for row in &self.last_rows {
            all.add(&row.values);
        }
        rows.for_each(|line, values| {
            if all.has_sum_of_others(values, self.response) {
                self.remember(line, "is the sum of the others".into());
            }
            Ok(())
        })
    }
}

/// Returns the index of the first row that holds the sums `above`, if only their means come before
/// it.
fn total_in_footer(footer: &[LastRow], above: &Sums, response: usize) -> Option<usize> {
    for (index, row) in footer.iter().enumerate() {
        if above.has_sum(&row.values, response) {
            return Some(index);
        }
        if !above.has_mean(&row.values) {
            return None;
        }
    }
    None
}
