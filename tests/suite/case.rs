//! A checker case: a WGSL file whose first lines give its launch and its verdict.

use std::path::Path;
use wgsure_check::{Error, Launch, Report, Severity, Shader};

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub text: String,
    pub overrides: Vec<(String, f64)>,
    pub launch: Launch,
    /// The smallest that the launch allows.
    pub subgroup_size: u32,
}

impl Case {
    /// Every case in a folder of `tests/`.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests")
            .join(folder);
        let mut paths: Vec<_> = folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect();
        paths.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "wgsl")
        });
        paths.sort();
        assert!(!paths.is_empty(), "no cases in {}", folder.display());
        let read = |path: &std::path::PathBuf| {
            Self::new(
                path.file_name().unwrap().to_str().unwrap(),
                &std::fs::read_to_string(path).unwrap(),
            )
        };
        paths.iter().map(read).collect()
    }

    /// Takes the flags of `wgsure check` from the `// args:` line.
    pub fn new(name: &str, text: &str) -> Self {
        let mut case = Self {
            name: name.into(),
            text: text.into(),
            overrides: Vec::new(),
            launch: Launch::new(),
            subgroup_size: 4,
        };
        let words: Vec<&str> = header(text, "args").split_whitespace().collect();
        for &[flag, value] in words.as_chunks().0 {
            let (name, number) = value.split_once('=').unwrap_or(("", value));
            match flag {
                "--workgroups" => {
                    let mut counts = value.split(',').map(|count| count.parse().unwrap());
                    case.launch = case
                        .launch
                        .workgroups([0; 3].map(|_| counts.next().unwrap_or(1)));
                }
                "--len" => case.launch = case.launch.len(name, number.parse().unwrap()),
                "--set" => case.launch = case.launch.set(name, number.parse::<f64>().unwrap()),
                "--override" => case.overrides.push((name.into(), number.parse().unwrap())),
                "--subgroup-size" => {
                    case.subgroup_size = number.parse().unwrap();
                    case.launch = case
                        .launch
                        .subgroup_sizes(case.subgroup_size..=case.subgroup_size);
                }
                "--allow" => {
                    let (kind, variable) = value
                        .split_once(':')
                        .map_or((value, None), |(kind, name)| (kind, Some(name)));
                    case.launch = case.launch.allow(kind.parse().unwrap(), variable);
                }
                _ => panic!("{}: unknown flag {flag}", case.name),
            }
        }
        case
    }

    pub fn kernel(&self) -> Result<wgsure_check::Kernel, Error> {
        let overrides: Vec<_> = self
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        Shader::parse(&self.name, &self.text)?.kernel(None, &overrides)
    }

    pub fn report(&self) -> Report {
        match self.kernel().and_then(|kernel| kernel.check(&self.launch)) {
            Ok(report) => report,
            Err(Error::Judged(report)) => *report,
            Err(error) => panic!("{}: {error}", self.name),
        }
    }
}

pub fn header<'a>(text: &'a str, key: &str) -> &'a str {
    let prefix = format!("// {key}:");
    text.lines()
        .find_map(|line| line.trim().strip_prefix(&prefix))
        .unwrap_or_default()
        .trim()
}

/// The findings in the words of an `// expect:` line: `safe`, or their kinds, such as `undecided race`.
pub fn summary(report: &Report) -> String {
    let word = |finding: &wgsure_check::Finding| match finding.severity {
        Severity::Undecided => format!("undecided {}", finding.kind),
        _ => finding.kind.to_string(),
    };
    let mut words: Vec<String> = report.findings.iter().map(word).collect();
    words.sort();
    words.dedup();
    if words.is_empty() {
        "safe".into()
    } else {
        words.join(", ")
    }
}
