//! `wgsure lstsq`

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
    table.notes.iter().for_each(note);
    Ok(table)
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    ensure_distinct(&[&options.data], &[])?;
    let table = read_table(options)?;
    let has_intercept = !options.no_intercept;
    let predictors = (0..table.names.len()).filter(|&column| column != table.key_column);
    let names: Vec<&str> = has_intercept
        .then_some(INTERCEPT)
        .into_iter()
        .chain(
            predictors
                .clone()
                .map(|column| table.names[column].as_str()),
        )
        .collect();
    ensure!(
        !has_intercept || !names[1..].contains(&INTERCEPT),
        "a column is named `{INTERCEPT}`, as the constant term is; rename it, or pass --no-intercept"
    );

    let rows = table.values.chunks(table.names.len());
    let y: Vec<f64> = rows.clone().map(|row| row[table.key_column]).collect();
    let x: Vec<f64> = rows
        .flat_map(|row| {
            has_intercept
                .then_some(1.0)
                .into_iter()
                .chain(predictors.clone().map(|column| row[column]))
        })
        .collect();
    let fit = lstsq(&device.open()?, &x, [y.len(), names.len()], &y)
        .map_err(|error| in_own_words(error, &names, &table))?;
    match options.format {
        Format::Json => print_json(&as_json(&fit, &names, y.len())),
        Format::Human => print(as_text(&fit, &names, y.len())),
    }
}

/// The library counts rows and columns from 0, and the user knows lines and names.
fn in_own_words(error: wgsure::Error, names: &[&str], table: &Table) -> anyhow::Error {
    match error {
        wgsure::Error::Collinear { columns, .. } if columns.len() == 1 => {
            anyhow!("the column `{}` is all zeros; drop it", names[columns[0]])
        }
        wgsure::Error::Collinear { columns, .. } => {
            let names = Vec::from_iter(columns.iter().map(|&at| format!("`{}`", names[at])));
            anyhow!(
                "the columns {} are collinear; drop one of them",
                names.join(", ")
            )
        }
        wgsure::Error::Outlier {
            row, column, value, ..
        } => anyhow!(
            "line {}, column `{}` is {value:e}, so large that the other rows are lost to rounding; \
             if it stands for a missing value, remove the row",
            table.lines[row],
            column.map_or(table.names[table.key_column].as_str(), |at| names[at])
        ),
        other => other.into(),
    }
}

fn residual_standard_deviation(fit: &Fit, rows: usize) -> Option<f64> {
    fit.standard_errors
        .as_ref()
        .map(|errors| fit.residual_norm / ((rows - errors.len()) as f64).sqrt())
}

fn as_json(fit: &Fit, names: &[&str], rows: usize) -> Value {
    let by_name = |values: &Vec<f64>| {
        Map::from_iter(
            names
                .iter()
                .zip(values)
                .map(|(name, value)| (name.to_string(), json!(value))),
        )
    };
    json!({
        "coefficients": by_name(&fit.coefficients),
        "standard_errors": fit.standard_errors.as_ref().map(by_name),
        "residual_norm": fit.residual_norm,
        "residual_standard_deviation": residual_standard_deviation(fit, rows),
        "condition_number": fit.condition_number,
        "rows": rows,
    })
}

fn as_text(fit: &Fit, names: &[&str], rows: usize) -> String {
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .fold(4, usize::max);
    let mut lines = vec![format!(
        "{:<width$}  {:>20}  {:>14}",
        "term", "coefficient", "standard error"
    )];
    let or_none = |value: Option<f64>| value.map_or("none".into(), |value| format!("{value:.5e}"));
    for (at, (name, coefficient)) in names.iter().zip(&fit.coefficients).enumerate() {
        lines.push(format!(
            "{name:<width$}  {coefficient:>20.11e}  {:>14}",
            or_none(fit.standard_errors.as_ref().map(|errors| errors[at]))
        ));
    }
    lines.push(format!(
        "\nrows: {rows}\nresidual norm: {:.5e}",
        fit.residual_norm
    ));
    lines.push(format!(
        "residual standard deviation: {}",
        or_none(residual_standard_deviation(fit, rows))
    ));
    lines.push(format!("condition number: {:.2e}", fit.condition_number));
    lines.join("\n")
}
