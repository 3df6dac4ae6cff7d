//! From WGSL text to a validated module, and from that to one entry point with its overrides set.

use crate::budget::{self, Budget, CHECK_WORK, Share};
use crate::containment;
use crate::names::Names;
use crate::rejection::{self, NO_ENTRY, Rejection};
use crate::report::Label;
use crate::source::{File, Origin, Source};
use crate::{Error, Finding, Kernel, Kind, Launch, Report, Severity};
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{ScalarKind, ShaderStage, Span};
use std::sync::Arc;

/// The work that a check of a rewritten module may take. Unrolling multiplies a kernel's accesses,
/// and so their pairs. Only tests check such a module.
const REWRITTEN_WORK: u64 = 16 * CHECK_WORK;

/// A parsed and validated WGSL module.
#[derive(Debug)]
pub struct Shader {
    source: Arc<Source>,
    module: naga::Module,
    info: ModuleInfo,
    names: Arc<Names>,
    /// The work that one check may take.
    work: u64,
}

impl Shader {
    /// Parses `text`. Diagnostics call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Self::from_files(&[(name, text)])
    }

    /// Parses `(name, text)` files joined in order. Diagnostics name the file and line that they
    /// came from.
    pub fn from_files(files: &[(&str, &str)]) -> Result<Self, Error> {
        Self::from_unchecked(Source::join(files))
    }

    /// Parses the `text` that a preprocessor has made of `files`, the first of which holds the entry
    /// points. Neither `files` nor `origins` may be empty.
    #[doc(hidden)]
    pub fn from_preprocessed(
        text: String,
        files: Vec<File>,
        origins: Vec<Origin>,
    ) -> Result<Self, Error> {
        Self::from_unchecked(Source {
            text,
            files,
            origins,
            main_file: 0,
            locates_errors: true,
        })
    }

    /// Measures the source, and parses it unless it is past a limit.
    fn from_unchecked(source: Source) -> Result<Self, Error> {
        let source = Arc::new(source);
        let parsing_work = containment::parsing_work(&source.text).map_err(|excess| {
            let span = Span::from(excess.at..excess.at);
            rejection::past_limit(&source, NO_ENTRY, span, excess.limit)
        })?;
        containment::isolated(|| Self::from_source(&source, parsing_work))
            .unwrap_or_else(|| Err(rejection::naga_panicked(&source)))
    }

    fn from_source(source: &Arc<Source>, parsing_work: u64) -> Result<Self, Error> {
        let module = naga::front::wgsl::parse_str(&source.for_naga())
            .map_err(|error| Rejection::by_parser(&error).into_error(source, NO_ENTRY))?;
        if let Some(limit) = containment::excess_in(&module) {
            let error = rejection::past_limit(source, NO_ENTRY, Span::UNDEFINED, limit);
            return Err(error);
        }
        let info = validate(source, &module)?;
        Ok(Self {
            source: source.clone(),
            names: Arc::new(Names::of(&module)),
            module,
            info,
            work: budget::after_parsing(parsing_work),
        })
    }

    /// Returns the names of the compute entry points.
    pub fn entry_points(&self) -> Vec<&str> {
        let entries = self.module.entry_points.iter();
        let compute = entries.filter(|entry| entry.stage == ShaderStage::Compute);
        compute.map(|entry| entry.name.as_str()).collect()
    }

    /// Returns the place of an entry point's name.
    #[doc(hidden)]
    pub fn locate_entry(&self, entry: &str) -> crate::Location {
        self.source.locate(self.source.function_span(entry))
    }

    /// Returns whether the module has a global variable of this name.
    pub fn has_variable(&self, name: &str) -> bool {
        self.names.globals.iter().any(|global| global == name)
    }

    /// Returns whether [`Launch::allow`] takes this name: that of a variable of any kind, a
    /// constant or an argument.
    #[doc(hidden)]
    pub fn can_allow_on(&self, name: &str) -> bool {
        self.names.can_be_at_fault(name)
    }

    /// Returns whether the module has an override with this name or `@id`.
    pub fn has_override(&self, name: &str) -> bool {
        self.find_override(name).is_some()
    }

    fn find_override(&self, name: &str) -> Option<&naga::Override> {
        for (_, declared) in self.module.overrides.iter() {
            let has_name = declared.name.as_deref() == Some(name);
            if has_name || declared.id.is_some_and(|id| id.to_string() == name) {
                return Some(declared);
            }
        }
        None
    }

    /// Returns one compute entry point with its overrides set. `None` picks the only one.
    pub fn kernel(&self, entry: Option<&str>, overrides: &[(&str, f64)]) -> Result<Kernel, Error> {
        let entry = self.choose_entry(entry)?;
        let mut constants = PipelineConstants::default();
        for &(name, value) in overrides {
            constants.insert(self.override_key(name, value)?, value);
        }
        containment::isolated(|| self.specialise(entry, &constants))
            .unwrap_or_else(|| Err(rejection::naga_panicked(&self.source)))
    }

    fn specialise(&self, entry: &str, constants: &PipelineConstants) -> Result<Kernel, Error> {
        let entry_point = Some((ShaderStage::Compute, entry));
        let (module, info) = process_overrides(&self.module, &self.info, entry_point, constants)
            .map_err(|error| self.override_error(entry, error))?;
        Kernel::new(
            self.source.clone(),
            module.into_owned(),
            &info,
            self.names.clone(),
            self.work,
        )
    }

    /// Checks each of `entries` at `launch`, all within the budget of one check. If that runs out,
    /// one last report stands for the entry points that are left.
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
            let entries_left = entries.len() - at;
            // The first entry point is always checked, as it would be alone.
            if at > 0
                && !budget.spend(containment::specialising_work(
                    &self.module,
                    &self.source.text,
                ))
            {
                reports.push(Err(self.out_of_budget(entry, entries_left)));
                break;
            }
            // A hard entry point must leave something for those after it.
            let is_last = entries_left == 1;
            let share = budget.share(if is_last { Share::All } else { Share::Half });
            let kernel = self.kernel(Some(entry), overrides);
            reports.push(kernel.and_then(|kernel| kernel.check_within(launch, &share)));
            budget.settle(&share);
        }
        reports
    }

    fn out_of_budget(&self, entry: &str, entries_left: usize) -> Error {
        let message = format!(
            "the file takes more work than the checker allows itself, with {entries_left} entry \
             points left"
        );
        let help = "check them one by one, with `--entry`";
        self.undecided(entry, Kind::Limit, message, help)
    }

    /// Returns the error for an entry point that is undecided whatever its launch.
    fn undecided(&self, entry: &str, kind: Kind, message: String, help: &str) -> Error {
        let span = self.source.function_span(entry);
        let finding = Finding::new(&self.source, kind, Severity::Undecided, span, message);
        rejection::judged(&self.source, entry, finding.with_help(help))
    }

    fn choose_entry(&self, wanted: Option<&str>) -> Result<&str, Error> {
        let entries = self.entry_points();
        let file = self.source.name();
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

    /// Returns the key under which naga takes a value for the override: its `@id` where it has one.
    /// A fraction for an integer is refused here, since naga would round it silently.
    fn override_key(&self, name: &str, value: f64) -> Result<String, Error> {
        let Some(declared) = self.find_override(name) else {
            let file = self.source.name();
            return Err(Error::Argument(format!("{file} has no override `{name}`")));
        };
        let scalar_kind = self.module.types[declared.ty].inner.scalar_kind();
        if scalar_kind != Some(ScalarKind::Float) && value.fract() != 0.0 {
            return Err(Error::Argument(format!(
                "override `{name}` needs a whole number, not {value}"
            )));
        }
        match declared.id {
            Some(id) => Ok(id.to_string()),
            None => Ok(name.into()),
        }
    }

    fn override_error(&self, entry: &str, error: PipelineConstantError) -> Error {
        match error {
            PipelineConstantError::ValidationError(error) => {
                Rejection::by_validator(&error).into_error(&self.source, entry)
            }
            PipelineConstantError::MissingValue(name) => {
                let message = format!("override `{name}` has no default and was given no value");
                let help = format!("give it one, as with `--override {name}=1`");
                self.undecided(entry, Kind::Launch, message, &help)
            }
            other => {
                let rejection = Rejection {
                    message: format!("the overrides do not fit the shader: {other}"),
                    labels: vec![Label::new(self.source.function_span(entry), "")],
                    notes: Vec::new(),
                };
                rejection.into_error(&self.source, entry)
            }
        }
    }
}

impl Kernel {
    /// Returns the same entry point in `module`, which was rewritten from [`Kernel::module`] and
    /// keeps its spans.
    #[doc(hidden)]
    pub fn rewritten(&self, module: naga::Module) -> Result<Self, Error> {
        let info = validate(&self.source, &module)?;
        Self::new(
            self.source.clone(),
            module,
            &info,
            self.names.clone(),
            REWRITTEN_WORK,
        )
    }
}

fn validate(source: &Arc<Source>, module: &naga::Module) -> Result<ModuleInfo, Error> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .subgroup_stages(naga::valid::ShaderStages::all())
        .subgroup_operations(naga::valid::SubgroupOperationSet::all())
        .validate(module)
        .map_err(|error| Rejection::by_validator(&error).into_error(source, NO_ENTRY))
}
