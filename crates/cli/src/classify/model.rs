//! The files of a model, from the hub or from a folder, and the names of its classes.

use super::config::{Config, family_of, parse_json};
use super::hub::{self, Entry, LocalFile};
use super::preprocess::Preprocessing;
use crate::files::{note, read};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wgsure::Gpu;
use wgsure_networks::Network;

const CONFIG: &str = "config.json";
const IMAGENET_CLASSES: usize = 1_000;
/// timm's configs have no names for ImageNet's classes. This one has them, in the same order.
const IMAGENET_NAMES: Entry = Entry {
    model: "microsoft/resnet-50",
    file: CONFIG,
    validate: |bytes| parse_names(bytes).map(drop),
};

pub struct Model {
    weights: LocalFile,
    config: Option<Config>,
    /// The path of every file that was read.
    pub paths: Vec<PathBuf>,
    may_download: bool,
}

impl Model {
    /// Reads the user's own weights, with the `config.json` beside them if there is one. Nothing is
    /// downloaded.
    pub fn from_file(path: &Path) -> Result<Self> {
        let weights = LocalFile {
            path: path.into(),
            bytes: read(path, hub::MAX_BYTES)?,
        };
        let mut model = Self {
            weights,
            config: None,
            paths: vec![path.into()],
            may_download: false,
        };
        let config_path = path.with_file_name(CONFIG);
        if config_path.exists() {
            let context = || {
                format!(
                    "cannot use {}, which lies beside the weights",
                    config_path.display()
                )
            };
            let json = parse_json(&read(&config_path, hub::MAX_BYTES)?).with_context(context)?;
            // Many programs have a file of this name.
            if json.get("architecture").is_some() {
                model.config = Some(Config::from_json(&json).with_context(context)?);
            }
            model.paths.push(config_path);
        }
        Ok(model)
    }

    pub fn from_hub(model: &str) -> Result<Self> {
        hub::ensure_model_name(model)?;
        let weights = Entry {
            model,
            file: "model.safetensors",
            validate: Network::ensure_whole_file,
        };
        let config_entry = Entry {
            model,
            file: CONFIG,
            validate: |bytes| parse_json(bytes).map(drop),
        };
        let context = "cannot get the model; download it yourself, and pass --weights";
        let mut paths = Vec::new();
        // The config comes first, so that a model that cannot run is refused before its weights are
        // downloaded.
        let config = match config_entry.fetch() {
            Ok(file) => {
                let config = Config::from_json(&parse_json(&file.bytes)?);
                paths.push(file.path);
                Some(config.with_context(|| format!("cannot use the {CONFIG} of {model}"))?)
            }
            Err(error) if can_run_without_config(&weights, &error) => {
                // timm names its own models by their architecture.
                if let Some(architecture) = model.strip_prefix("timm/") {
                    family_of(architecture).with_context(|| format!("cannot use {model}"))?;
                }
                None
            }
            Err(error) => return Err(error.context(context)),
        };
        let weights = weights.fetch().context(context)?;
        paths.push(weights.path.clone());
        Ok(Self {
            weights,
            config,
            paths,
            may_download: true,
        })
    }

    pub fn load(&self, gpu: &Gpu) -> Result<Network> {
        let name = self.weights.path.display();
        let network = Network::load(gpu, &self.weights.bytes)
            .with_context(|| format!("cannot use the weights in {name}"))?;
        match &self.config {
            Some(config) => ensure_config_fits(config, &network, &self.weights.path)?,
            None => note(format_args!(
                "{name} comes with no {CONFIG} of timm, so it is run as a plain {:?}",
                network.family
            )),
        }
        Ok(network)
    }

    pub fn preprocessing(&self, network: &Network) -> Preprocessing {
        match &self.config {
            Some(config) => config.preprocessing,
            None => Preprocessing::usual_for(network.family),
        }
    }

    /// Returns the label of each class, by its number.
    ///
    /// A network with ImageNet's count of classes and no labels of its own gets ImageNet's.
    pub fn labels(&mut self, classes: usize) -> BTreeMap<usize, String> {
        if let Some(config) = &self.config
            && !config.labels.is_empty()
        {
            return config.labels.clone();
        }
        if classes != IMAGENET_CLASSES {
            return BTreeMap::new();
        }
        let file = if self.may_download {
            IMAGENET_NAMES.fetch()
        } else {
            IMAGENET_NAMES
                .without_network()
                .context("--weights downloads nothing; one run with --model caches the names")
        };
        match file {
            Ok(file) => {
                self.paths.push(file.path);
                // Only a file that parses is ever handed out.
                parse_names(&file.bytes).unwrap_or_default()
            }
            Err(error) => {
                note(format_args!(
                    "the classes have numbers but no names: {error:#}"
                ));
                BTreeMap::new()
            }
        }
    }
}

/// Returns whether the weights are worth trying, after fetching their config failed with `error`.
fn can_run_without_config(weights: &Entry, error: &anyhow::Error) -> bool {
    hub::is_absent(error)
        || weights.cached().is_some()
        || (hub::is_out_of_reach(error) && weights.has_unverified_copy())
}

/// Refuses a config that contradicts the weights, and gives a note on one that may be another
/// model's.
fn ensure_config_fits(config: &Config, network: &Network, weights: &Path) -> Result<()> {
    let name = weights.display();
    let advice = format!("give it the {CONFIG} that was saved with it");
    ensure!(
        config.family == network.family,
        "{name} is a {:?}, and its config is a {:?}'s; {advice}",
        network.family,
        config.family
    );
    let classes = network.classes();
    if let Some(stated) = config.classes
        && stated != classes
    {
        bail!("{name} has {classes} classes, and its config {stated}; {advice}");
    }
    ensure!(
        config.labels.keys().all(|&class| class < classes),
        "{name} has {classes} classes, and its config names more; {advice}"
    );
    if let Some(listed) = config.listed_labels
        && listed < classes
    {
        bail!("{name} has {classes} classes, and its config lists {listed} labels; {advice}");
    }
    // The layers follow from the weights, so they can run. The rest of the config may be another
    // model's.
    let architecture = network.architecture();
    if architecture != config.architecture {
        note(format_args!(
            "{name} has the layers of a `{architecture}`, and its config is a `{}`'s, so the labels and the \
             preparation of images may be wrong; {advice}",
            config.architecture
        ));
    }
    Ok(())
}

fn parse_names(bytes: &[u8]) -> Result<BTreeMap<usize, String>> {
    #[derive(Deserialize)]
    struct Names {
        id2label: BTreeMap<usize, String>,
    }
    Ok(serde_json::from_slice::<Names>(bytes)?.id2label)
}
