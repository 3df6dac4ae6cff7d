//! Prints the times of a file of shapes as Markdown: each row, and then each family's summary.

use super::table::{microseconds_of, rows_of, text};
use serde_json::Value;
use std::fmt;

/// These peers come first. Any other that the report names gets a column after them.
const FIRST_PEERS: [&str; 3] = ["fp32", "TF32", "f16"];

pub struct List {
    /// The devices and their limits.
    notes: Vec<String>,
    peers: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    /// The row as `wgsure bench` reports it.
    ours: Value,
    /// The time of each peer over ours, in the order of [`List::peers`].
    ratios: Vec<Option<f64>>,
}

impl Row {
    /// Rows with the same name are summarised together.
    fn group(&self) -> Option<String> {
        let family = text(&self.ours["family"]);
        let mode = text(&self.ours["mode"]);
        (self.ours["in_mean"] == true).then(|| format!("{family} | {mode}"))
    }

    fn cells(&self) -> Vec<String> {
        let ours = &self.ours;
        let microseconds = microseconds_of(ours);
        let remark = if self.group().is_some() {
            ""
        } else {
            " (apart)"
        };
        let mut cells = vec![
            text(&ours["id"]) + remark,
            text(&ours["mode"]),
            format!("{microseconds:.1}"),
        ];
        cells.extend(match ours["share_of_limit"].as_f64() {
            Some(share) => [
                format!("{:.1}", share * microseconds),
                format!("{:.0}% {}", 100.0 * share, text(&ours["limit"])),
            ],
            None => Default::default(),
        });
        let ratios = self.ratios.iter();
        cells.extend(ratios.map(|ratio| ratio.map(ratio_text).unwrap_or_default()));
        cells
    }
}

/// Gives a small ratio a third decimal, so that it does not read as 0.
fn ratio_text(ratio: f64) -> String {
    let decimals = if ratio < 0.095 { 3 } else { 2 };
    format!("{ratio:.decimals$}")
}

/// Returns the geometric mean and the least of `ratios`, or nothing if there is none.
fn summary_cell(ratios: &[f64]) -> String {
    let Some(worst) = ratios.iter().copied().reduce(f64::min) else {
        return String::new();
    };
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    let mean = (logarithms / ratios.len() as f64).exp();
    format!("{} ({})", ratio_text(mean), ratio_text(worst))
}

impl List {
    /// `peer_report` is null if the peers did not run.
    pub fn new(ours: &Value, peer_report: &Value) -> Self {
        let mut notes = vec![text(&ours["device"])];
        notes.extend(peer_report["device"].as_str().map(String::from));
        let times_of = |row: &Value| &peer_report["rows"][text(&row["id"])];
        let (shapes, limits): (Vec<&Value>, Vec<&Value>) =
            (rows_of(ours).iter()).partition(|row| row["family"].is_string());
        notes.extend(limits.iter().map(|row| text(&row["work"])));

        let mut peers = Vec::from(FIRST_PEERS.map(String::from));
        for times in shapes.iter().filter_map(|row| times_of(row).as_object()) {
            for name in times.keys() {
                if !peers.contains(name) {
                    peers.push(name.clone());
                }
            }
        }
        let mut rows = Vec::new();
        for row in shapes {
            let ratio = |peer: &String| Some(times_of(row)[peer].as_f64()? / microseconds_of(row));
            rows.push(Row {
                ours: row.clone(),
                ratios: peers.iter().map(ratio).collect(),
            });
        }
        Self { notes, peers, rows }
    }

    fn write_header(&self, out: &mut fmt::Formatter, first: &[&str]) -> fmt::Result {
        let peers = self.peers.join(" | ");
        writeln!(out, "\n| {} | {peers} |", first.join(" | "))?;
        let numbers = first.len() - 2 + self.peers.len();
        writeln!(out, "|---|---|{}", "--:|".repeat(numbers))
    }

    fn write_summaries(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "\nThe geometric mean of each family's ratios, and its worst row:"
        )?;
        self.write_header(out, &["Family", "Mode", "Rows"])?;
        let mut groups = Vec::new();
        for group in self.rows.iter().filter_map(Row::group) {
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
        for group in groups {
            let is_member = |row: &&Row| row.group().as_ref() == Some(&group);
            let rows = Vec::from_iter(self.rows.iter().filter(is_member));
            write!(out, "| {group} | {} |", rows.len())?;
            for peer in 0..self.peers.len() {
                // A mean over some of the rows would pass for that of all.
                let ratios: Option<Vec<f64>> = rows.iter().map(|row| row.ratios[peer]).collect();
                write!(out, " {} |", summary_cell(&ratios.unwrap_or_default()))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl fmt::Display for List {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for note in &self.notes {
            writeln!(out, "- {note}")?;
        }
        writeln!(out, "\nUnder a peer is its time over ours.")?;
        let columns = ["Shape", "Mode", "Ours, µs", "Floor, µs", "Share of limit"];
        self.write_header(out, &columns)?;
        for row in &self.rows {
            writeln!(out, "| {} |", row.cells().join(" | "))?;
        }
        self.write_summaries(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn row(id: &str, mode: &str, in_mean: bool) -> Value {
        json!({
            "id": id, "family": "gemv", "mode": mode, "in_mean": in_mean,
            "microseconds": 2.0, "limit": "memory", "share_of_limit": 0.25,
        })
    }

    #[test]
    fn a_summary_keeps_to_its_mode_and_leaves_out_rows_apart() {
        let rows = [
            row("a", "exact", true),
            row("b", "exact", true),
            row("c", "exact", false),
            row("a", "split", true),
        ];
        let peers = json!({ "rows": {
            "a": { "fp32": 1.0, "f16": 0.1 },
            "b": { "fp32": 16.0, "NumPy": 4.0 },
            "c": { "fp32": 0.5 },
        }});
        let text = List::new(&json!({ "rows": rows }), &peers).to_string();
        for line in [
            "| Family | Mode | Rows | fp32 | TF32 | f16 | NumPy |",
            "| c (apart) | exact | 2.0 | 0.5 | 25% memory | 0.25 |  |  |  |",
            "| gemv | exact | 2 | 2.00 (0.50) |  |  |  |",
            "| gemv | split | 1 | 0.50 (0.50) |  | 0.050 (0.050) |  |",
        ] {
            assert!(text.contains(line), "{text}");
        }
    }
}
