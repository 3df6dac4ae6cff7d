//! Judges what a compiler made of each shader.

use super::compile::Shader;
use anyhow::{Result, ensure};

/// A user should wait no longer than this for a kernel's first call.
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
    /// Reads the outcome from `output`, which is all that `compile.c` printed.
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

/// Prints each failure, the counts and the slowest shaders. Returns the number of failures.
pub fn print(compiler: &str, attempts: &[Attempt]) -> Result<usize> {
    ensure!(
        !attempts.is_empty(),
        "no HLSL was written for {compiler}, so nothing was compiled"
    );
    let mut failures = 0;
    for attempt in attempts {
        if attempt.outcome != Outcome::Accepted {
            failures += 1;
            println!("{compiler} fails on {}:", attempt.shader.file.display());
            println!("  {}", attempt.shader.variants.join("\n  "));
            println!("{}\n", attempt.messages);
        }
    }
    print_counts(compiler, attempts);
    print_slowest(attempts);
    Ok(failures)
}

fn print_counts(compiler: &str, attempts: &[Attempt]) {
    let mut files = 0;
    let mut seconds = 0.0;
    for attempt in attempts {
        files += attempt.shader.variants.len();
        seconds += attempt.seconds;
    }
    let count = |outcome| {
        let alike = attempts.iter().filter(|attempt| attempt.outcome == outcome);
        alike.count()
    };
    println!(
        "{compiler}: {} distinct shaders of {files} files in {seconds:.0} s of CPU time. \
         {} accepted, {} refused, {} over {MAX_CPU_SECONDS} s, {} crashed. The slowest:",
        attempts.len(),
        count(Outcome::Accepted),
        count(Outcome::Refused),
        count(Outcome::TooSlow),
        count(Outcome::Crashed),
    );
}

fn print_slowest(attempts: &[Attempt]) {
    let mut slowest_first = Vec::from_iter(attempts);
    slowest_first.sort_by(|left, right| right.seconds.total_cmp(&left.seconds));
    for attempt in slowest_first.iter().take(SLOWEST_SHOWN) {
        let variant = &attempt.shader.variants[0];
        println!("  {:5.2} s  {variant}", attempt.seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(output: &str) -> Attempt {
        let shader = Shader {
            file: "0.hlsl".into(),
            variants: vec!["a variant".into()],
        };
        Attempt::new(shader, output)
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
        let attempts = ["accepted 1", "refused 1", "stopped 10", ""].map(attempt);
        assert_eq!(print("FXC", &attempts).unwrap(), 3);
    }

    #[test]
    fn no_shaders_is_a_failure() {
        assert!(print("FXC", &[]).is_err());
    }
}
