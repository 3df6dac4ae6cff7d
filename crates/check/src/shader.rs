//! From WGSL text to a validated module, and from that to one entry point with its overrides set.

use crate::budget::{self, Budget, CHECK_WORK};
use crate::guard::Excess;
use crate::names::Names;
use crate::report::Finding;
use crate::source::Source;
use crate::{Error, Kernel, Kind, Launch, Report, Severity, guard, render};
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{ShaderStage, Span, WithSpan};
use std::sync::Arc;

/// A parsed and validated WGSL module.
#[derive(Debug)]
pub struct Shader {
    source: Arc<Source>,
    module: naga::Module,
    info: ModuleInfo,
    names: Arc<Names>,
    /// What one check may take.
    work: u64,
}

impl Shader {
    /// Parses `text`. Diagnostics call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Self::from_files(&[(name, text)])
    }

    /// Parses `(name, text)` files joined in order. Diagnostics name the file and line they came from.
    pub fn from_files(files: &[(&str, &str)]) -> Result<Self, Error> {
        let source = Arc::new(Source::join(files));
        let parsing_work = guard::parsing_work(&source.text).map_err(|Excess { at, limit }| {
            judged(
                &source,
                "",
                Finding::new(
                    &source,
                    Kind::Limit,
                    Severity::Undecided,
                    Span::from(at..at),
                    limit,
                ),
            )
        })?;
        guard::isolated(|| Self::validate(&source, parsing_work))
            .unwrap_or_else(|| Err(naga_crashed(&source)))
    }

    fn validate(source: &Arc<Source>, parsing_work: u64) -> Result<Self, Error> {
        let module = naga::front::wgsl::parse_str(&source.for_naga()).map_err(|error| {
            let labels = error
                .labels()
                .map(|(span, label)| (span, label.to_string()))
                .collect();
            rejection(
                source,
                "",
                error.message().into(),
                labels,
                error.notes().map(String::from).collect(),
            )
        })?;
        if let Some(limit) = guard::excess_in(&module) {
            let finding = Finding::new(
                source,
                Kind::Limit,
                Severity::Undecided,
                Span::UNDEFINED,
                limit,
            );
            return Err(judged(source, "", finding));
        }
        let info = validated(source, &module)?;
        let names = Arc::new(Names::of(&module));
        Ok(Self {
            source: source.clone(),
            module,
            info,
            names,
            work: budget::after_parsing(parsing_work),
        })
    }

    /// The names of the compute entry points.
    pub fn entry_points(&self) -> Vec<&str> {
        let compute = self
            .module
            .entry_points
            .iter()
            .filter(|entry| entry.stage == ShaderStage::Compute);
        compute.map(|entry| entry.name.as_str()).collect()
    }

    /// Whether the module has a global variable of this name.
    pub fn has_variable(&self, name: &str) -> bool {
        self.module
            .global_variables
            .iter()
            .any(|(_, variable)| variable.name.as_deref() == Some(name))
    }

    /// Whether [`Launch::allow`] takes this name: that of a variable of any kind, a constant or an argument.
    #[doc(hidden)]
    pub fn can_allow_on(&self, name: &str) -> bool {
        self.names.can_be_at_fault(name)
    }

    /// Whether the module has an override with this name or `@id`.
    pub fn has_override(&self, name: &str) -> bool {
        self.find_override(name).is_some()
    }

    fn find_override(&self, name: &str) -> Option<&naga::Override> {
        let mut overrides = self.module.overrides.iter().map(|(_, item)| item);
        overrides.find(|item| {
            item.name.as_deref() == Some(name) || item.id.is_some_and(|id| id.to_string() == name)
        })
    }

    /// One compute entry point with its overrides set. `None` picks the only one.
    pub fn kernel(&self, entry: Option<&str>, overrides: &[(&str, f64)]) -> Result<Kernel, Error> {
        let entry = self.choose_entry(entry)?;
        let constants = overrides
            .iter()
            .map(|&(name, value)| self.constant(name, value))
            .collect::<Result<_, _>>()?;
        let specialise = || {
            let (module, info) = process_overrides(
                &self.module,
                &self.info,
                Some((ShaderStage::Compute, entry)),
                &constants,
            )
            .map_err(|error| self.override_error(entry, error))?;
            Kernel::new(
                self.source.clone(),
                module.into_owned(),
                &info,
                self.names.clone(),
                self.work,
            )
        };
        guard::isolated(specialise).unwrap_or_else(|| Err(naga_crashed(&self.source)))
    }

    /// Checks each of `entries` at `launch`, all within the budget of one check. If that runs out, one last report
    /// stands for those that are left.
    #[doc(hidden)]
    pub fn check_each(
        &self,
        entries: &[&str],
        overrides: &[(&str, f64)],
        launch: &Launch,
    ) -> Vec<Result<Report, Error>> {
        let budget = Budget::new(self.work);
        let mut reports = Vec::new();
        for (at, &entry) in entries.iter().enumerate() {
            // The first is always checked, as it would be alone.
            if at > 0 && !budget.spend(guard::specialising_work(&self.module, &self.source.text)) {
                let left = entries.len() - at;
                let message = format!(
                    "the file takes more work than the checker allows itself, with {left} entry points left"
                );
                let span = self.source.function_span(entry);
                let finding = Finding::new(
                    &self.source,
                    Kind::Limit,
                    Severity::Undecided,
                    span,
                    message,
                );
                reports.push(Err(judged(
                    &self.source,
                    entry,
                    finding.with_help("check them one by one, with `--entry`"),
                )));
                break;
            }
            // A hard one must leave something for those after it.
            let share = budget.share(if at + 1 == entries.len() { 4 } else { 2 });
            reports.push(
                self.kernel(Some(entry), overrides)
                    .and_then(|kernel| kernel.check_within(launch, &share)),
            );
            budget.settle(&share);
        }
        reports
    }

    fn choose_entry(&self, wanted: Option<&str>) -> Result<&str, Error> {
        let (entries, file) = (self.entry_points(), self.source.name());
        let list = entries.join(", ");
        let problem = match (wanted, &entries[..]) {
            (_, []) => format!("{file} has no compute entry point"),
            (None, &[only]) => return Ok(only),
            (None, _) => format!("{file} has several compute entry points; name one of: {list}"),
            (Some(name), _) => match entries.iter().find(|&&entry| entry == name) {
                Some(entry) => return Ok(entry),
                None => format!("{file} has no compute entry point `{name}`; it has: {list}"),
            },
        };
        Err(Error::EntryPoint(problem))
    }

    /// naga wants an override's `@id` where it has one, and would round a fraction silently.
    fn constant(&self, name: &str, value: f64) -> Result<(String, f64), Error> {
        let item = self.find_override(name);
        let item = item.ok_or_else(|| {
            Error::Argument(format!("{} has no override `{name}`", self.source.name()))
        })?;
        let is_float =
            self.module.types[item.ty].inner.scalar_kind() == Some(naga::ScalarKind::Float);
        if !is_float && value.fract() != 0.0 {
            return Err(Error::Argument(format!(
                "override `{name}` needs a whole number, not {value}"
            )));
        }
        Ok((
            item.id
                .map_or_else(|| name.to_string(), |id| id.to_string()),
            value,
        ))
    }

    fn override_error(&self, entry: &str, error: PipelineConstantError) -> Error {
        let span = self.source.function_span(entry);
        match error {
            PipelineConstantError::ValidationError(error) => invalid(&self.source, entry, &error),
            PipelineConstantError::MissingValue(name) => {
                let message = format!("override `{name}` has no default and was given no value");
                let finding = Finding::new(
                    &self.source,
                    Kind::Launch,
                    Severity::Undecided,
                    span,
                    message,
                );
                judged(
                    &self.source,
                    entry,
                    finding.with_help(format!("give it one, as with `--override {name}=1`")),
                )
            }
            other => {
                let message = format!("the overrides do not fit the shader: {other}");
                rejection(
                    &self.source,
                    entry,
                    message,
                    vec![(span, String::new())],
                    Vec::new(),
                )
            }
        }
    }
}

/// Unrolling multiplies a kernel's accesses, and so their pairs. Only tests check such a module.
const REWRITTEN_WORK: u64 = 16 * CHECK_WORK;

impl Kernel {
    /// The same entry point in `module`, which was rewritten from [`Kernel::module`] and keeps its spans.
    #[doc(hidden)]
    pub fn rewritten(&self, module: naga::Module) -> Result<Self, Error> {
        let info = validated(&self.source, &module)?;
        Self::new(
            self.source.clone(),
            module,
            &info,
            self.names.clone(),
            REWRITTEN_WORK,
        )
    }
}

fn validated(source: &Arc<Source>, module: &naga::Module) -> Result<ModuleInfo, Error> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .subgroup_stages(naga::valid::ShaderStages::all())
        .subgroup_operations(naga::valid::SubgroupOperationSet::all())
        .validate(module)
        .map_err(|error| invalid(source, "", &error))
}

pub(crate) fn judged(source: &Arc<Source>, entry: &str, finding: Finding) -> Error {
    Error::Judged(Box::new(Report::stopped(source, entry, finding)))
}

fn naga_crashed(source: &Source) -> Error {
    Error::Invalid(format!(
        "naga panicked on {}; please report this shader",
        source.name()
    ))
}

fn invalid(source: &Arc<Source>, entry: &str, error: &WithSpan<ValidationError>) -> Error {
    let inner: &dyn std::error::Error = error.as_inner();
    let causes =
        std::iter::successors(inner.source(), |cause| cause.source()).map(ToString::to_string);
    // naga lists the outermost span first.
    let mut labels: Vec<_> = error.spans().cloned().collect();
    labels.reverse();
    rejection(source, entry, inner.to_string(), labels, causes.collect())
}

/// naga finds some constant indices out of range itself. That is a fault, not a syntax error.
fn rejection(
    source: &Arc<Source>,
    entry: &str,
    message: String,
    labels: Vec<(Span, String)>,
    notes: Vec<String>,
) -> Error {
    // naga's parser gives its reasons only as text.
    const INDEX_REASONS: [&str; 3] = [
        "is out of bounds for expression",
        "Accessing index",
        "via a negative index",
    ];
    let mut reasons = std::iter::once(&message)
        .chain(&notes)
        .chain(labels.iter().map(|label| &label.1));
    if !reasons.any(|text| INDEX_REASONS.iter().any(|reason| text.contains(reason))) {
        return Error::Invalid(render::plain_error(source, &message, &labels, notes));
    }
    let span = labels.first().map_or(Span::UNDEFINED, |label| label.0);
    let code = span.to_range().and_then(|range| source.text.get(range));
    let variable = code.and_then(|code| {
        code.split(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|word| !word.is_empty())
    });
    let message = code.map_or(
        format!("a constant index is out of range: {message}"),
        |code| format!("the constant index in `{code}` is out of range"),
    );
    let finding = Finding::new(source, Kind::OutOfBounds, Severity::Error, span, message);
    judged(
        source,
        entry,
        Finding {
            variable: variable.map(String::from),
            ..finding
        },
    )
}
