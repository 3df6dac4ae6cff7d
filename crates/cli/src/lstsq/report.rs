//! The result of a regression, as text and as JSON.
//!
//! Scripts read both, so new columns go on the right of the table, and new lines below the last.

use serde_json::{Map, Value, json};
use wgsure::linalg::Regression;

/// The width of a column of numbers with six digits.
const NUMBER_WIDTH: usize = 14;

pub struct Report {
    pub terms: Vec<String>,
    pub regression: Regression,
    /// The number of rows with a missing cell, or `None` if none could be dropped.
    pub dropped_rows: Option<usize>,
    pub zero_weight_rows: usize,
}

impl Report {
    pub fn notes(&self) -> Vec<String> {
        let regression = &self.regression;
        let mut notes = Vec::new();
        if let Some(dropped @ 1..) = self.dropped_rows {
            let all = dropped + self.zero_weight_rows + regression.rows;
            notes.push(format!(
                "dropped {dropped} of {all} rows for a missing cell"
            ));
        }
        if regression.t_tests.is_none() && regression.residual_degrees_of_freedom > 0 {
            notes.push("the fit is exact, so there is no noise for t and F to test against".into());
        }
        notes
    }

    pub fn as_json(&self) -> Value {
        let regression = &self.regression;
        let fit = &regression.fit;
        let t_tests = regression.t_tests.as_deref();
        let intervals = regression.confidence_intervals.as_deref();
        json!({
            "coefficients": self.by_term(Some(&fit.coefficients), |value| json!(value)),
            "standard_errors": self.by_term(fit.standard_errors.as_deref(), |error| json!(error)),
            "residual_norm": fit.residual_norm,
            "residual_standard_deviation": regression.residual_standard_deviation,
            "condition_number": fit.condition_number,
            "rows": regression.rows,
            "dropped_rows": self.dropped_rows.unwrap_or(0),
            "zero_weight_rows": self.zero_weight_rows,
            "t_values": self.by_term(t_tests, |test| json!(test.statistic)),
            "p_values": self.by_term(t_tests, |test| json!(test.p_value)),
            "confidence_level": regression.confidence_level,
            "confidence_intervals": self.by_term(intervals, |bounds| json!(bounds)),
            "r_squared": regression.r_squared,
            "adjusted_r_squared": regression.adjusted_r_squared,
            "f_statistic": regression.f_test.map(|test| test.statistic),
            "f_p_value": regression.f_test.map(|test| test.p_value),
            "model_degrees_of_freedom": regression.model_degrees_of_freedom,
            "residual_degrees_of_freedom": regression.residual_degrees_of_freedom,
            "has_constant": regression.has_constant,
            "centred": fit.is_centred,
        })
    }

    /// Returns an object with a field for each term, or `null` if there are no `items`.
    fn by_term<T>(&self, items: Option<&[T]>, value_of: impl Fn(&T) -> Value) -> Value {
        let Some(items) = items else {
            return Value::Null;
        };
        let fields = self.terms.iter().cloned().zip(items.iter().map(value_of));
        Map::from_iter(fields).into()
    }

    pub fn as_text(&self) -> String {
        [self.table(), self.summary()]
            .map(|lines| lines.join("\n"))
            .join("\n\n")
    }

    fn table(&self) -> Vec<String> {
        let regression = &self.regression;
        let lengths = self.terms.iter().map(|term| term.chars().count());
        let width = lengths.fold("term".len(), usize::max);
        let line = |term: &str, coefficient: &str, others: [String; 5]| {
            let others = others
                .map(|cell| format!("{cell:>NUMBER_WIDTH$}"))
                .join("  ");
            format!("{term:<width$}  {coefficient:>20}  {others}")
        };
        let percent = 100.0 * regression.confidence_level;
        let titles = [
            "standard error".into(),
            "t".into(),
            "p".into(),
            format!("lower {percent:.0}%"),
            format!("upper {percent:.0}%"),
        ];
        let mut lines = vec![line("term", "coefficient", titles)];
        for (index, term) in self.terms.iter().enumerate() {
            let errors = regression.fit.standard_errors.as_ref();
            let test = regression.t_tests.as_ref().map(|tests| tests[index]);
            let intervals = regression.confidence_intervals.as_ref();
            let others = [
                errors.map(|errors| errors[index]),
                test.map(|test| test.statistic),
                test.map(|test| test.p_value),
                intervals.map(|intervals| intervals[index][0]),
                intervals.map(|intervals| intervals[index][1]),
            ];
            let coefficient = format!("{:.11e}", regression.fit.coefficients[index]);
            lines.push(line(term, &coefficient, others.map(number_or_none)));
        }
        lines
    }

    fn summary(&self) -> Vec<String> {
        let regression = &self.regression;
        let deviation = number_or_none(regression.residual_standard_deviation);
        let share = |value: Option<f64>| value.map_or("none".into(), |value| format!("{value:.6}"));
        let kind = if regression.has_constant {
            ""
        } else {
            " (uncentred)"
        };
        let f_test = regression.f_test;
        let mut lines = vec![
            format!("rows: {}", regression.rows),
            format!("residual norm: {:.5e}", regression.fit.residual_norm),
            format!("residual standard deviation: {deviation}"),
            format!("condition number: {:.2e}", regression.fit.condition_number),
            format!("R-squared: {}{kind}", share(regression.r_squared)),
            format!(
                "adjusted R-squared: {}{kind}",
                share(regression.adjusted_r_squared)
            ),
            format!(
                "F: {} on {} and {} degrees of freedom",
                number_or_none(f_test.map(|test| test.statistic)),
                regression.model_degrees_of_freedom,
                regression.residual_degrees_of_freedom
            ),
            format!(
                "p of F: {}",
                number_or_none(f_test.map(|test| test.p_value))
            ),
        ];
        if let Some(dropped) = self.dropped_rows {
            lines.push(format!("dropped for a missing cell: {dropped}"));
        }
        if self.zero_weight_rows > 0 {
            lines.push(format!(
                "left out for a weight of 0: {}",
                self.zero_weight_rows
            ));
        }
        lines
    }
}

fn number_or_none(value: Option<f64>) -> String {
    match value {
        Some(value) => format!("{value:.5e}"),
        None => "none".into(),
    }
}
