//! The times as Markdown.

use serde_json::Value;
use std::fmt;

/// Peers whose names start so have a column of their own.
const COLUMNS: [&str; 3] = ["torch.compile", "Burn, WGSL", "Burn, SPIR-V"];

pub struct Row {
    pub work: String,
    ours: Value,
    /// Each one's name and microseconds, fastest first.
    peers: Vec<(String, f64)>,
}

pub struct Table {
    devices: Vec<String>,
    pub rows: Vec<Row>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Row {
    fn time(&self) -> f64 {
        self.ours["microseconds"].as_f64().unwrap_or(f64::NAN)
    }

    /// Those that have no column of their own.
    fn main_peers(&self) -> impl Iterator<Item = &(String, f64)> {
        self.peers
            .iter()
            .filter(|(name, _)| !COLUMNS.iter().any(|column| name.starts_with(column)))
    }

    /// The fastest main peer, and its time over ours.
    pub fn ratio(&self) -> Option<(&str, f64)> {
        self.main_peers()
            .next()
            .map(|(name, time)| (name.as_str(), time / self.time()))
    }
}

impl Table {
    pub fn new(ours: &Value, peers: &[Value]) -> Self {
        let row = |row: &Value| {
            let timings = peers
                .iter()
                .map(|peer| &peer["rows"][text(&row["id"])])
                .chain([&row["peers"]]);
            let timings = timings.filter_map(Value::as_object).flatten();
            let mut peers = Vec::from_iter(
                timings.filter_map(|(name, time)| Some((name.clone(), time.as_f64()?))),
            );
            peers.sort_by(|a, b| a.1.total_cmp(&b.1));
            Row {
                work: text(&row["work"]),
                ours: row.clone(),
                peers,
            }
        };
        let devices = [ours]
            .into_iter()
            .chain(peers)
            .map(|times| text(&times["device"]))
            .collect();
        Self {
            devices,
            rows: ours["rows"]
                .as_array()
                .into_iter()
                .flatten()
                .map(row)
                .collect(),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_limit = |row: &&Row| text(&row.ours["id"]).starts_with("limit");
        self.devices
            .iter()
            .try_for_each(|device| writeln!(f, "- {device}"))?;
        self.rows
            .iter()
            .filter(is_limit)
            .try_for_each(|row| writeln!(f, "- {}", row.work))?;

        writeln!(
            f,
            "\n| Work | Ours, µs | Share of limit | Peer | Peer, µs | Ratio | {} |",
            COLUMNS.join(" | ")
        )?;
        writeln!(f, "|---|--:|--:|---|--:|--:|--:|--:|--:|")?;
        for row in self.rows.iter().filter(|row| !is_limit(row)) {
            let share = row.ours["share_of_limit"].as_f64();
            let share =
                share.map(|share| format!("{:.0}% {}", 100.0 * share, text(&row.ours["limit"])));
            let of_peers = |cell: &dyn Fn(&(String, f64)) -> String| {
                Vec::from_iter(row.main_peers().map(cell)).join("; ")
            };
            let ratio = |(_, time): &(String, f64)| format!("{:.2}", time / row.time());
            let mut cells = vec![
                row.work.clone(),
                format!("{:.1}", row.time()),
                share.unwrap_or_default(),
            ];
            cells.extend([
                of_peers(&|peer| peer.0.clone()),
                of_peers(&|peer| format!("{:.1}", peer.1)),
                of_peers(&ratio),
            ]);
            cells.extend(COLUMNS.map(|column| {
                let with_remark =
                    |peer: &(String, f64)| Some(ratio(peer) + peer.0.strip_prefix(column)?);
                row.peers.iter().find_map(with_remark).unwrap_or_default()
            }));
            writeln!(f, "| {} |", cells.join(" | "))?;
        }

        writeln!(
            f,
            "\n| From call to result | First call, ms | Warm call, µs |\n|---|--:|--:|"
        )?;
        for row in &self.rows {
            let times = ["first_call_microseconds", "warm_call_microseconds"]
                .map(|key| row.ours[key].as_f64());
            if let [Some(first), Some(warm)] = times {
                writeln!(f, "| {} | {:.0} | {warm:.0} |", row.work, first / 1e3)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_peer_goes_in_its_column_and_an_absent_one_leaves_it_empty() {
        let row = json!({ "id": "a", "work": "A", "microseconds": 2.0, "limit": "fp32", "share_of_limit": 0.5 });
        let peer = json!({ "rows": { "a": { "slow": 9.0, "quick": 3.0, "Burn, WGSL, error 1e-3": 1.0 } } });
        let table = Table::new(&json!({ "rows": [row] }), &[peer]);
        assert_eq!(table.rows[0].ratio(), Some(("quick", 1.5)));
        let line =
            "| A | 2.0 | 50% fp32 | quick; slow | 3.0; 9.0 | 1.50; 4.50 |  | 0.50, error 1e-3 |  |";
        assert!(table.to_string().contains(line), "{table}");
    }
}
