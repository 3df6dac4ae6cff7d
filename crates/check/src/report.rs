//! What a check found.

use crate::source::Source;
use naga::Span;
use std::fmt;
use std::sync::Arc;

/// The outcome for one entry point at one launch. Its `Display` form is a rustc-style diagnostic.
#[derive(Clone)]
#[non_exhaustive]
pub struct Report {
    /// The file that holds the entry point.
    pub file: String,
    /// The entry point's name. It is empty if the shader was judged before one was chosen.
    pub entry: String,
    /// The worst of the findings.
    pub verdict: Verdict,
    /// The problems: errors first, then what is undecided, then warnings.
    pub findings: Vec<Finding>,
    /// What holds at this launch, resting on nothing unproved.
    pub facts: Facts,
    /// What the verdict takes for granted about the device.
    pub assumptions: Vec<String>,
    /// The launch's preconditions that the verdict rests on. No fact rests on one.
    pub preconditions: Vec<String>,
    /// What the verdict says nothing about.
    pub not_checked: Vec<String>,
    /// Whether the launch gave the limits of a device.
    pub(crate) names_a_device: bool,
    pub(crate) source: Arc<Source>,
}

/// The answer of a check. Verdicts are ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Every checked property holds for every invocation and all buffer contents.
    Proved,
    /// Something could be neither proved nor shown to fail.
    Undecided,
    /// Something fails, and a replay has confirmed it.
    Fault,
}

/// Proved properties, each of which makes one of wgpu's run-time checks needless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// Every loop ends, and one invocation takes at most this many iterations over all of them.
    pub max_loop_turns: Option<u64>,
    /// Every index is in range.
    pub indices_in_range: bool,
    /// No integer division has a zero divisor or a negative operand.
    pub divisions_safe: bool,
    /// Workgroup memory is written before it is read.
    pub workgroup_memory_written: bool,
}

/// One problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The property concerned.
    pub kind: Kind,
    /// How the finding counts towards the verdict.
    pub severity: Severity,
    /// The variable concerned.
    pub variable: Option<String>,
    /// The place of the problem in the source.
    pub location: Location,
    /// What is wrong, in one line.
    pub message: String,
    /// A likely fix.
    pub help: Option<String>,
    /// The invocations that were seen to fail.
    pub witness: Option<Witness>,
    /// Whether the failure depends on what buffers hold.
    pub needs_data: bool,
    /// Whether this is a load whose value `select` provably discards whenever the index is out of
    /// range.
    pub discarded: bool,
    /// Whether an allowance has made it a warning.
    pub allowed: bool,
    /// The places that the diagnostic marks. The first is the primary one.
    pub(crate) labels: Vec<Label>,
}

/// A place that a diagnostic marks, and what it says there.
#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub span: Span,
    pub text: String,
}

/// A stretch of source that a finding marks, and what it says there.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Mark {
    pub start: Location,
    pub end: Location,
    pub text: String,
}

/// The property that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// An index is out of range.
    OutOfBounds,
    /// Two invocations touch one location, one writing, with no barrier between them.
    Race,
    /// Two invocations write the same value to one location with no barrier between them.
    SameValueRace,
    /// With no barrier between them, an `atomicStore` meets another invocation's atomic, or an
    /// `atomicLoad` meets another's `atomicAdd` or `atomicSub`.
    UnorderedAtomic,
    /// Only part of a workgroup reaches a barrier.
    DivergentBarrier,
    /// The launch does not fit the device.
    Launch,
    /// The shader uses something that the checker does not model.
    NotCovered,
    /// The shader is past a limit of size, nesting or work.
    Limit,
    /// A loop takes over 2³⁰ iterations, or more than the device lets it. This is a warning.
    LongLoop,
    /// An element of a variable that must be wholly written is not.
    UnwrittenOutput,
    /// A barrier or a subgroup operation breaks WGSL's uniformity rules, so browsers reject it.
    NonUniform,
}

/// How a finding counts towards the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The finding makes the verdict [`Verdict::Fault`].
    Error,
    /// The finding makes the verdict [`Verdict::Undecided`], unless there is an error.
    Undecided,
    /// The finding leaves the verdict as it is.
    Warning,
}

/// A place in a WGSL file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name that the file was given.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted in characters from 1.
    pub column: u32,
}

/// A failure as the interpreter saw it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Witness {
    /// The invocations that fail. A bad index has one and a race has two. A divergent barrier has
    /// one that waits there and one that does not. An unwritten element has none.
    pub invocations: Vec<Invocation>,
    /// The index that is out of range.
    pub index: Option<i64>,
    /// The length of the array that the index misses.
    pub length: Option<u32>,
    /// The location that is raced on or left unwritten, such as `tile[3]`.
    pub element: Option<String>,
    /// The subgroup size, if the shader depends on it.
    pub subgroup_size: Option<u32>,
    /// The values that the failure was seen with, of what the launch left open or gave as a range.
    pub values: Vec<(String, i64)>,
}

/// One invocation of a witness.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invocation {
    /// The invocation's `workgroup_id`.
    pub workgroup: [u32; 3],
    /// The invocation's `local_invocation_id`.
    pub local: [u32; 3],
    /// The counters of the loops that the invocation is in, outermost first.
    pub counters: Vec<(String, i64)>,
    /// What the invocation does, such as `writes`.
    pub action: &'static str,
    /// The place of that action in the source.
    pub location: Location,
}

impl Kind {
    const ALL: [Self; 11] = [
        Self::OutOfBounds,
        Self::Race,
        Self::SameValueRace,
        Self::UnorderedAtomic,
        Self::DivergentBarrier,
        Self::Launch,
        Self::NotCovered,
        Self::Limit,
        Self::LongLoop,
        Self::UnwrittenOutput,
        Self::NonUniform,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Race => "race",
            Self::SameValueRace => "same-value-race",
            Self::UnorderedAtomic => "unordered-atomic",
            Self::DivergentBarrier => "divergent-barrier",
            Self::Launch => "launch",
            Self::NotCovered => "not-covered",
            Self::Limit => "limit",
            Self::LongLoop => "long-loop",
            Self::UnwrittenOutput => "unwritten-output",
            Self::NonUniform => "non-uniform",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Kind {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some(kind) = Self::ALL.into_iter().find(|kind| kind.name() == text) {
            return Ok(kind);
        }
        let known = Self::ALL.map(Self::name).join(", ");
        Err(crate::Error::Argument(format!(
            "there is no kind `{text}`; the kinds are: {known}"
        )))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Undecided => "undecided",
            Self::Fault => "fault",
        })
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Undecided => "undecided",
            Self::Warning => "warning",
        })
    }
}

/// Writes the diagnostic, so that a failed `unwrap` is readable.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Label {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self {
            span,
            text: text.into(),
        }
    }
}

impl Finding {
    pub(crate) fn new(
        source: &Source,
        kind: Kind,
        severity: Severity,
        span: Span,
        message: String,
    ) -> Self {
        Self {
            kind,
            severity,
            variable: None,
            location: source.locate(span),
            message,
            help: None,
            witness: None,
            needs_data: false,
            discarded: false,
            allowed: false,
            labels: vec![Label::new(span, "")],
        }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Returns whether both findings are of one kind, on one variable, at one place.
    pub(crate) fn has_subject_of(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.variable == other.variable
            && self.location == other.location
            && self.discarded == other.discarded
    }

    /// Returns the offset in the source at which the primary label starts.
    fn start(&self) -> Option<usize> {
        let range = self.labels[0].span.to_range()?;
        Some(range.start)
    }
}

impl Report {
    /// Returns whether nothing was left unchecked or undecided, and nothing was assumed, required or
    /// allowed.
    pub fn is_complete(&self) -> bool {
        let is_open =
            |finding: &Finding| finding.allowed || finding.severity == Severity::Undecided;
        self.not_checked.is_empty()
            && self.assumptions.is_empty()
            && self.preconditions.is_empty()
            && !self.findings.iter().any(is_open)
    }

    /// Returns the places that one of the findings marks, the primary one first.
    #[doc(hidden)]
    pub fn marks(&self, finding: &Finding) -> Vec<Mark> {
        let mark = |label: &Label| Mark {
            start: self.source.locate(label.span),
            end: self.source.locate_end(label.span),
            text: label.text.clone(),
        };
        finding.labels.iter().map(mark).collect()
    }

    /// Replaces the findings, and gives the verdict that follows from them.
    pub(crate) fn set_findings(&mut self, findings: Vec<Finding>) {
        let sorted = Self::new(&self.source, "", findings);
        self.verdict = sorted.verdict;
        self.findings = sorted.findings;
        if self.verdict == Verdict::Fault {
            self.facts = Facts::default();
        }
    }

    pub(crate) fn new(source: &Arc<Source>, entry: &str, mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| (finding.severity, finding.start()));
        let verdict = match findings.first().map(|finding| finding.severity) {
            Some(Severity::Error) => Verdict::Fault,
            Some(Severity::Undecided) => Verdict::Undecided,
            _ => Verdict::Proved,
        };
        Self {
            file: source.name().into(),
            entry: entry.into(),
            verdict,
            findings,
            facts: Facts::default(),
            assumptions: Vec::new(),
            preconditions: Vec::new(),
            names_a_device: true,
            not_checked: Vec::new(),
            source: source.clone(),
        }
    }

    /// Returns a report of one finding that ended the check.
    pub(crate) fn stopped(source: &Arc<Source>, entry: &str, finding: Finding) -> Self {
        let not_checked = vec!["everything else, since the check stopped here".into()];
        Self {
            not_checked,
            ..Self::new(source, entry, vec![finding])
        }
    }
}
