//! Runs ONNX's node tests, and writes the table of operators.

use crate::case::{self, Comparison};
use anyhow::{Result, bail, ensure};
use rten_onnx::onnx::ModelProto;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use wgsure::Gpu;
use wgsure_onnx::internal::OPERATORS;
use wgsure_onnx::{ErrorKind, Model};

/// These are the tolerances of ONNX's own runner.
const RELATIVE: f64 = 1e-3;
const ABSOLUTE: f64 = 1e-7;

#[derive(clap::Args)]
pub struct Options {
    /// The folder `onnx/backend/test/data/node` of the wheel
    folder: PathBuf,
    /// Run only the tests whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Write the table of operators to this file
    #[arg(long)]
    table: Option<PathBuf>,
    /// Print why each refused test is refused
    #[arg(long)]
    refusals: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    passed: usize,
    refused: usize,
    wrong: usize,
}

enum Outcome {
    Passed,
    Refused(Vec<String>),
}

impl Tally {
    fn count(&mut self, outcome: &Result<Outcome>) {
        match outcome {
            Ok(Outcome::Passed) => self.passed += 1,
            Ok(Outcome::Refused(_)) => self.refused += 1,
            Err(_) => self.wrong += 1,
        }
    }
}

pub fn run(gpu: &Gpu, options: &Options) -> Result<()> {
    let mut cases = BTreeSet::new();
    for entry in options.folder.read_dir()? {
        cases.insert(entry?.file_name().to_string_lossy().into_owned());
    }
    let mut total = Tally::default();
    let mut by_operator: BTreeMap<String, Tally> = BTreeMap::new();
    for name in cases.iter().filter(|name| name.contains(&options.only)) {
        let folder = options.folder.join(name);
        let outcome = run_case(gpu, &folder);
        match &outcome {
            Ok(Outcome::Refused(reasons)) if options.refusals => {
                println!("{name}: {}", reasons.join("; "))
            }
            Err(error) => println!("{name}: WRONG: {error:#}"),
            Ok(_) => {}
        }
        total.count(&outcome);
        for operator in operators_of(&folder)? {
            by_operator.entry(operator).or_default().count(&outcome);
        }
    }
    let Tally {
        passed,
        refused,
        wrong,
    } = total;
    println!("{passed} passed, {refused} were refused at load, and {wrong} were wrong");
    ensure!(passed > 0 && wrong == 0, "ONNX's node tests failed");
    if let Some(path) = &options.table {
        fs::write(path, table(total, &by_operator)?)?;
    }
    Ok(())
}

fn run_case(gpu: &Gpu, folder: &Path) -> Result<Outcome> {
    let model = match Model::open(gpu, folder.join("model.onnx")) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            return Ok(Outcome::Refused(error.unsupported().into()));
        }
        other => other?,
    };
    let data_sets = case::data_sets(folder);
    ensure!(!data_sets.is_empty(), "it has no data set");
    for data_set in data_sets {
        case::compare(gpu, &model, &data_set)?
            .iter()
            .try_for_each(require_close)?;
    }
    Ok(Outcome::Passed)
}

fn require_close(comparison: &Comparison) -> Result<()> {
    let is_float = matches!(
        comparison.data_type,
        wgsure_onnx::DataType::F32 | wgsure_onnx::DataType::F16
    );
    for (position, (&found, &expected)) in comparison
        .found
        .iter()
        .zip(&comparison.expected)
        .enumerate()
    {
        let is_close = is_float
            && expected.is_finite()
            && (found - expected).abs() <= ABSOLUTE + RELATIVE * expected.abs();
        if !(is_close || found == expected || found.is_nan() && expected.is_nan()) {
            bail!(
                "element {position} of {} is {found}, not {expected}",
                comparison.name
            );
        }
    }
    Ok(())
}

fn operators_of(folder: &Path) -> Result<BTreeSet<String>> {
    let model = ModelProto::parse_file(File::open(folder.join("model.onnx"))?)?;
    let nodes = model.graph.into_iter().flat_map(|graph| graph.node);
    Ok(nodes.filter_map(|node| node.op_type).collect())
}

fn table(total: Tally, by_operator: &BTreeMap<String, Tally>) -> Result<String> {
    let mut rows = BTreeMap::from_iter(
        OPERATORS
            .iter()
            .map(|operator| (operator.name, (operator.since, operator.note))),
    );
    rows.insert("Constant", (1, "No strings or sparse tensors"));
    rows.insert("If", (1, "Waits for a condition that the device computes"));
    let mut text = format!(
        "# ONNX operators\n\n\
         `cargo xtask onnx nodes` writes this page, from the node tests of the `onnx` 1.22.0 wheel. Of its {} tests, {} pass at\n\
         ONNX's own tolerances, and the other {} are refused at load. [onnx.md](onnx.md) is the manual.\n\n\
         A test counts for each operator that it uses, and most refusals are for [types](onnx.md#types) or for another operator of\n\
         the test. *From* is the oldest opset that an operator is taken in.\n\n\
         | Operator | From | Tests passed | Refused | Note |\n|---|--:|--:|--:|---|\n",
        total.passed + total.refused,
        total.passed,
        total.refused,
    );
    for (name, (since, note)) in &rows {
        let Tally {
            passed, refused, ..
        } = by_operator.get(*name).copied().unwrap_or_default();
        writeln!(text, "| {name} | {since} | {passed} | {refused} | {note} |")?;
    }
    let others = by_operator
        .keys()
        .map(String::as_str)
        .filter(|name| !rows.contains_key(name));
    writeln!(
        text,
        "\n## Not supported\n\nThe tests also use these operators, for which a model is refused:\n"
    )?;
    writeln!(
        text,
        "{}.",
        Vec::from_iter(others)
            .chunks(6)
            .map(|line| line.join(", "))
            .collect::<Vec<_>>()
            .join(",\n")
    )?;
    Ok(text)
}
