//! A compute pipeline as the checker sees it, and the verdicts on its launches.

use crate::bound::Bound;
use crate::postponing::tell;
use crate::ration::{Ration, SKIPPED};
use crate::summary::PipelineSummary;
use crate::{OnFault, Options};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use wgsure_check::{Finding, Kind, Location, Report, Severity, Shader, Verdict};
use wgsure_plan::admission::{CheckCounts, Counts, Guards, LaunchKey, Policy, Program};
use wgsure_plan::saved::{SavedDevice, SavedLaunch};
use wgsure_plan::{Cache, Profile, lock};

const MAX_CACHED_VERDICTS: usize = 1_024;
/// The launches of a pipeline that are saved, and the faults that are saved beyond them.
const MAX_SAVED: usize = 64;
const MAX_SAVED_FAULTS: usize = 16;
const NOT_ZEROED: &str =
    "workgroup memory is written before it is read, since this pipeline does not zero it";

/// All that a pipeline's verdicts depend on, and its label. Pipelines that are alike in this share
/// one record, so an application that creates them anew is neither checked nor told anew.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub label: String,
    pub shader_name: String,
    /// The text, or why there is none.
    pub wgsl: Result<Arc<str>, String>,
    pub entry: Option<String>,
    /// Each has the bits of its value.
    pub overrides: Vec<(String, u64)>,
    pub zeroes_workgroup_memory: bool,
    pub device: SavedDevice,
}

impl Recipe {
    pub fn overrides(&self) -> Vec<(&str, f64)> {
        let overrides = self.overrides.iter();
        overrides
            .map(|(name, bits)| (name.as_str(), f64::from_bits(*bits)))
            .collect()
    }

    fn program(&self) -> Result<Program, String> {
        let shader = Shader::parse(&self.shader_name, self.wgsl.as_ref()?);
        let kernel =
            shader.and_then(|shader| shader.kernel(self.entry.as_deref(), &self.overrides()));
        let [smallest, largest] = self.device.subgroup_sizes;
        let profile = Profile {
            limits: self.device.limits(),
            max_loop_iterations: self.device.loop_iterations,
            subgroup_sizes: smallest..=largest,
            ..Profile::core()
        };
        let program = Program::new(
            kernel.map_err(|error| error.to_string())?,
            Policy::default(),
            &profile,
        );
        Ok(program.for_changing_launches().observed())
    }
}

pub struct Pipeline {
    pub recipe: Recipe,
    /// It is made for the first dispatch. An error says why the pipeline cannot be checked.
    program: OnceLock<Result<Program, String>>,
    /// A launch that could not be checked has no report.
    verdicts: Cache<LaunchKey, Option<Arc<Report>>>,
    checks: CheckCounts,
    dispatches: AtomicU64,
    pub refused: AtomicU64,
    pub sped_up: AtomicU64,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    /// The first report with the worst verdict.
    worst: Option<Arc<Report>>,
    /// The first reason why a launch was not checked.
    unchecked: Option<String>,
    logged: Vec<Subject>,
    saved: Vec<(LaunchKey, Verdict)>,
    ration: Ration,
}

/// What makes two findings the same, though their launches differ.
#[derive(PartialEq)]
struct Subject(Kind, Severity, Location);

impl Subject {
    fn of(finding: &Finding) -> Self {
        Self(finding.kind, finding.severity, finding.location.clone())
    }
}

/// What has been added to the saved launches since they were last written.
#[derive(Default)]
pub struct News {
    pub has_launch: AtomicBool,
    pub has_fault: AtomicBool,
}

impl Pipeline {
    pub fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            program: OnceLock::new(),
            verdicts: Cache::new(MAX_CACHED_VERDICTS),
            checks: CheckCounts::default(),
            dispatches: AtomicU64::new(0),
            refused: AtomicU64::new(0),
            sped_up: AtomicU64::new(0),
            record: Mutex::default(),
        }
    }

    /// Returns its program, once it has been dispatched and if it can be checked.
    pub fn program(&self) -> Option<&Program> {
        self.program.get()?.as_ref().ok()
    }

    /// Returns the report on a dispatch, if it can be checked, and forgets what the dispatch may
    /// write. `counts` are `None` if they are not known.
    pub fn judge(
        &self,
        bound: &Bound,
        counts: Option<[u32; 3]>,
        options: &Options,
        news: &News,
    ) -> Option<Arc<Report>> {
        self.dispatches.fetch_add(1, Ordering::Relaxed);
        let make = || {
            self.recipe
                .program()
                .inspect_err(|reason| self.note_unchecked(reason))
        };
        let Ok(program) = self.program.get_or_init(make) else {
            bound.forget_writable();
            return None;
        };
        let counts = counts.map_or(
            Counts::UpTo([self.recipe.device.workgroups; 3]),
            Counts::Exactly,
        );
        let key = bound.key(&program.bindings, counts);
        bound.forget_outputs(&program.bindings);
        let Some(key) = key else {
            self.note_unchecked("what is bound does not fit the shader");
            return None;
        };
        self.verdicts.get(&key).unwrap_or_else(|| {
            // Whoever refuses faults or panics on them relies on every launch being checked.
            if options.on_fault == OnFault::Log
                && lock(&self.record).ration.is_used_up(Instant::now())
            {
                self.note_unchecked(SKIPPED);
                lock(&self.record).save(&key, Verdict::Undecided, news);
                return None;
            }
            let report = self.check(program, &key, news);
            self.verdicts.insert(key, report.clone());
            report
        })
    }

    /// Tells whether a launch with this report runs the same without wgpu's loop counter.
    pub fn needs_no_loop_counter(report: &Report) -> bool {
        !Guards::needed_by(report).contains(Guards::LOOPS) && report.facts.max_loop_turns != Some(0)
    }

    /// Returns the message for a report of this pipeline.
    pub fn message(&self, report: &Report) -> String {
        format!("compute pipeline {:?}:\n{report}", self.recipe.label)
    }

    fn check(&self, program: &Program, key: &LaunchKey, news: &News) -> Option<Arc<Report>> {
        let start = Instant::now();
        let checked = program.check(key, &self.checks);
        let mut report = checked
            .inspect_err(|error| self.note_unchecked(&error.to_string()))
            .ok()?
            .report;
        // The checker takes workgroup memory to start as zeros, as WGSL says.
        if !self.recipe.zeroes_workgroup_memory
            && !report.facts.workgroup_memory_written
            && !key.counts().most().contains(&0)
            && program.kernel.has_workgroup_memory()
        {
            report.assumptions.push(NOT_ZEROED.into());
            report.facts = Default::default();
        }
        let report = Arc::new(report);
        let mut record = lock(&self.record);
        if report.verdict != Verdict::Proved {
            record.ration.spend(start.elapsed());
        }
        if record
            .worst
            .as_ref()
            .is_none_or(|worst| worst.verdict < report.verdict)
        {
            record.worst = Some(report.clone());
        }
        self.log_new_findings(&mut record, &report);
        record.save(key, report.verdict, news);
        Some(report)
    }

    fn log_new_findings(&self, record: &mut Record, report: &Report) {
        let mut gravest = None;
        for finding in &report.findings {
            let subject = Subject::of(finding);
            if !record.logged.contains(&subject) {
                record.logged.push(subject);
                gravest.get_or_insert(finding.severity);
            }
        }
        match gravest {
            Some(Severity::Error) => tell(log::Level::Error, self.message(report)),
            Some(_) => tell(log::Level::Warn, self.message(report)),
            None => {}
        }
    }

    fn note_unchecked(&self, reason: &str) {
        lock(&self.record).unchecked.get_or_insert_with(|| {
            let message = format!(
                "compute pipeline {:?} is not checked: {reason}",
                self.recipe.label
            );
            tell(log::Level::Warn, message);
            reason.into()
        });
    }

    /// Returns `None` until it has been dispatched.
    pub fn summary(&self) -> Option<PipelineSummary> {
        let record = lock(&self.record);
        let checked = record.worst.as_ref().map(|report| report.verdict);
        let unchecked = record.unchecked.as_ref().map(|_| Verdict::Undecided);
        let entry = self.program().map(|program| program.kernel.entry());
        Some(PipelineSummary {
            label: self.recipe.label.clone(),
            entry: entry
                .or(self.recipe.entry.as_deref())
                .unwrap_or_default()
                .into(),
            verdict: checked.max(unchecked)?,
            report: record.worst.clone(),
            unchecked: record.unchecked.clone(),
            dispatches: self.dispatches.load(Ordering::Relaxed),
            checks: self.checks.alone.load(Ordering::Relaxed),
            refused: self.refused.load(Ordering::Relaxed),
            sped_up: self.sped_up.load(Ordering::Relaxed),
        })
    }

    pub fn saved_launches(&self, program: &Program) -> Vec<SavedLaunch> {
        let saved = &lock(&self.record).saved;
        saved
            .iter()
            .map(|(key, _)| SavedLaunch::new(key.described(&program.bindings)))
            .collect()
    }
}

impl Record {
    /// Keeps the first launches. After those, it keeps some that are faults, and the first that is
    /// undecided, so that a replay has the verdict of the run.
    fn save(&mut self, key: &LaunchKey, verdict: Verdict, news: &News) {
        let alike = self
            .saved
            .iter()
            .filter(|(_, saved)| *saved == verdict)
            .count();
        let has_room = self.saved.len() < MAX_SAVED
            || alike
                < if verdict == Verdict::Fault {
                    MAX_SAVED_FAULTS
                } else {
                    1
                };
        if has_room && self.saved.iter().all(|(saved, _)| saved != key) {
            self.saved.push((key.clone(), verdict));
            news.has_launch.store(true, Ordering::Relaxed);
            news.has_fault
                .fetch_or(verdict == Verdict::Fault, Ordering::Relaxed);
        }
    }
}
