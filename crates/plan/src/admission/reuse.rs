//! Spares a launch that is new a check of its own, where an earlier check already speaks for it.
//!
//! There are two kinds of such checks. A general proof holds for ranges of sizes that meet some
//! conditions. A *cover* is a check that left unknown the integers which were seen to change, so its
//! report holds for every value of them, whatever its verdict.

use super::LaunchKey;
use crate::Cache;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use wgsure_check::internal::GeneralProofs;
use wgsure_check::{Error, Finding, Kernel, Launch, Report, Verdict};

const MAX_COVERS: usize = 64;
/// A cover is of no use if its bound on iterations is this many times a launch's own.
const MAX_LOOSENESS: u64 = 4;
/// A launch that is not proved may show more at other values, so this many are checked by themselves
/// before a cover is tried.
const UNPROVED_BEFORE_COVER: u32 = 8;

/// How many launches the checker was asked about.
#[derive(Default)]
pub struct CheckCounts {
    /// Those that had no cached verdict.
    pub all: AtomicU64,
    /// Those among them that no general proof and no cover spoke for.
    pub alone: AtomicU64,
}

/// The report on a launch that had no cached verdict.
pub struct Checked {
    /// The report.
    pub report: Report,
    /// Whether the launch was checked by itself.
    pub is_fresh: bool,
}

/// What one program has learned from its launches.
pub enum Reuse {
    /// It learns nothing.
    Never,
    /// It looks for a general proof from the first launch on, since a built-in kernel seldom keeps
    /// its sizes.
    AtOnce(GeneralProofs),
    /// It learns only once a launch has changed, since a user's kernel may never need that.
    OnChange(Box<Learned>),
}

pub struct Learned {
    has_checked: AtomicBool,
    proofs: GeneralProofs,
    /// The keys are launches without their integers.
    covers: Cache<LaunchKey, Arc<Cover>>,
}

/// What the launches that differ only in their integers have in common.
struct Cover {
    common: LaunchKey,
    /// How many of them were checked by themselves.
    launches: u32,
    /// The count at which `common` is next checked. Each failure doubles it.
    next_try: u32,
    /// The report on `common`, if that says as much as the one on a single launch.
    report: Option<Report>,
}

/// One launch of a program.
pub struct Request<'a> {
    pub kernel: &'a Kernel,
    pub key: &'a LaunchKey,
    /// It returns what the checker is told of a key.
    pub launch_of: &'a dyn Fn(&LaunchKey) -> Launch,
    /// It tells whether the report of a general proof, whose bound may be loose, will do.
    pub is_tight: &'a dyn Fn(&Report) -> bool,
}

impl Reuse {
    pub fn on_change() -> Self {
        Self::OnChange(Box::new(Learned {
            has_checked: AtomicBool::new(false),
            proofs: GeneralProofs::for_any_shader(),
            covers: Cache::new(MAX_COVERS),
        }))
    }

    pub fn check(&self, request: &Request, checks: &CheckCounts) -> Result<Checked, Error> {
        let reused = |report| Checked {
            report,
            is_fresh: false,
        };
        if let Self::OnChange(learned) = self
            && let Some(report) = learned.covering_report(request.key)
        {
            return Ok(reused(report));
        }
        let launch = (request.launch_of)(request.key);
        if let Some(report) = self.general_report(request, &launch) {
            return Ok(reused(report));
        }
        checks.alone.fetch_add(1, Ordering::Relaxed);
        let report = match self {
            Self::Never => request.kernel.check(&launch)?,
            Self::AtOnce(proofs) => proofs.check_and_learn(request.kernel, &launch)?,
            Self::OnChange(learned) => {
                let report = learned.check(request.kernel, &launch)?;
                if self.general_report(request, &launch).is_none() {
                    learned.widen_cover(request, &report);
                }
                report
            }
        };
        Ok(Checked {
            report,
            is_fresh: true,
        })
    }

    fn general_report(&self, request: &Request, launch: &Launch) -> Option<Report> {
        let proofs = match self {
            Self::Never => return None,
            Self::AtOnce(proofs) => proofs,
            Self::OnChange(learned) => &learned.proofs,
        };
        proofs
            .report(request.kernel, launch)
            .filter(request.is_tight)
    }
}

impl Learned {
    fn covering_report(&self, key: &LaunchKey) -> Option<Report> {
        let cover = self.covers.get(&key.without_integers())?;
        let report = cover.report.as_ref()?;
        cover
            .common
            .has_only_integers_of(key)
            .then(|| report.clone())
    }

    fn check(&self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        if self.has_checked.swap(true, Ordering::Relaxed) {
            self.proofs.check_and_learn(kernel, launch)
        } else {
            kernel.check(launch)
        }
    }

    /// Takes in a launch whose own report is `exact`.
    fn widen_cover(&self, request: &Request, exact: &Report) {
        let shape = request.key.without_integers();
        let mut cover = Cover {
            common: request.key.clone(),
            launches: 1,
            next_try: if exact.verdict == Verdict::Proved {
                2
            } else {
                UNPROVED_BEFORE_COVER
            },
            report: None,
        };
        if let Some(earlier) = self.covers.get(&shape) {
            cover.common.keep_common_integers(&earlier.common);
            cover.launches = earlier.launches.saturating_add(1);
            cover.next_try = earlier.next_try;
        }
        if cover.launches >= cover.next_try && cover.common != *request.key {
            let wide = request.kernel.check(&(request.launch_of)(&cover.common));
            cover.report = wide.ok().filter(|wide| says_as_much(wide, exact));
            if cover.report.is_none() {
                // An integer that matters may have changed just once, so the search starts afresh.
                cover.common = request.key.clone();
                cover.next_try = cover.launches.saturating_mul(2);
            }
        }
        self.covers.insert(shape, Arc::new(cover));
    }
}

fn says_as_much(wide: &Report, exact: &Report) -> bool {
    let subjects = |report: &Report| {
        let subject =
            |finding: &Finding| (finding.kind, finding.severity, finding.location.clone());
        Vec::from_iter(report.findings.iter().map(subject))
    };
    let is_as_tight = match (wide.facts.max_loop_turns, exact.facts.max_loop_turns) {
        (Some(wide), Some(exact)) => wide <= exact.saturating_mul(MAX_LOOSENESS),
        (wide, exact) => wide.is_some() || exact.is_none(),
    };
    subjects(wide) == subjects(exact)
        && wide.assumptions == exact.assumptions
        && wide.preconditions == exact.preconditions
        && wide.facts.indices_in_range == exact.facts.indices_in_range
        && is_as_tight
}
