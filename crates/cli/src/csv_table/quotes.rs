//! The CSV reader takes all that follows a stray quote for one cell, rows and all. This finds such quotes.
//!
//! Two stray quotes can make a well-formed cell, and a remark can hold lines that look like rows. Such a cell is
//! refused only where its quotes look stray too, and otherwise gets a note.

use super::number::is_number;
use super::rows::{Row, line_breaks};
use anyhow::{Result, bail};

const ADVICE: &str = "close the quote on that line, or remove it";

/// Refuses a row with a cell that swallows other rows, and gives a note on one that may.
/// `columns` are those in which a row of data has numbers.
pub fn check(row: &Row, delimiter: u8, columns: &[usize]) -> Result<Option<String>> {
    if !row.text.as_bytes().contains(&b'"') {
        return Ok(None);
    }
    let mut note = None;
    let delimiter = char::from(delimiter);
    let line_at = |rest: &str| row.line + line_breaks(&row.text[..row.text.len() - rest.len()]);
    let mut rest = row.text;
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            let first = line_at(rest);
            let Some(after) = after_closing_quote(quoted) else {
                bail!("line {first} opens a quote that is never closed; {ADVICE}");
            };
            let last = line_at(after);
            let ends_cell = after
                .split(delimiter)
                .next()
                .is_none_or(|junk| junk.trim().is_empty());
            if last > first {
                let cell = &quoted[..quoted.len() - after.len() - 1];
                let data = lines_like_data(row.text, delimiter, columns);
                let has_rows = data.len() > 1;
                let hides_rows = has_rows
                    && data[1..]
                        .iter()
                        .any(|line| is_written_as_a_row(line, delimiter))
                    && has_stray_quotes(cell, delimiter, after);
                if !ends_cell || hides_rows {
                    bail!(
                        "line {first} opens a quote that runs on to line {last}, and hides the rows between; {ADVICE}"
                    );
                }
                if has_rows {
                    note = Some(format!(
                        "lines {first} to {last} are one quoted cell, and what looks like rows in it is not fitted; \
                         if they are rows, remove the quotes"
                    ));
                }
            }
            rest = after;
        }
        match rest.split_once(delimiter) {
            Some((_, next)) => rest = next,
            None => return Ok(note),
        }
    }
}

/// Within quotes, two quotes stand for one.
fn after_closing_quote(mut quoted: &str) -> Option<&str> {
    loop {
        let after = quoted.split_once('"')?.1;
        match after.strip_prefix('"') {
            Some(rest) => quoted = rest,
            None => return Some(after),
        }
    }
}

/// The lines that would have a number in each of `columns`, if there were no quotes.
fn lines_like_data<'a>(text: &'a str, delimiter: char, columns: &[usize]) -> Vec<&'a str> {
    let is_data = |line: &&str| {
        let cells = Vec::from_iter(
            line.split(delimiter)
                .map(|cell| cell.trim().trim_matches('"')),
        );
        !columns.is_empty()
            && columns
                .iter()
                .all(|&at| cells.get(at).is_some_and(|cell| is_number(cell)))
    };
    text.split(['\r', '\n']).filter(is_data).collect()
}

/// Prose has a space after each comma, and the commas of `1,250,000` part no cells.
fn is_written_as_a_row(line: &str, delimiter: char) -> bool {
    !line.contains(&format!("{delimiter} ")) && !is_number(line.trim_matches('"'))
}

/// `cell` is what lies between the quotes, and `after` is the rest of the row.
fn has_stray_quotes(cell: &str, delimiter: char, after: &str) -> bool {
    let first_line = cell.split(['\r', '\n']).next().unwrap_or_default();
    // A colon announces the lines that follow.
    if first_line.trim_end().ends_with(':') {
        return false;
    }
    let ends_in_inch_mark = cell.ends_with(|last: char| last.is_ascii_digit());
    let ends_in_ditto_mark = cell.ends_with(delimiter);
    // Where more cells follow the closing quote, a stray quote has swallowed as many on its own line.
    let cells_after = after.matches(delimiter).count();
    let holds_end_of_own_row =
        cells_after > 0 && first_line.matches(delimiter).count() == cells_after;
    ends_in_inch_mark || ends_in_ditto_mark || holds_end_of_own_row
}
