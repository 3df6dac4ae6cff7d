//! Finds the columns that the flags name, and the indices that are no data.

use super::Request;
use super::row::Row;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;

/// An error lists up to this many of the columns.
const MAX_LISTED_NAMES: usize = 20;

/// The columns that are parsed, in the order of the file. Each role is an index among them.
#[derive(Debug)]
pub struct Columns {
    /// The index of each one's cell in a row.
    pub cells: Vec<usize>,
    pub names: Vec<String>,
    pub response: usize,
    pub predictors: Vec<usize>,
    pub weights: Option<usize>,
}

impl Columns {
    pub fn choose(header: &Row, request: &Request) -> Result<Self> {
        let response = request.response.trim();
        ensure!(!response.is_empty(), "the response needs a name");
        let ignored = ignored_cells(header, request)?;
        let find = |name: &str| find_only(header, name.trim(), &ignored);
        let response = find(response)?;
        let weights = request.weights.as_deref().map(find).transpose()?;

        let mut predictors = Vec::new();
        for name in &request.predictors {
            let cell = find(name)?;
            ensure!(
                cell != response,
                "`{name}` is the response, so it is no predictor"
            );
            ensure!(
                !ignored.contains(&cell),
                "`{name}` is given to both --predictor and --ignore; choose one"
            );
            ensure!(
                !predictors.contains(&cell),
                "`{name}` is given to --predictor twice; give it once"
            );
            predictors.push(cell);
        }
        if request.predictors.is_empty() {
            predictors.extend((0..header.width()).filter(|&cell| {
                let name = header.cell(cell);
                let has_role = cell == response || Some(cell) == weights || ignored.contains(&cell);
                !has_role && !name.is_empty() && !is_saved_index(name)
            }));
        }

        let mut cells = Vec::from_iter(predictors.iter().copied().chain([response]).chain(weights));
        cells.sort_unstable();
        cells.dedup();
        let names = Vec::from_iter(cells.iter().map(|&cell| header.cell(cell).to_string()));
        let mut seen = HashSet::new();
        for name in &names {
            ensure!(
                seen.insert(name),
                "two columns are named `{name}`; rename one"
            );
        }
        let index_of = |cell: usize| cells.partition_point(|&other| other < cell);
        Ok(Self {
            response: index_of(response),
            predictors: predictors.into_iter().map(index_of).collect(),
            weights: weights.map(index_of),
            names,
            cells,
        })
    }
}

/// Returns whether this is the name that pandas gives an index with no name when it reads one, and
/// then saves. Further round trips add `Unnamed: 0.1` and so on.
pub fn is_saved_index(name: &str) -> bool {
    match name.strip_prefix("Unnamed: 0") {
        Some(rest) => rest.is_empty() || rest.starts_with('.'),
        None => false,
    }
}

fn ignored_cells(header: &Row, request: &Request) -> Result<Vec<usize>> {
    let response = header.find(request.response.trim());
    let mut cells = Vec::new();
    for name in &request.ignored {
        match header.find(name.trim()) {
            Some(cell) if Some(cell) != response => cells.push(cell),
            _ => bail!("it has no other column `{name}` to ignore"),
        }
    }
    Ok(cells)
}

/// Returns the cell that holds `name`, which must not be in doubt.
fn find_only(header: &Row, name: &str, ignored: &[usize]) -> Result<usize> {
    let found = header.find(name).filter(|_| !name.is_empty());
    let found = found.with_context(|| format!("it has no column `{name}`; {}", listing(header)))?;
    let is_exact = header.cell(found) == name;
    let lowercase = name.to_lowercase();
    for (cell, other) in header.cells().enumerate() {
        if cell == found || ignored.contains(&cell) {
            continue;
        }
        ensure!(other != name, "two columns are named `{name}`; rename one");
        ensure!(
            is_exact || other.to_lowercase() != lowercase,
            "several columns differ from `{name}` only in letter case; spell the one that you mean"
        );
    }
    Ok(found)
}

fn listing(header: &Row) -> String {
    let names = header.cells().filter(|name| !name.is_empty());
    let mut names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    if names.len() > MAX_LISTED_NAMES {
        names.truncate(MAX_LISTED_NAMES);
        names.push("and more".into());
    }
    format!("its columns are {}", names.join(", "))
}
