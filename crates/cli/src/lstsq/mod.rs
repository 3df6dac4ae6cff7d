//! `wgsure lstsq`: fits a linear model to a CSV file by least squares.

mod report;

use crate::Format;
use crate::csv_table::{Request, Source, Table};
use crate::devices::Choice;
use crate::files::{note, print, print_json, progress_bar};
use crate::output::ensure_distinct;
use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::Encoding;
use report::Report;
use std::fs::File;
use std::path::PathBuf;
use wgsure::Gpu;
use wgsure::linalg::{LinearModel, Regression};

const INTERCEPT: &str = "intercept";
/// Moving the progress bar reads the clock, which is too slow to do for each row.
const ROWS_PER_PROGRESS: u64 = 1 << 12;

#[derive(clap::Args)]
pub struct Options {
    /// A table of numbers under a header, in a file or a pipe
    #[arg(value_name = "DATA.csv")]
    data: PathBuf,
    #[command(flatten)]
    request: Request,
    /// Fit no constant term
    #[arg(long)]
    no_intercept: bool,
    /// The file's encoding, such as windows-1252; a byte-order mark wins over it
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = encoding_named)]
    encoding: &'static Encoding,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn encoding_named(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).context(
        "give a name of the Encoding Standard, \
         such as windows-1252, latin1, macintosh, shift_jis or utf-16le",
    )
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    ensure_distinct(&[&options.data], &[])?;
    let mut table = read_table(options)?;
    let has_intercept = !options.no_intercept;
    let terms = terms_of(&table, has_intercept)?;
    let model = LinearModel::new(table.columns.predictors.len()).intercept(has_intercept);
    let regression = match fit(&device.open()?, &model, &mut table) {
        Ok(regression) => regression,
        Err(error) => return Err(with_lines_and_names(error.downcast()?, &terms, &mut table)?),
    };
    let report = Report {
        terms,
        dropped_rows: options.request.drop_missing.then_some(table.dropped_rows),
        zero_weight_rows: table.rows.row_count() - regression.rows,
        regression,
    };
    report.notes().into_iter().for_each(note);
    match options.format {
        Format::Json => print_json(&report.as_json()),
        Format::Human => print(report.as_text()),
    }
}

fn read_table(options: &Options) -> Result<Table> {
    let name = options.data.display();
    let bar = progress_bar("reading {wide_bar} {bytes}")?;
    let mut source = File::open(&options.data)
        .and_then(|file| Source::new(file, options.encoding, bar.clone()))
        .with_context(|| format!("cannot read {name}"))?;
    let table = Table::read(&mut source, &options.request);
    bar.finish_and_clear();
    // This note may explain an error, such as a name that is not found.
    if source.has_lost_characters {
        note(format_args!(
            "{name} is not {}, so some characters are lost; \
             name its encoding, as in --encoding windows-1252",
            options.encoding.name()
        ));
    }
    let table = table.with_context(|| format!("cannot use {name}"))?;
    table.notes.iter().for_each(note);
    Ok(table)
}

/// Returns the name of each term of the model.
fn terms_of(table: &Table, has_intercept: bool) -> Result<Vec<String>> {
    let names = &table.columns.names;
    let predictors = table.columns.predictors.iter();
    let mut terms = Vec::from_iter(predictors.map(|&column| names[column].clone()));
    if has_intercept {
        ensure!(
            terms.iter().all(|term| term != INTERCEPT),
            "a column is named `{INTERCEPT}`, as the constant term is; \
             rename it, or pass --no-intercept"
        );
        terms.insert(0, INTERCEPT.into());
    }
    Ok(terms)
}

fn fit(gpu: &Gpu, model: &LinearModel, table: &mut Table) -> Result<Regression> {
    let Table { columns, rows, .. } = table;
    let bar = progress_bar("fitting, pass {msg} {wide_bar} {human_pos} of {human_len} rows")?;
    bar.set_length(rows.row_count() as u64);
    let mut pass = 0;
    let mut predictors = Vec::new();
    model.fit_stream(gpu, |sink| {
        pass += 1;
        bar.set_message(pass.to_string());
        let mut done = 0;
        rows.for_each(|_, values| {
            if done % ROWS_PER_PROGRESS == 0 {
                bar.set_position(done);
            }
            done += 1;
            predictors.clear();
            predictors.extend(columns.predictors.iter().map(|&column| values[column]));
            let weight = columns.weights.map_or(1.0, |column| values[column]);
            Ok(sink.push_weighted(&predictors, values[columns.response], weight)?)
        })
    })
}

/// Rewords an error, since the library counts rows and columns from 0 and the user knows lines and
/// names.
fn with_lines_and_names(
    error: wgsure::Error,
    terms: &[String],
    table: &mut Table,
) -> Result<anyhow::Error> {
    let is_weighted = table.columns.weights.is_some();
    Ok(match error {
        wgsure::Error::Collinear { columns, .. } if columns.len() == 1 => {
            anyhow!("the column `{}` is all zeros; drop it", terms[columns[0]])
        }
        wgsure::Error::Collinear { columns, .. } => {
            let names = columns.iter().map(|&column| format!("`{}`", terms[column]));
            let names = Vec::from_iter(names).join(", ");
            anyhow!("the columns {names} are collinear; drop one of them")
        }
        wgsure::Error::Outlier {
            row,
            column: Some(0),
            ..
        } if is_weighted && terms[0] == INTERCEPT => anyhow!(
            "line {} has so large a weight that the other rows are lost to rounding; lower it",
            table.rows.line_of(row)?
        ),
        wgsure::Error::Outlier {
            row, column, value, ..
        } => {
            let line = table.rows.line_of(row)?;
            let name = match column {
                Some(column) => &terms[column],
                None => &table.columns.names[table.columns.response],
            };
            let weight = if is_weighted { " with its weight" } else { "" };
            anyhow!(
                "line {line}, column `{name}` is {value:e}, so large{weight} that the other rows \
                 are lost to rounding; if it stands for a missing value, remove the row"
            )
        }
        wgsure::Error::Shape(message) if table.dropped_rows > 0 || is_weighted => {
            anyhow!("{message}, not counting rows with a missing cell or a weight of 0")
        }
        other => other.into(),
    })
}
