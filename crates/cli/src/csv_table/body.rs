//! Parses the rows under the header, one at a time.

use super::cell::{is_missing, parse_value};
use super::columns::Columns;
use super::layout::Layout;
use super::number::Decimal;
use super::reader::RowReader;
use super::row::Row;
use super::spool::Spool;
use super::totals::Totals;
use super::{Request, Table, quotes};
use anyhow::{Result, bail, ensure};
use std::io::Read;

pub struct Body<'a> {
    pub request: &'a Request,
    pub layout: &'a Layout,
    pub columns: Columns,
    pub decimal: Decimal,
}

impl Body<'_> {
    /// Reads the whole text, and adds the notes on its rows to `notes`.
    pub fn read(self, text: impl Read, mut notes: Vec<String>) -> Result<Table> {
        let Self {
            layout, columns, ..
        } = &self;
        let mut is_parsed = vec![false; layout.header.width()];
        for &cell in &columns.cells {
            is_parsed[cell] = true;
        }
        let index_cells = layout.header.cells().take_while(|name| name.is_empty());
        let index_cells = index_cells.count();

        let mut reader = RowReader::new(text, layout.delimiter);
        let mut row = Row::default();
        let mut values = Vec::new();
        let mut rows = Spool::new(columns.cells.len());
        let mut totals = Totals::new(columns.cells.len(), columns.response);
        let mut dropped_rows = 0;
        let mut has_index = false;
        let mut first_quote_note = None;
        while layout.read(&mut reader, &mut row)? {
            let quote_note = quotes::check(&row, layout.delimiter, &columns.cells)?;
            first_quote_note = first_quote_note.or(quote_note);
            has_index |= (0..index_cells).any(|cell| !row.cell(cell).is_empty());
            // The parsed columns hold numbers, so only other cells can be labels or lack a name.
            let others = (0..row.cell_count()).filter(|&cell| is_parsed.get(cell) != Some(&true));
            for cell in others.clone().filter(|&cell| cell >= index_cells) {
                self.ensure_named(&row, cell, is_parsed.len())?;
            }
            if self.parse(&row, &mut values)? {
                totals.add(row.line, &values, others.map(|cell| row.cell(cell)));
                rows.push(row.line, &values)?;
            } else {
                dropped_rows += 1;
            }
        }
        ensure!(
            rows.row_count() > 0 || dropped_rows == 0,
            "each of its {dropped_rows} rows has a missing cell; \
             leave out the emptiest columns with --ignore or --predictor"
        );
        ensure!(rows.row_count() > 0, "it has no rows under its header");

        if layout.has_row_names || (has_index && self.request.predictors.is_empty()) {
            notes.push(self.index_note(index_cells));
        }
        notes.extend(first_quote_note);
        notes.extend(totals.into_notes(&mut rows)?);
        Ok(Table {
            columns: self.columns,
            rows,
            dropped_rows,
            notes,
        })
    }

    fn index_note(&self, index_cells: usize) -> String {
        if self.layout.has_row_names {
            "the header is one cell short, so the first column is skipped as an index; \
             if another column lacks its name, add that"
                .into()
        } else if index_cells == 1 {
            "the first column has no name, so it is skipped as an index; name it to use it".into()
        } else {
            format!(
                "the first {index_cells} columns have no name, so they are skipped as an index; \
                 name them to use them"
            )
        }
    }

    /// Refuses a value in a column with no name, which may be a predictor. Past the last name, it
    /// may show that the row's cells have moved, which matters even if the predictors are chosen.
    fn ensure_named(&self, row: &Row, cell: usize, header_width: usize) -> Result<()> {
        let is_passed_over = !self.request.predictors.is_empty() && cell < header_width;
        let text = row.cell(cell);
        ensure!(
            is_passed_over || text.is_empty() || !self.layout.header.cell(cell).is_empty(),
            "line {} has `{text}` in column {}, which has no name; name the column, or remove it",
            row.line,
            cell + 1
        );
        Ok(())
    }

    /// Puts the row's numbers in `values`, and returns `false` if it is to be dropped. Its other
    /// cells are checked even then, so that no error depends on what is missing beside it.
    fn parse(&self, row: &Row, values: &mut Vec<f64>) -> Result<bool> {
        values.clear();
        for (column, &cell) in self.columns.cells.iter().enumerate() {
            let text = row.cell(cell);
            let is_weight = self.columns.weights == Some(column);
            match parse_value(text, self.decimal) {
                Some(value) if value >= 0.0 || !is_weight => values.push(value),
                None if self.request.drop_missing && is_missing(text) => {}
                value => bail!(
                    "line {}, column `{}` {}",
                    row.line,
                    self.columns.names[column],
                    self.problem(column, text, value)
                ),
            }
        }
        Ok(values.len() == self.columns.cells.len())
    }

    /// Says what is wrong with a cell, and how to mend it. Only a negative weight has a `value`.
    fn problem(&self, column: usize, text: &str, value: Option<f64>) -> String {
        if value.is_some() {
            return format!("is `{text}`, which is a negative weight; give 0 or more");
        }
        let cause = if text.is_empty() {
            "is empty".into()
        } else {
            format!("is `{text}`, which is not a number")
        };
        if self.request.needs_every_cell {
            return format!("{cause}; fill in a number, or remove the row or the column");
        }
        let remove = if is_missing(text) {
            "pass --drop-missing to leave out such rows"
        } else {
            "remove the row"
        };
        let is_chosen = !self.request.predictors.is_empty()
            || column == self.columns.response
            || Some(column) == self.columns.weights;
        if is_chosen {
            format!("{cause}; fill in a number, or {remove}")
        } else {
            format!("{cause}; fill in a number, {remove}, or --ignore the column")
        }
    }
}
