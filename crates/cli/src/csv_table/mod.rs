//! Reads a table of numbers, as people, spreadsheets and statistics programs save them.
//!
//! The head of the file gives the header, and a look ahead the decimal mark. Then one pass parses
//! the rows into a temporary file, so that memory does not grow with them.

mod body;
mod cell;
mod columns;
mod header;
mod layout;
mod number;
mod quotes;
mod reader;
mod row;
mod source;
mod spool;
mod sums;
#[cfg(test)]
mod tests;
mod totals;

pub use number::Decimal;
pub use source::Source;

use anyhow::Result;
use body::Body;
use columns::{Columns, is_saved_index};
use header::Header;
use layout::Layout;
use number::decimal_mark;
use reader::rows;
use source::Pass;
use spool::Spool;

/// The flags that say what to read of a table.
#[derive(clap::Args, Default)]
pub struct Request {
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    pub response: String,
    /// A column to predict it from [default: all the others]
    #[arg(long = "predictor", value_name = "COLUMN")]
    pub predictors: Vec<String>,
    /// A column that is no predictor, such as one of remarks
    #[arg(long = "ignore", value_name = "COLUMN")]
    pub ignored: Vec<String>,
    /// The column that weights each row's squared residual, such as 1 / variance
    #[arg(long, value_name = "COLUMN")]
    pub weights: Option<String>,
    /// Leave out rows in which a cell of the model is empty, NA, NaN or the like
    #[arg(long)]
    pub drop_missing: bool,
    /// The decimal mark [default: what the numbers show]
    #[arg(long, value_enum)]
    pub decimal: Option<Decimal>,
    /// Whether the table is not for a fit, so that a message must suggest no flag that chooses rows
    /// or columns.
    #[arg(skip)]
    pub needs_every_cell: bool,
}

#[derive(Debug)]
pub struct Table {
    pub columns: Columns,
    /// Each row has a value for each of `columns`.
    pub rows: Spool,
    /// The number of rows that were left out for a missing cell.
    pub dropped_rows: usize,
    /// Notes for the user on what was skipped, or may not be data.
    pub notes: Vec<String>,
}

impl Table {
    /// Reads a table. The header is found by the response, which is the name of one of its columns.
    pub fn read(source: &mut Source, request: &Request) -> Result<Self> {
        let head = source.head()?;
        let mut header = Header::find(&head, request.response.trim())?;
        let mut notes = skip_to_header(&head, &header)?;
        let others = request.predictors.iter().chain(&request.ignored);
        for name in others.chain(&request.weights) {
            header.uncover(name.trim());
        }
        let layout = Layout::of(&head, header);
        drop(head);

        let columns = Columns::choose(&layout.header, request)?;
        notes.extend(saved_index_notes(&layout, request));
        let decimal = match request.decimal {
            Some(decimal) => decimal,
            None => decimal_mark(source.start(Pass::LookAhead)?, &layout, &columns.cells)?,
        };
        let body = Body {
            request,
            layout: &layout,
            columns,
            decimal,
        };
        body.read(source.start(Pass::Last)?, notes)
    }
}

/// Checks the rows down to the header, and returns a note on any of them that looks like data.
fn skip_to_header(head: &str, header: &Header) -> Result<Vec<String>> {
    let line = header.row.line;
    let mut notes = Vec::new();
    for row in rows(head, header.delimiter).take_while(|row| row.line <= line) {
        quotes::check(&row, header.delimiter, &[])?;
        if row.line < line && row.is_all_numbers() && notes.is_empty() {
            notes.push(format!(
                "line {} is a row of numbers above the header on line {line}; \
                 all above the header is skipped",
                row.line
            ));
        }
    }
    if header.may_be_data() {
        notes.push(format!(
            "line {line} holds only numbers, but is taken for the header; \
             if it is data, add a header"
        ));
    }
    Ok(notes)
}

/// Returns a note on each column that pandas has named, unless a flag says what to do with it.
fn saved_index_notes(layout: &Layout, request: &Request) -> Vec<String> {
    let mut notes = Vec::new();
    for name in layout
        .header
        .cells()
        .filter(|name| name.starts_with("Unnamed: "))
    {
        let flags = request.ignored.iter().chain(&request.weights);
        let has_flag = flags.chain([&request.response]).any(|other| other == name);
        if has_flag || request.needs_every_cell || !request.predictors.is_empty() {
            continue;
        }
        notes.push(if is_saved_index(name) {
            format!("`{name}` is skipped as an index of pandas; give it to --predictor to fit it")
        } else {
            format!("`{name}` is fitted; if it is part of an index of pandas, --ignore it")
        });
    }
    notes
}
