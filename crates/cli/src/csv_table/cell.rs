//! What a cell can hold beside a number: a truth value, or a mark for a missing one.

use super::number::{Decimal, is_number, parse_number};

/// The marks of pandas, R, NumPy, SAS and Stata, databases and Microsoft's C library, and Excel's
/// errors. Letter case does not matter.
const MISSING_MARKS: [&str; 25] = [
    "", ".", "NA", "N/A", "<NA>", "NaN", "-NaN", "NaT", "None", "NULL", "\\N", "1.#IND", "-1.#IND",
    "1.#QNAN", "-1.#QNAN", "#N/A", "#N/A N/A", "#NA", "#NV", "#DIV/0!", "#NAME?", "#NULL!",
    "#NUM!", "#REF!", "#VALUE!",
];

/// Returns the finite number in a cell. True and False are 1 and 0.
pub fn parse_value(cell: &str, decimal: Decimal) -> Option<f64> {
    parse_number(cell, decimal).or_else(|| parse_truth(cell))
}

fn parse_truth(cell: &str) -> Option<f64> {
    if cell.eq_ignore_ascii_case("true") {
        Some(1.0)
    } else if cell.eq_ignore_ascii_case("false") {
        Some(0.0)
    } else {
        None
    }
}

pub fn is_missing(cell: &str) -> bool {
    MISSING_MARKS
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark))
}

/// Returns whether a row of data could hold the cell in a column that is fitted.
pub fn is_like_data(cell: &str) -> bool {
    is_number(cell) || parse_truth(cell).is_some() || is_missing(cell)
}
