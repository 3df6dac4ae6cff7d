//! Finds rows that sum up the others. They are fitted like any other, since only the user can be
//! sure.
//!
//! A row is found by its numbers, by its label, or by both where either alone is too often chance:
//! "Total Recall" is a film, "Average" may be a rating, and 3 is the sum of 0, 1 and 2.

use super::Table;
use std::collections::{BTreeMap, HashMap};

const SUM_WORDS: [&str; 7] = [
    "total", "totals", "subtotal", "sum", "overall", "gesamt", "summe",
];
const MEAN_WORDS: [&str; 3] = ["mean", "average", "avg"];
/// The relative error that a sum may have, since a spreadsheet adds the exact values and saves them
/// rounded.
const ROUNDING: f64 = 2e-3;
/// The fewest terms of a sum. A value is too often the sum of fewer by chance.
const MIN_TERMS: usize = 3;
/// The number of rows of sums, means and the like that may stand under the data.
const MAX_FOOTER_ROWS: usize = 5;
const MAX_NOTES: usize = 5;
const ADVICE: &str = "it is fitted as data, so remove it if it is none";

/// A cell with a word such as "total" in it.
pub struct Label {
    row: usize,
    text: String,
    means_sum: bool,
    /// Whether the cell says nothing else.
    is_bare: bool,
}

impl Label {
    pub fn of(cell: &str, row: usize) -> Option<Self> {
        let mut words = cell.split(|letter: char| !letter.is_alphabetic());
        let word = words.find(|word| is_among(&SUM_WORDS, word) || is_among(&MEAN_WORDS, word))?;
        let is_bare = is_among(&[word, "grand total"], cell.trim_end_matches(':'));
        Some(Self {
            row,
            text: cell.into(),
            means_sum: is_among(&SUM_WORDS, word),
            is_bare,
        })
    }
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// A description of each row that was found, by its index.
type Findings = BTreeMap<usize, String>;

pub fn notes(table: &Table, labels: &[Label]) -> Vec<String> {
    let mut findings = Findings::new();
    // The numbers are the better evidence, so what they show replaces what a label does.
    find_labelled(table, labels, &mut findings);
    find_footer(table, &mut findings);
    find_sum_of_all_others(table, &mut findings);

    let mut notes = Vec::new();
    for (&index, finding) in findings.iter().take(MAX_NOTES) {
        let line = table.lines[index];
        let is_last = index + 1 == table.row_count();
        let row = if is_last {
            format!("last row (line {line})")
        } else {
            format!("row on line {line}")
        };
        notes.push(format!("the {row} {finding}; {ADVICE}"));
    }
    if findings.len() > MAX_NOTES {
        notes.push(format!(
            "{} rows in all look like sums or means",
            findings.len()
        ));
    }
    notes
}

/// Finds rows by their labels. A bare label that occurs once is believed, and any other must be
/// borne out by the rows above it.
fn find_labelled(table: &Table, labels: &[Label], findings: &mut Findings) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for label in labels {
        *counts.entry(&label.text).or_default() += 1;
    }
    let mut above = Sums::new(table);
    let mut group = Sums::new(table);
    let mut next_row = 0;
    for label in labels {
        for index in next_row..label.row {
            if !findings.contains_key(&index) {
                above.add(table.row(index));
                group.add(table.row(index));
            }
        }
        next_row = label.row;
        let values = table.row(label.row);
        let response = table.response_column;
        let bears_out = |sums: &Sums| {
            let is_sum = sums.terms[response] > 1 && sums.has_sum_in(response, values);
            sums.has_mean(values) || (label.means_sum && is_sum)
        };
        let is_believed = label.is_bare && counts[label.text.as_str()] == 1;
        if is_believed || bears_out(&group) || bears_out(&above) {
            findings.insert(label.row, format!("is labelled `{}`", label.text));
            group = Sums::new(table);
        }
    }
}

/// Finds a sum among the last rows, and any mean beside it. A mean alone may be the centre of a
/// design.
fn find_footer(table: &Table, findings: &mut Findings) {
    let rows = table.row_count();
    let mut above = Sums::new(table);
    for start in 0..rows {
        if start + MAX_FOOTER_ROWS >= rows
            && let Some(total) = total_in_footer(table, &above, start)
        {
            for index in start..rows {
                if above.has_mean(table.row(index)) {
                    findings.insert(index, "is the mean of the data above it".into());
                }
            }
            let summed = if total + 1 == rows {
                "the others"
            } else {
                "the data above it"
            };
            findings.insert(total, format!("is the sum of {summed}"));
            return;
        }
        above.add(table.row(start));
    }
}

/// Returns the first row from `start` on that holds the sums `above`, if only their means come
/// before it.
fn total_in_footer(table: &Table, above: &Sums, start: usize) -> Option<usize> {
    for index in start..table.row_count() {
        let values = table.row(index);
        if above.has_sum(values, table.response_column) {
            return Some(index);
        }
        if !above.has_mean(values) {
            return None;
        }
    }
    None
}

/// Finds a sum that stands first, or that sorting has moved among the data.
fn find_sum_of_all_others(table: &Table, findings: &mut Findings) {
    let mut all = Sums::new(table);
    for index in 0..table.row_count() {
        all.add(table.row(index));
    }
    let response = table.response_column;
    for index in 0..table.row_count() {
        let values = table.row(index);
        if is_rounding_of(values[response], all.sums[response] - values[response])
            && all.without(values).has_sum(values, response)
        {
            findings.insert(index, "is the sum of the others".into());
        }
    }
}

/// The sums of some rows, column by column.
#[derive(Clone)]
struct Sums {
    sums: Vec<f64>,
    /// The number of values other than 0 in each sum.
    terms: Vec<usize>,
    rows: usize,
}

impl Sums {
    fn new(table: &Table) -> Self {
        Self {
            sums: vec![0.0; table.names.len()],
            terms: vec![0; table.names.len()],
            rows: 0,
        }
    }

    fn add(&mut self, values: &[f64]) {
        for (column, &value) in values.iter().enumerate() {
            self.sums[column] += value;
            self.terms[column] += usize::from(value != 0.0);
        }
        self.rows += 1;
    }

    fn without(&self, values: &[f64]) -> Self {
        let mut others = self.clone();
        for (column, &value) in values.iter().enumerate() {
            others.sums[column] -= value;
            others.terms[column] -= usize::from(value != 0.0);
        }
        others.rows -= 1;
        others
    }

    /// Returns whether the row holds the sum of one column. Centred columns add up to 0, so a 0
    /// shows nothing.
    fn has_sum_in(&self, column: usize, values: &[f64]) -> bool {
        values[column] != 0.0 && is_rounding_of(values[column], self.sums[column])
    }

    /// Returns whether the row holds the sums of the response and of most columns. Rates and years
    /// are not added up.
    fn has_sum(&self, values: &[f64], response: usize) -> bool {
        let is_sum =
            |column: usize| self.terms[column] >= MIN_TERMS && self.has_sum_in(column, values);
        if !is_sum(response) {
            return false;
        }
        let summed_columns = (0..values.len()).filter(|&column| is_sum(column)).count();
        2 * summed_columns > values.len()
    }

    /// Returns whether the row holds the mean of every column.
    fn has_mean(&self, values: &[f64]) -> bool {
        let is_mean =
            |column: usize| is_rounding_of(values[column], self.sums[column] / self.rows as f64);
        self.rows >= MIN_TERMS && (0..values.len()).all(is_mean)
    }
}

/// Returns whether `value` is near to `exact`, or is `exact` rounded to at most three decimals.
fn is_rounding_of(value: f64, exact: f64) -> bool {
    const SCALES: [f64; 4] = [1.0, 1e1, 1e2, 1e3];
    let error = (value - exact).abs();
    if error <= ROUNDING * value.abs() {
        return true;
    }
    let rounds_to_value = |scale: &f64| (exact * scale).round() / scale == value;
    error <= 0.5 && value != 0.0 && SCALES.iter().any(rounds_to_value)
}
