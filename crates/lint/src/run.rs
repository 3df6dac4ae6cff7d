//! Works out what to check: which files, which entry points, and at which launches.
//!
//! An entry point is checked once for each launch that a comment or `wgsure.toml` gives it, or else
//! once. The flags of the project are weakest, then those of the launch, then those of the command.

use crate::config::{self, Config};
use crate::failure::Failure;
use crate::flags::Flags;
use crate::inputs::{Reader, STDIN, identity, shaders_under, shortened};
use crate::launches::{self, WrittenEntry};
use crate::preprocess::{self, Library};
use crate::replay;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use wgsure_check::internal::File;
use wgsure_check::{Error, Launch, Location, Report, Shader};
use wgsure_plan::saved::SavedPipeline;

/// What came of checking one entry point at one launch, or of trying to read a file.
pub enum Outcome {
    Checked {
        report: Report,
        /// The flags of the comment or the table that gave the launch.
        launch: Option<String>,
        /// The place of the entry point's name, if it is known.
        entry: Option<Location>,
    },
    Failed(Failure),
}

/// A shader, or what stopped it before any launch.
type Loaded = Result<Rc<Shader>, Rc<Stopped>>;

enum Stopped {
    Judged(Report),
    Failed(Failure),
}

/// Some entry points of one file, at one launch.
pub struct Job {
    pub file: String,
    shader: Loaded,
    entries: Vec<String>,
    flags: Flags,
    launch: Option<String>,
    /// The `wgsure.toml` and the position in it of the launch, if it is from there.
    table: Option<(PathBuf, usize)>,
    /// The pipeline whose saved launches take the place of the one that the flags give.
    saved: Option<SavedPipeline>,
}

/// One call of the command.
pub struct Run {
    flags: Flags,
    pub reader: Reader,
    library: Library,
    configs: BTreeMap<PathBuf, Rc<Config>>,
}

impl Outcome {
    fn of(result: Result<Report, Error>, entry: Location, launch: Option<String>) -> Self {
        let report = match result {
            Ok(report) => report,
            Err(Error::Judged(report)) => *report,
            Err(error) => return Self::Failed(Failure::of_checker(error, entry)),
        };
        Self::Checked {
            report,
            launch,
            entry: Some(entry),
        }
    }
}

impl Stopped {
    fn by_checker(error: Error, file: &File) -> Self {
        match error {
            Error::Judged(report) => Self::Judged(*report),
            other => Self::Failed(Failure::of_checker(other, file.locate(0))),
        }
    }
}

impl Job {
    /// Returns whether the file was read, and has nothing to check.
    pub fn has_no_entry_point(&self) -> bool {
        self.shader
            .as_ref()
            .is_ok_and(|shader| shader.entry_points().is_empty())
    }

    pub fn names_a_device(&self) -> bool {
        self.flags.limits.is_some()
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        let shader = match self.shader.as_ref().map_err(|stopped| &**stopped) {
            Ok(shader) => shader,
            Err(Stopped::Judged(report)) => {
                return vec![Outcome::Checked {
                    report: report.clone(),
                    launch: self.launch.clone(),
                    entry: None,
                }];
            }
            Err(Stopped::Failed(failure)) => return vec![Outcome::Failed(failure.clone())],
        };
        if let Some(pipeline) = &self.saved {
            let results = replay::check(pipeline, shader, &self.flags).into_iter();
            let outcome = |(launch, result)| {
                Outcome::of(result, shader.locate_entry(&pipeline.entry), Some(launch))
            };
            return results.map(outcome).collect();
        }
        let entries = Vec::from_iter(self.entries.iter().map(String::as_str));
        let overrides = self.flags.overrides_for(shader);
        let launch = self.flags.applied_to(Launch::new(), shader);
        let results = shader.check_each(&entries, &overrides, &launch);
        let outcome =
            |(result, entry)| Outcome::of(result, shader.locate_entry(entry), self.launch.clone());
        results.into_iter().zip(entries).map(outcome).collect()
    }

    fn stopped(file: String, shader: Rc<Stopped>) -> Self {
        Self {
            file,
            shader: Err(shader),
            entries: Vec::new(),
            flags: Flags::default(),
            launch: None,
            table: None,
            saved: None,
        }
    }

    fn failed(failure: Failure) -> Self {
        Self::stopped(
            failure.location.file.clone(),
            Rc::new(Stopped::Failed(failure)),
        )
    }
}

impl Run {
    /// Starts a run with the command's flags, and the device that it names, if any.
    pub fn new(mut flags: Flags, device: Option<Target>) -> Self {
        flags.limits = device.or(flags.limits);
        Self {
            flags,
            reader: Reader::default(),
            library: Library::default(),
            configs: BTreeMap::new(),
        }
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        self.reader
            .files_read
            .iter()
            .chain(self.configs.keys())
            .cloned()
            .collect()
    }

    /// Returns the jobs for files and folders, or for the whole project if there are none.
    pub fn plan(&mut self, paths: &[PathBuf]) -> Result<Vec<Job>> {
        self.flags.ensure_subgroup_size_fits()?;
        let project = if paths.is_empty() {
            self.config_for(Path::new("."))?
        } else {
            None
        };
        let paths = match &project {
            Some(project) => project
                .paths
                .iter()
                .map(|path| shortened(&project.folder().join(path)))
                .collect(),
            None if paths.is_empty() => vec![".".into()],
            None => paths.to_vec(),
        };
        let mut jobs = Vec::new();
        let mut seen = HashSet::new();
        for path in &paths {
            if !path.is_dir() {
                if seen.insert(identity(path)) {
                    jobs.extend(self.plan_file(path, true)?);
                }
                continue;
            }
            for file in shaders_under(path) {
                let file = file.with_context(|| format!("cannot list {}", path.display()))?;
                let is_excluded = self
                    .config_for(&file)?
                    .is_some_and(|config| config.excludes(&file));
                if !is_excluded && seen.insert(identity(&file)) {
                    jobs.extend(self.plan_file(&file, false)?);
                }
            }
        }
        self.ensure_names_exist(&jobs, project.as_deref())?;
        Ok(jobs)
    }

    /// Refuses a name, in the command or in a table, that none of its files has.
    fn ensure_names_exist(&self, jobs: &[Job], project: Option<&Config>) -> Result<()> {
        // A name may be in a file that does not parse, so names are looked up only if all files do.
        fn shaders_of<'a>(jobs: impl Iterator<Item = &'a Job>) -> Option<Vec<&'a Shader>> {
            jobs.map(|job| job.shader.as_deref().ok()).collect()
        }
        if let Some(shaders) = shaders_of(jobs.iter()) {
            self.flags.ensure_names_exist_in(&shaders)?;
        }
        // Only a run of the whole project sees all the files that a table is for.
        let Some(project) = project else {
            return Ok(());
        };
        let context = |flags: &str| format!("in {}, {flags}", project.path.display());
        if let Some(shaders) = shaders_of(jobs.iter()) {
            project
                .flags
                .ensure_names_exist_in(&shaders)
                .with_context(|| context("in the project's flags"))?;
        }
        for (at, launch) in project.launches.iter().enumerate() {
            let table = Some((project.path.clone(), at));
            let context = || context(&format!("in the launch for {:?}", launch.patterns));
            if let Some(shaders) = shaders_of(jobs.iter().filter(|job| job.table == table)) {
                ensure!(
                    !shaders.is_empty(),
                    "{}: no compute shader has such a path",
                    context()
                );
                launch
                    .flags
                    .ensure_names_exist_in(&shaders)
                    .with_context(context)?;
            }
        }
        Ok(())
    }

    fn config_for(&mut self, path: &Path) -> Result<Option<Rc<Config>>> {
        let Some(file) = config::find(if path == STDIN { Path::new(".") } else { path }) else {
            return Ok(None);
        };
        if !self.configs.contains_key(&file) {
            self.configs
                .insert(file.clone(), Rc::new(Config::read(&file)?));
        }
        Ok(Some(self.configs[&file].clone()))
    }

    /// Returns the jobs for one file. Unless it `is_named`, a file that is only there to be imported
    /// has none.
    pub fn plan_file(&mut self, path: &Path, is_named: bool) -> Result<Vec<Job>> {
        let config = self.config_for(path)?;
        let file = match self.reader.read(path) {
            Ok(file) => file,
            Err(error) => {
                let failure = Failure::of_file(&path.display().to_string(), format!("{error:#}"));
                return Ok(vec![Job::failed(failure)]);
            }
        };
        let project_flags = config
            .as_ref()
            .map(|config| config.flags.clone())
            .unwrap_or_default();
        if replay::is_saved_launches(path) {
            return Ok(self.plan_replay(&file, project_flags.and(&self.flags)));
        }
        let written = match launches::read(&file, path.parent().unwrap_or(path)) {
            Ok(written) => written,
            Err(failure) => return Ok(vec![Job::failed(failure)]),
        };
        let mut planner = FilePlanner {
            project_flags,
            run: self,
            path,
            file: &file,
            loaded: Vec::new(),
            jobs: Vec::new(),
        };
        // A pattern may take in files that are only there to be imported.
        if written.is_empty() && !is_named && !preprocess::includes_text(&file.text) {
            return Ok(Vec::new());
        }
        if let Some(config) = &config {
            planner.add_tables(config);
        }
        planner.add_comments(&written);
        planner.add_the_rest(&written);
        let mut jobs = planner.jobs;
        if written.is_empty() && !is_named {
            jobs.retain(|job| !job.entries.is_empty());
        }
        Ok(jobs)
    }

    /// Returns a job for each pipeline in a file of saved launches.
    fn plan_replay(&mut self, file: &File, flags: Flags) -> Vec<Job> {
        let (shaders, mut pipelines) = match replay::read(file, &flags, &mut self.reader) {
            Ok(saved) => saved,
            Err(error) => {
                return vec![Job::failed(Failure::of_file(
                    &file.name,
                    format!("{error:#}"),
                ))];
            }
        };
        let load = |file: &File| {
            let shader = Shader::parse(&file.name, &file.text).map(Rc::new);
            shader.map_err(|error| Rc::new(Stopped::by_checker(error, file)))
        };
        let loaded = Vec::from_iter(shaders.iter().map(load));
        pipelines.retain(|pipeline| {
            flags
                .entry
                .as_ref()
                .is_none_or(|entry| *entry == pipeline.entry)
        });
        let job = |pipeline: SavedPipeline| Job {
            file: shaders[pipeline.shader].name.clone(),
            shader: loaded[pipeline.shader].clone(),
            entries: vec![pipeline.entry.clone()],
            flags: flags.clone(),
            launch: None,
            table: None,
            saved: Some(pipeline),
        };
        pipelines.into_iter().map(job).collect()
    }
}

/// The jobs of one file, while they are made.
struct FilePlanner<'a> {
    run: &'a mut Run,
    path: &'a Path,
    file: &'a File,
    project_flags: Flags,
    /// The shader that each set of flags has made of the file.
    loaded: Vec<(Flags, Loaded)>,
    jobs: Vec<Job>,
}

impl FilePlanner<'_> {
    /// Returns the job for all the entry points that `launch` and the command select.
    fn job(&mut self, launch: &Flags) -> Job {
        let flags = self.project_flags.and(launch).and(&self.run.flags);
        let shader = self.load(&flags);
        let mut entries = shader
            .as_ref()
            .map_or(Vec::new(), |shader| shader.entry_points());
        for wanted in [&launch.entry, &flags.entry].into_iter().flatten() {
            entries.retain(|entry| entry == wanted);
        }
        Job {
            file: self.file.name.clone(),
            entries: entries.into_iter().map(String::from).collect(),
            shader,
            flags,
            launch: None,
            table: None,
            saved: None,
        }
    }

    fn load(&mut self, flags: &Flags) -> Loaded {
        let is_alike =
            |known: &Flags| known.defines == flags.defines && known.folders == flags.folders;
        if let Some((_, loaded)) = self.loaded.iter().find(|(known, _)| is_alike(known)) {
            return loaded.clone();
        }
        let Run {
            reader, library, ..
        } = self.run;
        let loaded = match preprocess::run(self.path, self.file, flags, reader, library) {
            Err(failure) => Err(Stopped::Failed(failure)),
            Ok(output) => Shader::from_preprocessed(output.text, output.files, output.origins)
                .map_err(|error| Stopped::by_checker(error, self.file)),
        };
        let loaded = loaded.map(Rc::new).map_err(Rc::new);
        self.loaded.push((flags.clone(), loaded.clone()));
        loaded
    }

    /// Adds a job. What stops a shader is reported once, however many launches it has.
    fn add(&mut self, mut job: Job) {
        let is_repeated = |other: &Job| match (&other.shader, &job.shader) {
            (Err(first), Err(second)) => Rc::ptr_eq(first, second),
            _ => false,
        };
        if job.table.is_none() && self.jobs.iter().any(is_repeated) {
            return;
        }
        if let Err(error) = job.flags.ensure_subgroup_size_fits() {
            job = Job::failed(Failure::at(self.file, 0, error.to_string()));
        }
        self.jobs.push(job);
    }

    fn add_tables(&mut self, config: &Config) {
        for at in config.launches_of(self.path) {
            let launch = &config.launches[at];
            let job = self.job(&launch.flags);
            self.add(Job {
                launch: Some(launch.text.clone()),
                table: Some((config.path.clone(), at)),
                ..job
            });
        }
    }

    fn add_comments(&mut self, written: &[WrittenEntry]) {
        for entry in written {
            for launch in &entry.launches {
                let mut job = self.job(&launch.flags);
                job.launch = Some(launch.text.clone());
                job.entries.retain(|name| *name == entry.name);
                if let Ok(shader) = &job.shader {
                    // A condition may have left out this entry point, for another of its name.
                    if !self.has_entry(shader, entry) {
                        job.entries.clear();
                    } else if let Err(error) = launch.flags.ensure_names_exist_in(&[shader]) {
                        let message = error
                            .to_string()
                            .replace("no file has a", "this shader has no");
                        job = Job::failed(Failure::at(self.file, launch.offset, message));
                    }
                }
                self.add(job);
            }
        }
    }

    fn has_entry(&self, shader: &Shader, entry: &WrittenEntry) -> bool {
        shader.entry_points().contains(&entry.name.as_str())
            && shader.locate_entry(&entry.name) == self.file.locate(entry.offset)
    }

    /// Adds the entry points that have no launch. If each has one, the file need not be valid
    /// without the conditions that the launches give.
    fn add_the_rest(&mut self, written: &[WrittenEntry]) {
        let has_table = |name: &str| {
            let mut tables = self.jobs.iter().filter(|job| job.table.is_some());
            tables.any(|job| job.flags.entry.as_ref().is_none_or(|entry| entry == name))
        };
        let has_launch =
            |entry: &WrittenEntry| !entry.launches.is_empty() || has_table(&entry.name);
        if !self.jobs.is_empty() && written.iter().all(has_launch) {
            return;
        }
        let mut job = self.job(&Flags::default());
        job.entries
            .retain(|name| !self.jobs.iter().any(|other| other.entries.contains(name)));
        self.add(job);
    }
}
