//! The files of a model, from the hub or from a folder, and the names of its classes.

use super::config::{Config, family_of, parse_json};
use super::hub::{self, Entry, LocalFile};
use super::preprocess::Preprocessing;
use crate::files::{note, read};
use crate::network::Network;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wgsure::Gpu;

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
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
    may_download: bool,
}

impl Model {
    /// Weights of the user's own, with the `config.json` beside them if there is one. Nothing is downloaded.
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
        let context = "cannot get the model; download it yourself, and pass --weights";
        let mut paths = Vec::new();
        let can_do_without_config = |error: &anyhow::Error| {
            hub::is_absent(error)
                || weights.cached().is_some()
                || (hub::is_out_of_reach(error) && weights.has_unverified_copy())
        };
        // The config comes first, so that a model that cannot run is refused before its weights are downloaded.
        let config = match (Entry {
            model,
            file: CONFIG,
            validate: |bytes| parse_json(bytes).map(drop),
        })
        .fetch()
        {
            Ok(file) => {
                let config = Config::from_json(&parse_json(&file.bytes)?);
                paths.push(file.path);
                Some(config.with_context(|| format!("cannot use the {CONFIG} of {model}"))?)
            }
            Err(error) if can_do_without_config(&error) => {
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
        let Some(config) = &self.config else {
            note(format_args!(
                "{name} comes with no {CONFIG} of timm, so it is run as a plain {:?}",
                network.family
            ));
            return Ok(network);
        };
        let advice = format!("give it the {CONFIG} that was saved with it");
        ensure!(
            config.family == network.family,
            "{name} is a {:?}, and its config is a {:?}'s; {advice}",
            network.family,
            config.family
        );
        let classes = network.classes();
        if let Some(stated) = config.classes.filter(|&stated| stated != classes) {
            anyhow::bail!("{name} has {classes} classes, and its config {stated}; {advice}");
        }
        ensure!(
            config.labels.keys().all(|&class| class < classes),
            "{name} has {classes} classes, and its config names more; {advice}"
        );
        if let Some(listed) = config.listed_labels.filter(|&listed| listed < classes) {
            anyhow::bail!(
                "{name} has {classes} classes, and its config lists {listed} labels; {advice}"
            );
        }
        // The layers follow from the weights, so they can run. The rest of the config may be another model's.
        let architecture = network.architecture();
        if architecture != config.architecture {
            note(format_args!(
                "{name} has the layers of a `{architecture}`, and its config is a `{}`'s, so the labels and the \
                 preparation of images may be wrong; {advice}",
                config.architecture
            ));
        }
        Ok(network)
    }

    pub fn preprocessing(&self, network: &Network) -> Preprocessing {
        self.config.as_ref().map_or_else(
            || Preprocessing::usual_for(network.family),
            |config| config.preprocessing,
        )
    }

    /// By the number of the class. A network with ImageNet's count of classes and no names of its own gets ImageNet's.
    pub fn labels(&mut self, classes: usize) -> BTreeMap<usize, String> {
        let own = self
            .config
            .as_ref()
            .map(|config| config.labels.clone())
            .unwrap_or_default();
        if !own.is_empty() || classes != IMAGENET_CLASSES {
            return own;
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
                own
            }
        }
    }
}

fn parse_names(bytes: &[u8]) -> Result<BTreeMap<usize, String>> {
    #[derive(Deserialize)]
    struct Names {
        id2label: BTreeMap<usize, String>,
    }
    Ok(serde_json::from_slice::<Names>(bytes)?.id2label)
}
