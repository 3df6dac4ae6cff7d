//! Prints the times as Markdown.

use serde_json::Value;
use std::fmt;

/// A peer whose name starts with one of these has a column of its own. The others are main peers.
const COLUMNS: [&str; 3] = ["torch.compile", "Burn, WGSL", "Burn, SPIR-V"];

pub struct Table {
    devices: Vec<String>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub work: String,
    /// The row as `wgsure bench` reports it.
    ours: Value,
    /// The peers that did the same work, fastest first.
    peers: Vec<Peer>,
}

pub struct Peer {
    pub name: String,
    microseconds: f64,
    /// The peer's time over ours.
    pub ratio: f64,
}

/// Returns the rows of a report of `wgsure bench`.
pub fn rows_of(report: &Value) -> &[Value] {
    match report["rows"].as_array() {
        Some(rows) => rows,
        None => &[],
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn microseconds_of(row: &Value) -> f64 {
    row["microseconds"].as_f64().unwrap_or(f64::NAN)
}

impl Row {
    fn new(ours: &Value, peer_reports: &[Value]) -> Self {
        let id = text(&ours["id"]);
        let mut timings = Vec::from_iter(peer_reports.iter().map(|report| &report["rows"][&id]));
        // `wgsure bench` times some peers itself.
        timings.push(&ours["peers"]);

        let mut peers = Vec::new();
        for by_name in timings.into_iter().filter_map(Value::as_object) {
            for (name, time) in by_name {
                if let Some(microseconds) = time.as_f64() {
                    peers.push(Peer {
                        name: name.clone(),
                        microseconds,
                        ratio: microseconds / microseconds_of(ours),
                    });
                }
            }
        }
        peers.sort_by(|left, right| left.microseconds.total_cmp(&right.microseconds));
        Self {
            work: text(&ours["work"]),
            ours: ours.clone(),
            peers,
        }
    }

    /// Returns whether the row measures a limit of the device, in place of a kernel.
    fn is_limit(&self) -> bool {
        text(&self.ours["id"]).starts_with("limit")
    }

    fn main_peers(&self) -> impl Iterator<Item = &Peer> {
        let has_column = |peer: &Peer| COLUMNS.iter().any(|column| peer.name.starts_with(column));
        self.peers.iter().filter(move |peer| !has_column(peer))
    }

    pub fn fastest_main_peer(&self) -> Option<&Peer> {
        self.main_peers().next()
    }

    fn cells(&self) -> Vec<String> {
        let mut cells = vec![
            self.work.clone(),
            format!("{:.1}", microseconds_of(&self.ours)),
            self.share_cell(),
            self.main_peers_cell(|peer| peer.name.clone()),
            self.main_peers_cell(|peer| format!("{:.1}", peer.microseconds)),
            self.main_peers_cell(|peer| format!("{:.2}", peer.ratio)),
        ];
        cells.extend(COLUMNS.map(|column| self.column_cell(column)));
        cells
    }

    fn share_cell(&self) -> String {
        match self.ours["share_of_limit"].as_f64() {
            Some(share) => format!("{:.0}% {}", 100.0 * share, text(&self.ours["limit"])),
            None => String::new(),
        }
    }

    fn main_peers_cell(&self, describe: impl Fn(&Peer) -> String) -> String {
        Vec::from_iter(self.main_peers().map(describe)).join("; ")
    }

    /// Returns the ratio of the column's peer. The rest of the peer's name follows as a remark.
    fn column_cell(&self, column: &str) -> String {
        for peer in &self.peers {
            if let Some(remark) = peer.name.strip_prefix(column) {
                return format!("{:.2}{remark}", peer.ratio);
            }
        }
        String::new()
    }
}

impl Table {
    pub fn new(ours: &Value, peer_reports: &[Value]) -> Self {
        let mut devices = vec![text(&ours["device"])];
        devices.extend(peer_reports.iter().map(|report| text(&report["device"])));
        let rows = rows_of(ours).iter().map(|row| Row::new(row, peer_reports));
        Self {
            devices,
            rows: rows.collect(),
        }
    }

    fn write_devices_and_limits(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for device in &self.devices {
            writeln!(out, "- {device}")?;
        }
        for row in self.rows.iter().filter(|row| row.is_limit()) {
            writeln!(out, "- {}", row.work)?;
        }
        Ok(())
    }

    fn write_kernel_times(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "\n| Work | Ours, µs | Share of limit | Peer | Peer, µs | Ratio | {} |",
            COLUMNS.join(" | ")
        )?;
        writeln!(out, "|---|--:|--:|---|--:|--:|--:|--:|--:|")?;
        for row in self.rows.iter().filter(|row| !row.is_limit()) {
            writeln!(out, "| {} |", row.cells().join(" | "))?;
        }
        Ok(())
    }

    fn write_call_times(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "\n| From call to result | First call, ms | Warm call, µs |"
        )?;
        writeln!(out, "|---|--:|--:|")?;
        for row in &self.rows {
            if let Some(first) = row.ours["first_call_microseconds"].as_f64()
                && let Some(warm) = row.ours["warm_call_microseconds"].as_f64()
            {
                writeln!(out, "| {} | {:.0} | {warm:.0} |", row.work, first / 1e3)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_devices_and_limits(out)?;
        self.write_kernel_times(out)?;
        self.write_call_times(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_peer_goes_in_its_column_and_an_absent_one_leaves_it_empty() {
        let row = json!({
            "id": "a", "work": "A", "microseconds": 2.0, "limit": "fp32", "share_of_limit": 0.5,
        });
        let times = json!({ "slow": 9.0, "quick": 3.0, "Burn, WGSL, error 1e-3": 1.0 });
        let peer_report = json!({ "rows": { "a": times } });
        let table = Table::new(&json!({ "rows": [row] }), &[peer_report]);

        let fastest = table.rows[0].fastest_main_peer().unwrap();
        assert_eq!(fastest.name, "quick");
        assert_eq!(fastest.ratio, 1.5);
        let line =
            "| A | 2.0 | 50% fp32 | quick; slow | 3.0; 9.0 | 1.50; 4.50 |  | 0.50, error 1e-3 |  |";
        assert!(table.to_string().contains(line), "{table}");
    }
}
