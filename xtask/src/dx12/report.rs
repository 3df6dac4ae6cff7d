//! Judges what a compiler made of each shader.

use super::compile::Shader;
use anyhow::{Result, ensure};

/// A user waits this long for a kernel's first call.
const MAX_CPU_SECONDS: f64 = 5.0;
const SLOWEST_SHOWN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Accepted,
    Refused,
    TooSlow,
    /// The driver ended without a verdict.
    Crashed,
}

pub struct Attempt {
    pub shader: Shader,
    outcome: Outcome,
    seconds: f64,
    messages: String,
}

impl Attempt {
    /// `output` is all that `compile.c` printed.
    pub fn new(shader: Shader, output: &str) -> Self {
        let mut attempt = Self {
            shader,
            outcome: Outcome::Crashed,
            seconds: 0.0,
            messages: output.trim().into(),
        };
        for line in output.lines() {
            let Some((word, seconds)) = line.split_once(' ') else {
                continue;
            };
            let Ok(seconds) = seconds.parse() else {
                continue;
            };
            attempt.outcome = match word {
                "accepted" if seconds <= MAX_CPU_SECONDS => Outcome::Accepted,
                "accepted" | "stopped" => Outcome::TooSlow,
                "refused" => Outcome::Refused,
                _ => continue,
            };
            attempt.seconds = seconds;
        }
        attempt
    }

    pub fn is_too_slow(&self) -> bool {
        self.outcome == Outcome::TooSlow
    }
}

/// Prints each failure, the counts and the slowest shaders. Gives the number of failures.
pub fn print(compiler: &str, attempts: &[Attempt]) -> Result<usize> {
    ensure!(
        !attempts.is_empty(),
        "no HLSL was written for {compiler}, so nothing was compiled"
    );
    for attempt in attempts
        .iter()
        .filter(|attempt| attempt.outcome != Outcome::Accepted)
    {
        println!("{compiler} fails on {}:", attempt.shader.file.display());
        println!(
            "  {}\n{}\n",
            attempt.shader.variants.join("\n  "),
            attempt.messages
        );
    }
    let count = |outcome| {
        attempts
            .iter()
            .filter(|attempt| attempt.outcome == outcome)
            .count()
    };
    println!(
        "{compiler}: {} distinct shaders of {} files in {:.0} s of CPU time. \
         {} accepted, {} refused, {} over {MAX_CPU_SECONDS} s, {} crashed. The slowest:",
        attempts.len(),
        attempts
            .iter()
            .map(|attempt| attempt.shader.variants.len())
            .sum::<usize>(),
        attempts.iter().map(|attempt| attempt.seconds).sum::<f64>(),
        count(Outcome::Accepted),
        count(Outcome::Refused),
        count(Outcome::TooSlow),
        count(Outcome::Crashed),
    );
    let mut slowest_first = Vec::from_iter(attempts);
    slowest_first.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    for attempt in slowest_first.iter().take(SLOWEST_SHOWN) {
        println!(
            "  {:5.2} s  {}",
            attempt.seconds, attempt.shader.variants[0]
        );
    }
    Ok(attempts.len() - count(Outcome::Accepted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(output: &str) -> Attempt {
        Attempt::new(
            Shader {
                file: "0.hlsl".into(),
                variants: vec!["a variant".into()],
            },
            output,
        )
    }

    #[test]
    fn only_a_shader_that_is_accepted_in_time_passes() {
        assert_eq!(
            attempt("warning X3556\r\n\r\naccepted 4.99\r\n").outcome,
            Outcome::Accepted
        );
        assert_eq!(attempt("\r\naccepted 5.01\r\n").outcome, Outcome::TooSlow);
        assert_eq!(attempt("\r\nstopped 0.00\r\n").outcome, Outcome::TooSlow);
        assert_eq!(
            attempt("error X3511\r\n\r\nrefused 0.10\r\n").outcome,
            Outcome::Refused
        );
        assert_eq!(attempt("").outcome, Outcome::Crashed);
        assert_eq!(
            print(
                "FXC",
                &["accepted 1", "refused 1", "stopped 10", ""].map(attempt)
            )
            .unwrap(),
            3
        );
    }

    #[test]
    fn no_shaders_is_a_failure() {
        assert!(print("FXC", &[]).is_err());
    }
}
