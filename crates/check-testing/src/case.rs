//! A checker case is a WGSL file whose first lines give its launch and its expected findings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use wgsure_check::{Error, Kernel, Launch, Limits, Report, Severity, Shader};

/// A folder of cases.
#[derive(Clone, Copy, Debug)]
pub enum Folder {
    /// Pairs of a safe kernel and a faulty one, which differ by one mistake.
    Cases,
    /// Ports of the bugs in `docs/gallery.md`, and their repairs.
    Faults,
    /// The idioms and the bugs of real projects. Their `// expect:` lines may name just a verdict.
    Real,
    /// Short kernels that would take the checker minutes or gigabytes if it had no budget.
    Runaway,
}

impl Folder {
    fn path(self) -> PathBuf {
        let from_root = match self {
            Self::Cases => "crates/check/tests/cases",
            Self::Faults => "tests/faults",
            Self::Real => "crates/check/tests/real",
            Self::Runaway => "crates/check/tests/runaway",
        };
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        root.join(from_root)
    }
}

/// A kernel and the launch at which to check it.
#[derive(Clone)]
pub struct Case {
    /// The file name that diagnostics show, with no folder.
    pub name: String,
    /// The WGSL, with its header.
    pub text: String,
    /// The name and the value of each override.
    pub overrides: Vec<(String, f64)>,
    /// The launch that the `// args:` line describes.
    pub launch: Launch,
    /// The smallest subgroup size that the launch allows.
    pub subgroup_size: u32,
}

impl Case {
    /// Returns every case in a folder, in order of name.
    pub fn all_in(folder: Folder) -> Vec<Self> {
        let mut cases = Vec::new();
        for entry in folder.path().read_dir().unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name.ends_with(".wgsl") {
                cases.push(Self::read(folder, &name));
            }
        }
        assert!(!cases.is_empty(), "no cases in {folder:?}");
        cases.sort_by(|left, right| left.name.cmp(&right.name));
        cases
    }

    /// Reads the case that has this file name. Its lines end alike on every system.
    pub fn read(folder: Folder, name: &str) -> Self {
        let path = folder.path().join(name);
        let text = std::fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self::new(name, &text.replace("\r\n", "\n"))
    }

    /// Makes a case of `text`, whose `// args:` line holds flags of `wgsure check`.
    pub fn new(name: &str, text: &str) -> Self {
        let mut case = Self {
            name: name.into(),
            text: text.into(),
            overrides: Vec::new(),
            launch: Launch::new(),
            subgroup_size: 4,
        };
        let flags = header(text, "args").replace("--core-only", "--limits webgpu");
        let words = shlex::split(&flags).unwrap();
        for [flag, value] in words.as_chunks().0 {
            case = case.with_flag(flag, value);
        }
        case
    }

    fn with_flag(mut self, flag: &str, value: &str) -> Self {
        let (name, number) = value.split_once('=').unwrap_or(("", value));
        match flag {
            "--workgroups" => {
                self.launch = match workgroup_counts(value) {
                    Some(counts) => self.launch.workgroups(counts),
                    None => self.launch.workgroups_formula(value),
                }
            }
            "--len" => {
                self.launch = match number.parse() {
                    Ok(elements) => self.launch.len(name, elements),
                    Err(_) => self.launch.len_formula(name, number),
                }
            }
            "--set" => {
                self.launch = match number.parse::<f64>() {
                    Ok(value) => self.launch.set(name, value),
                    Err(_) => self.launch.set_formula(name, number),
                }
            }
            "--size" => self.launch = self.launch.texture_size(name, number),
            "--require" => self.launch = self.launch.require(value),
            "--writes-all" => self.launch = self.launch.writes_all(value),
            "--limits" if value == "webgpu" => self.launch = self.launch.limits(Limits::webgpu()),
            "--allow" if value == "discarded-load" => {
                self.launch = self.launch.allow_discarded_loads(None)
            }
            "--override" => self.overrides.push((name.into(), number.parse().unwrap())),
            "--subgroup-size" => {
                let size = number.parse().unwrap();
                self.subgroup_size = size;
                self.launch = self.launch.subgroup_sizes(size..=size);
            }
            "--allow" => {
                self.launch = match value.split_once(':') {
                    Some((kind, variable)) => {
                        self.launch.allow(kind.parse().unwrap(), Some(variable))
                    }
                    None => self.launch.allow(value.parse().unwrap(), None),
                };
            }
            _ => panic!("{}: unknown flag {flag}", self.name),
        }
        self
    }

    /// Parses the case and applies its overrides.
    pub fn kernel(&self) -> Result<Kernel, Error> {
        let overrides: Vec<_> = self
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        Shader::parse(&self.name, &self.text)?.kernel(None, &overrides)
    }

    /// Checks the case. It panics on an error that carries no report.
    pub fn report(&self) -> Report {
        match self.kernel().and_then(|kernel| kernel.check(&self.launch)) {
            Ok(report) => report,
            Err(Error::Judged(report)) => *report,
            Err(error) => panic!("{}: {error}", self.name),
        }
    }
}

/// Parses `X[,Y[,Z]]`, if each is a plain number.
fn workgroup_counts(text: &str) -> Option<[u32; 3]> {
    let mut counts = [1; 3];
    for (count, digits) in counts.iter_mut().zip(text.split(',')) {
        *count = digits.parse().ok()?;
    }
    Some(counts)
}

/// Returns the rest of the line of `text` that opens with `// KEY:`, or an empty string.
pub fn header<'a>(text: &'a str, key: &str) -> &'a str {
    let prefix = format!("// {key}:");
    text.lines()
        .find_map(|line| line.trim().strip_prefix(&prefix))
        .unwrap_or_default()
        .trim()
}

/// Returns the findings in the words of an `// expect:` line: `safe`, or a sorted list of kinds
/// such as `out-of-bounds, undecided race`.
pub fn summary(report: &Report) -> String {
    if report.findings.is_empty() {
        return "safe".into();
    }
    let mut kinds = BTreeSet::new();
    for finding in &report.findings {
        kinds.insert(match finding.severity {
            Severity::Undecided => format!("undecided {}", finding.kind),
            _ => finding.kind.to_string(),
        });
    }
    Vec::from_iter(kinds).join(", ")
}
