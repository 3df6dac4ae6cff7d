//! What all the devices of one layer share: its options, its pipelines and its file.

use crate::options::Options;
use crate::pipeline::{News, Pipeline, Recipe};
use crate::postponing::tell;
use crate::summary::Summary;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use wgsure_plan::lock;
use wgsure_plan::saved::{SavedLaunches, SavedPipeline, SavedShader};

const SAVING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Watcher {
    pub options: Options,
    pub news: News,
    pipelines: Mutex<Pipelines>,
    /// When the file was last written. It is locked meanwhile, so that an older list of launches
    /// cannot replace a newer one.
    saved_at: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Pipelines {
    in_order: Vec<Arc<Pipeline>>,
    by_recipe: FxHashMap<Recipe, Arc<Pipeline>>,
}

impl Watcher {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            news: News::default(),
            pipelines: Mutex::default(),
            saved_at: Mutex::default(),
        }
    }

    pub fn pipeline(&self, recipe: Recipe) -> Arc<Pipeline> {
        let Pipelines {
            in_order,
            by_recipe,
        } = &mut *lock(&self.pipelines);
        let pipeline = by_recipe.entry(recipe).or_insert_with_key(|recipe| {
            in_order
                .push_mut(Arc::new(Pipeline::new(recipe.clone())))
                .clone()
        });
        pipeline.clone()
    }

    pub fn summary(&self) -> Summary {
        let pipelines = &lock(&self.pipelines).in_order;
        Summary {
            pipelines: pipelines
                .iter()
                .filter_map(|pipeline| pipeline.summary())
                .collect(),
        }
    }

    /// Writes the file of the options, if there is one and it lacks something that cannot wait.
    pub fn save_if_due(&self) {
        if self.options.file.is_none() || !self.news.has_launch.load(Ordering::Relaxed) {
            return;
        }
        let mut saved_at = lock(&self.saved_at);
        let is_due = saved_at.is_none_or(|time| time.elapsed() >= SAVING_INTERVAL);
        if self.news.has_fault.swap(false, Ordering::Relaxed) || is_due {
            self.save_to_own_file();
            *saved_at = Some(Instant::now());
        }
    }

    fn save_to_own_file(&self) {
        self.news.has_launch.store(false, Ordering::Relaxed);
        if let Some(Err(error)) = self.options.file.as_ref().map(|path| self.save(path)) {
            tell(log::Level::Error, error.to_string());
        }
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(&self.saved_launches())? + "\n";
        let write = || {
            // The temporary file lies beside the target, so that the rename stays on one disk.
            let folder = std::path::absolute(path)?;
            let folder = folder.parent().unwrap_or(&folder);
            let mut file =
                tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            file.write_all(text.as_bytes())?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|error: io::Error| {
            let message = format!("cannot save the launches to {}: {error}", path.display());
            io::Error::new(error.kind(), message)
        })
    }

    fn saved_launches(&self) -> SavedLaunches {
        let mut shaders = Vec::new();
        let mut pipelines = Vec::new();
        for pipeline in &lock(&self.pipelines).in_order {
            let recipe = &pipeline.recipe;
            let (Some(program), Ok(wgsl)) = (pipeline.program(), &recipe.wgsl) else {
                continue;
            };
            let shader = SavedShader {
                name: recipe.shader_name.clone(),
                wgsl: wgsl.to_string(),
            };
            let position = shaders.iter().position(|known| *known == shader);
            let overrides = recipe.overrides().into_iter();
            pipelines.push(SavedPipeline {
                label: recipe.label.clone(),
                shader: position.unwrap_or(shaders.len()),
                entry: program.kernel.entry().into(),
                overrides: overrides
                    .map(|(name, value)| (name.into(), value))
                    .collect(),
                device: recipe.device.clone(),
                launches: pipeline.saved_launches(program),
            });
            shaders.extend(position.is_none().then_some(shader));
        }
        SavedLaunches::new(shaders, pipelines)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let summary = self.summary();
        if !summary.pipelines.is_empty() {
            self.save_to_own_file();
            tell(log::Level::Info, summary.to_string());
        }
    }
}
