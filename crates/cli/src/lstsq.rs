//! `wgsure lstsq`: fits a linear model to a CSV file by least squares.

use crate::Format;
use crate::csv_table::{Decimal, Table};
use crate::devices::Choice;
use crate::files::{note, print, print_json, read_encoded};
use crate::output::ensure_distinct;
use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::Encoding;
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use wgsure::linalg::{Fit, lstsq};

const MAX_FILE_BYTES: u64 = 8 << 30;
const INTERCEPT: &str = "intercept";

#[derive(clap::Args)]
pub struct Options {
    /// A table of numbers under a header; every column but the response is a predictor
    #[arg(value_name = "DATA.csv")]
    data: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    response: String,
    /// A column that is no predictor, such as one of remarks
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Fit no constant term
    #[arg(long)]
    no_intercept: bool,
    /// The decimal mark [default: what the numbers show]
    #[arg(long, value_enum)]
    decimal: Option<Decimal>,
    /// The file's encoding, such as windows-1252; a byte-order mark wins over it
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = encoding_named)]
    encoding: &'static Encoding,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn encoding_named(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .context("give a name of the Encoding Standard, such as windows-1252, latin1, macintosh, shift_jis or utf-16le")
}

fn read_table(options: &Options) -> Result<Table> {
    let name = options.data.display();
    let decoded = read_encoded(&options.data, MAX_FILE_BYTES, options.encoding)?;
    if let Some(encoding) = decoded.invalid_in {
        note(format_args!(
            "{name} is not {}, so some characters are lost; name its encoding, as in --encoding windows-1252",
            encoding.name()
        ));
    }
    let table = Table::parse(
        &decoded.text,
        &options.response,
        &options.ignore,
        options.decimal,
    )
    .with_context(|| format!("cannot use {name}"))?;
    for text in &table.notes {
        note(text);
    }
    Ok(table)
}

/// A table in the form that the library fits.
struct Regression<'a> {
    /// The name of each column of the design matrix.
    terms: Vec<&'a str>,
    /// The design matrix, in row-major order.
    design: Vec<f64>,
    response: Vec<f64>,
}

impl<'a> Regression<'a> {
    fn of(table: &'a Table, has_intercept: bool) -> Result<Self> {
        let mut terms = Vec::from_iter(table.names.iter().map(String::as_str));
        terms.remove(table.response_column);
        if has_intercept {
            ensure!(
                !terms.contains(&INTERCEPT),
                "a column is named `{INTERCEPT}`, as the constant term is; rename it, or pass --no-intercept"
            );
            terms.insert(0, INTERCEPT);
        }

        let mut design = Vec::with_capacity(table.row_count() * terms.len());
        let mut response = Vec::with_capacity(table.row_count());
        for row in table.values.chunks(table.names.len()) {
            if has_intercept {
                design.push(1.0);
            }
            design.extend(&row[..table.response_column]);
            design.extend(&row[table.response_column + 1..]);
            response.push(row[table.response_column]);
        }
        Ok(Self {
            terms,
            design,
            response,
        })
    }
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    ensure_distinct(&[&options.data], &[])?;
    let table = read_table(options)?;
    let Regression {
        terms,
        design,
        response,
    } = Regression::of(&table, !options.no_intercept)?;
    let rows = table.row_count();
    let fit = lstsq(&device.open()?, &design, [rows, terms.len()], &response)
        .map_err(|error| with_lines_and_names(error, &terms, &table))?;
    match options.format {
        Format::Json => print_json(&as_json(&fit, &terms, rows)),
        Format::Human => print(as_text(&fit, &terms, rows)),
    }
}

/// Rewords an error, since the library counts rows and columns from 0 and the user knows lines and
/// names.
fn with_lines_and_names(error: wgsure::Error, terms: &[&str], table: &Table) -> anyhow::Error {
    match error {
        wgsure::Error::Collinear { columns, .. } if columns.len() == 1 => {
            anyhow!("the column `{}` is all zeros; drop it", terms[columns[0]])
        }
        wgsure::Error::Collinear { columns, .. } => {
            let names = columns.iter().map(|&column| format!("`{}`", terms[column]));
            let names = Vec::from_iter(names).join(", ");
            anyhow!("the columns {names} are collinear; drop one of them")
        }
        wgsure::Error::Outlier {
            row, column, value, ..
        } => {
            let line = table.lines[row];
            let name = match column {
                Some(column) => terms[column],
                None => &table.names[table.response_column],
            };
            anyhow!(
                "line {line}, column `{name}` is {value:e}, so large that the other rows are lost to rounding; \
                 if it stands for a missing value, remove the row"
            )
        }
        other => other.into(),
    }
}

/// Returns `None` if there are as many terms as rows.
fn residual_standard_deviation(fit: &Fit, rows: usize) -> Option<f64> {
    let terms = fit.standard_errors.as_ref()?.len();
    let degrees_of_freedom = (rows - terms) as f64;
    Some(fit.residual_norm / degrees_of_freedom.sqrt())
}

fn as_json(fit: &Fit, terms: &[&str], rows: usize) -> Value {
    let by_term = |values: &[f64]| {
        let mut object = Map::new();
        for (term, value) in terms.iter().zip(values) {
            object.insert(term.to_string(), json!(value));
        }
        object
    };
    json!({
        "coefficients": by_term(&fit.coefficients),
        "standard_errors": fit.standard_errors.as_deref().map(by_term),
        "residual_norm": fit.residual_norm,
        "residual_standard_deviation": residual_standard_deviation(fit, rows),
        "condition_number": fit.condition_number,
        "rows": rows,
    })
}

fn as_text(fit: &Fit, terms: &[&str], rows: usize) -> String {
    let mut width = "term".len();
    for term in terms {
        width = width.max(term.chars().count());
    }
    let mut lines = vec![format!(
        "{:<width$}  {:>20}  {:>14}",
        "term", "coefficient", "standard error"
    )];
    for (index, term) in terms.iter().enumerate() {
        let coefficient = fit.coefficients[index];
        let error = number_or_none(fit.standard_errors.as_ref().map(|errors| errors[index]));
        lines.push(format!(
            "{term:<width$}  {coefficient:>20.11e}  {error:>14}"
        ));
    }
    let deviation = number_or_none(residual_standard_deviation(fit, rows));
    lines.push(format!("\nrows: {rows}"));
    lines.push(format!("residual norm: {:.5e}", fit.residual_norm));
    lines.push(format!("residual standard deviation: {deviation}"));
    lines.push(format!("condition number: {:.2e}", fit.condition_number));
    lines.join("\n")
}

fn number_or_none(value: Option<f64>) -> String {
    match value {
        Some(value) => format!("{value:.5e}"),
        None => "none".into(),
    }
}
