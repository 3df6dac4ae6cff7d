//! `wgsure lstsq`

use crate::Format;
use crate::csv_table::{Decimal, Table};
use crate::devices::Choice;
use crate::files::{print, print_json, read_text};
use anyhow::{Context, Result, anyhow, ensure};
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
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let text = read_text(&options.data, MAX_FILE_BYTES)?;
    let table = Table::parse(&text, &options.response, &options.ignore, options.decimal)
        .with_context(|| format!("cannot use {}", options.data.display()))?;
    drop(text);
    let has_intercept = !options.no_intercept;
    let predictors = (0..table.names.len()).filter(|&column| column != table.key_column);
    let names: Vec<&str> = has_intercept
        .then_some(INTERCEPT)
        .into_iter()
        .chain(predictors.clone().map(|column| table.names[column].as_str()))
        .collect();
    ensure!(
        !has_intercept || !names[1..].contains(&INTERCEPT),
        "a column is named `{INTERCEPT}`, as the constant term is; rename it, or pass --no-intercept"
    );

    let rows = table.values.chunks(table.names.len());
    let y: Vec<f64> = rows.clone().map(|row| row[table.key_column]).collect();
    let x: Vec<f64> = rows
        .flat_map(|row| has_intercept.then_some(1.0).into_iter().chain(predictors.clone().map(|column| row[column])))
        .collect();
    let fit = lstsq(&device.open()?, &x, [y.len(), names.len()], &y).map_err(|error| match error {
        wgsure::Error::Collinear { columns, .. } if columns.len() == 1 => {
            anyhow!("the column `{}` is all zeros; drop it", names[columns[0]])
        }
        wgsure::Error::Collinear { columns, .. } => {
            anyhow!(
                "the columns {} are collinear; drop one of them",
                Vec::from_iter(columns.iter().map(|&at| format!("`{}`", names[at]))).join(", ")
            )
        }
        other => other.into(),
    })?;
    match options.format {
        Format::Json => print_json(&as_json(&fit, &names, y.len())),
        Format::Human => print(as_text(&fit, &names, y.len())),
    }
}

fn residual_standard_deviation(fit: &Fit, rows: usize) -> Option<f64> {
    fit.standard_errors.as_ref().map(|errors| fit.residual_norm / ((rows - errors.len()) as f64).sqrt())
}

fn as_json(fit: &Fit, names: &[&str], rows: usize) -> Value {
    let by_name = |values: &Vec<f64>| {
        Map::from_iter(names.iter().zip(values).map(|(name, value)| (name.to_string(), json!(value))))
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
    let width = names.iter().map(|name| name.chars().count()).fold(4, usize::max);
    let mut lines = vec![format!("{:<width$}  {:>20}  {:>14}", "term", "coefficient", "standard error")];
    let or_none = |value: Option<f64>| value.map_or("none".into(), |value| format!("{value:.5e}"));
    for (at, (name, coefficient)) in names.iter().zip(&fit.coefficients).enumerate() {
        lines.push(format!(
            "{name:<width$}  {coefficient:>20.11e}  {:>14}",
            or_none(fit.standard_errors.as_ref().map(|errors| errors[at]))
        ));
    }
    lines.push(format!("\nrows: {rows}\nresidual norm: {:.5e}", fit.residual_norm));
    lines.push(format!("residual standard deviation: {}", or_none(residual_standard_deviation(fit, rows))));
    lines.push(format!("condition number: {:.2e}", fit.condition_number));
    lines.join("\n")
}
