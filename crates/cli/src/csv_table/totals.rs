//! Rows that sum up the others. They are fitted like any other, since only the user can be sure.
//!
//! A row is found by its numbers, by its label, or by both where either alone is too often chance: "Total Recall" is
//! a film, "Average" may be a rating, and 3 is the sum of 0, 1 and 2.

use super::Table;
use std::collections::{BTreeMap, HashMap};

const SUM_WORDS: [&str; 7] = [
    "total", "totals", "subtotal", "sum", "overall", "gesamt", "summe",
];
const MEAN_WORDS: [&str; 3] = ["mean", "average", "avg"];
/// A spreadsheet adds the exact values, and saves them rounded.
const ROUNDING: f64 = 2e-3;
/// A value is too often the sum of fewer by chance.
const MIN_TERMS: usize = 3;
/// How many rows of sums, means and the like may stand under the data.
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
        let is_among =
            |words: &[&str], word: &str| words.iter().any(|known| word.eq_ignore_ascii_case(known));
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

/// For each row that was found, what the note says of it.
type Findings = BTreeMap<usize, String>;

pub fn notes(table: &Table, labels: &[Label]) -> Vec<String> {
    let mut findings = Findings::new();
    // The numbers are the better evidence, so what they show replaces what a label does.
    find_labelled(table, labels, &mut findings);
    find_footer(table, &mut findings);
    find_sum_of_all_others(table, &mut findings);

    let mut notes = Vec::new();
    for (&at, finding) in findings.iter().take(MAX_NOTES) {
        let line = table.lines[at];
        let is_last = at + 1 == table.lines.len();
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

/// A bare label that occurs once is believed. Any other must be borne out by the rows above it.
fn find_labelled(table: &Table, labels: &[Label], findings: &mut Findings) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for label in labels {
        *counts.entry(&label.text).or_default() += 1;
    }
    let mut above = Sums::new(table);
    let mut group = Sums::new(table);
    let mut next_row = 0;
    for label in labels {
        for at in next_row..label.row {
            if !findings.contains_key(&at) {
                above.add(row(table, at));
                group.add(row(table, at));
            }
        }
        next_row = label.row;
        let values = row(table, label.row);
        let bears_out = |sums: &Sums| {
            let key = table.key_column;
            sums.has_mean(values)
                || (label.means_sum && sums.terms[key] > 1 && sums.has_sum_in(key, values))
        };
        if (label.is_bare && counts[label.text.as_str()] == 1)
            || bears_out(&group)
            || bears_out(&above)
        {
            findings.insert(label.row, format!("is labelled `{}`", label.text));
            group = Sums::new(table);
        }
    }
}

/// Finds a sum among the last rows, and any mean beside it. A mean alone may be the centre of a design.
fn find_footer(table: &Table, findings: &mut Findings) {
    let rows = table.lines.len();
    let mut above = Sums::new(table);
    for start in 0..rows {
        if start + MAX_FOOTER_ROWS >= rows
            && let Some(total) =
                (start..rows).find(|&at| above.has_sum(row(table, at), table.key_column))
            && (start..total).all(|at| above.has_mean(row(table, at)))
        {
            for at in start..rows {
                if above.has_mean(row(table, at)) {
                    findings.insert(at, "is the mean of the data above it".into());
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
        above.add(row(table, start));
    }
}

/// Finds a sum that stands first, or that sorting has moved among the data.
fn find_sum_of_all_others(table: &Table, findings: &mut Findings) {
    let mut all = Sums::new(table);
    for at in 0..table.lines.len() {
        all.add(row(table, at));
    }
    let key = table.key_column;
    for at in 0..table.lines.len() {
        let values = row(table, at);
        if is_rounding_of(values[key], all.sums[key] - values[key])
            && all.without(values).has_sum(values, key)
        {
            findings.insert(at, "is the sum of the others".into());
        }
    }
}

fn row(table: &Table, at: usize) -> &[f64] {
    &table.values[at * table.names.len()..][..table.names.len()]
}

/// The sums of some rows, column by column.
#[derive(Clone)]
struct Sums {
    sums: Vec<f64>,
    /// How many values other than 0 each sum has.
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

    /// Centred columns add up to 0, so a 0 shows nothing.
    fn has_sum_in(&self, column: usize, values: &[f64]) -> bool {
        values[column] != 0.0 && is_rounding_of(values[column], self.sums[column])
    }

    /// Rates and years are not added up, so it is enough that the response and most other columns are.
    fn has_sum(&self, values: &[f64], response: usize) -> bool {
        let is_sum =
            |&column: &usize| self.terms[column] >= MIN_TERMS && self.has_sum_in(column, values);
        is_sum(&response) && 2 * (0..values.len()).filter(is_sum).count() > values.len()
    }

    fn has_mean(&self, values: &[f64]) -> bool {
        let is_mean = |(&value, sum): (&f64, &f64)| is_rounding_of(value, sum / self.rows as f64);
        self.rows >= MIN_TERMS && values.iter().zip(&self.sums).all(is_mean)
    }
}

/// Whether `value` is near to `exact`, or is `exact` rounded to a few decimals.
fn is_rounding_of(value: f64, exact: f64) -> bool {
    let error = (value - exact).abs();
    let rounds_to_value = |scale: &f64| (exact * scale).round() / scale == value;
    error <= ROUNDING * value.abs()
        || (error <= 0.5 && value != 0.0 && [1.0, 1e1, 1e2, 1e3].iter().any(rounds_to_value))
}
