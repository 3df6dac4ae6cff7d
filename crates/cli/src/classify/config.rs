//! Reads timm's `config.json`. Weights alone do not tell a network: `resnetaa50` has the very
//! tensors of `resnet50`.

use super::preprocess::{CropMode, Preprocessing};
use anyhow::{Context, Result, bail, ensure};
use image::imageops::FilterType;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use wgsure_networks::Family;

/// The architectures whose layers all follow from the names and shapes of their tensors.
const RESNETS: [&str; 15] = [
    "resnet18",
    "resnet26",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnet200",
    "wide_resnet50_2",
    "wide_resnet101_2",
    "resnext50_32x4d",
    "resnext101_32x4d",
    "resnext101_32x8d",
    "resnext101_32x16d",
    "resnext101_32x32d",
    "resnext101_64x4d",
];
const MOBILENET_V2_WIDTHS: [&str; 7] = ["035", "050", "075", "100", "110d", "120d", "140"];
/// Arguments of timm's constructors that act in training only, or that the weights show.
const HARMLESS_ARGUMENTS: [&str; 6] = [
    "drop_rate",
    "drop_path_rate",
    "drop_block_rate",
    "zero_init_last",
    "num_classes",
    "in_chans",
];
const MAX_SIDE: u32 = 4_096;
const MIN_CROP_SHARE: f64 = 0.25;

pub struct Config {
    /// timm's name for the architecture, such as `resnet18`.
    pub architecture: String,
    pub family: Family,
    pub classes: Option<usize>,
    /// The label of each class, by its number. The map is empty if the file has none.
    pub labels: BTreeMap<usize, String>,
    /// The number of labels, if they come as a list. Labels that come with numbers may leave
    /// classes out.
    pub listed_labels: Option<usize>,
    pub preprocessing: Preprocessing,
}

#[derive(Deserialize)]
struct ModelJson {
    architecture: String,
    num_classes: Option<usize>,
    global_pool: Option<String>,
    model_args: Option<BTreeMap<String, Value>>,
    #[serde(alias = "labels")]
    label_names: Option<LabelsJson>,
    label_descriptions: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum LabelsJson {
    InOrder(Vec<String>),
    ByNumber(BTreeMap<String, String>),
}

#[derive(Deserialize)]
struct InputJson {
    input_size: Option<[u32; 3]>,
    crop_pct: Option<f64>,
    crop_mode: Option<String>,
    interpolation: Option<String>,
    mean: Option<[f32; 3]>,
    std: Option<[f32; 3]>,
}

pub fn parse_json(bytes: &[u8]) -> Result<Value> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    serde_json::from_str(&text).context("it is not whole JSON")
}

/// Drops the name of the weights, which timm puts after a dot.
fn without_tag(architecture: &str) -> &str {
    architecture.split('.').next().unwrap_or_default()
}

pub fn family_of(architecture: &str) -> Result<Family> {
    let name = without_tag(architecture);
    if RESNETS.contains(&name) {
        return Ok(Family::ResNet);
    }
    if let Some(width) = name.strip_prefix("mobilenetv2_")
        && MOBILENET_V2_WIDTHS.contains(&width)
    {
        return Ok(Family::MobileNetV2);
    }
    bail!(
        "the architecture `{name}` is not built in; choose among {} and mobilenetv2_{{{}}}",
        RESNETS.join(", "),
        MOBILENET_V2_WIDTHS.join(",")
    )
}

impl Config {
    pub fn from_json(json: &Value) -> Result<Self> {
        let model = ModelJson::deserialize(json).context("it is not as timm writes it")?;
        let family = family_of(&model.architecture)?;
        if let Some(pool) = &model.global_pool
            && pool != "avg"
        {
            bail!("its `global_pool` is `{pool}`, and only `avg` is built in");
        }
        for name in model.model_args.iter().flat_map(BTreeMap::keys) {
            ensure!(
                HARMLESS_ARGUMENTS.contains(&name.as_str()),
                "`{name}` in its `model_args` changes the network, and only the plain one is built in"
            );
        }
        // Older files have these fields at the top.
        let input = json.get("pretrained_cfg").unwrap_or(json);
        let input = InputJson::deserialize(input)
            .context("its `pretrained_cfg` is not as timm writes it")?;
        let listed_labels = match &model.label_names {
            Some(LabelsJson::InOrder(names)) if !names.is_empty() => Some(names.len()),
            _ => None,
        };
        Ok(Self {
            architecture: without_tag(&model.architecture).into(),
            family,
            listed_labels,
            classes: model.num_classes,
            labels: model.labels()?,
            preprocessing: input.with_defaults(Preprocessing::usual_for(family))?,
        })
    }
}

impl ModelJson {
    /// Returns the label of each class. A name may be a code such as `n02123045`, so its
    /// description wins.
    fn labels(self) -> Result<BTreeMap<usize, String>> {
        let mut labels = BTreeMap::new();
        match self.label_names {
            Some(LabelsJson::InOrder(names)) => labels.extend(names.into_iter().enumerate()),
            Some(LabelsJson::ByNumber(names)) => {
                for (number, name) in names {
                    let class = number
                        .parse()
                        .with_context(|| format!("`{number}` is no class's number"))?;
                    labels.insert(class, name);
                }
            }
            None => {}
        }
        let descriptions = self.label_descriptions.unwrap_or_default();
        for name in labels.values_mut() {
            if let Some(description) = descriptions.get(name) {
                name.clone_from(description);
            }
        }
        Ok(labels)
    }
}

impl InputJson {
    /// Returns the preprocessing that the file describes. A field that it leaves out comes from
    /// `usual`.
    fn with_defaults(self, usual: Preprocessing) -> Result<Preprocessing> {
        let [channels, height, width] = self.input_size.unwrap_or([3, usual.height, usual.width]);
        let sides = 1..=MAX_SIDE;
        ensure!(
            channels == 3 && sides.contains(&height) && sides.contains(&width),
            "its `input_size` is {channels} x {height} x {width}, not 3 colours with sides of 1 to {MAX_SIDE}"
        );
        let crop_share = self.crop_pct.unwrap_or(usual.crop_share);
        ensure!(
            (MIN_CROP_SHARE..=1.0).contains(&crop_share),
            "its `crop_pct` is not from {MIN_CROP_SHARE} to 1"
        );
        let crop_mode = match self.crop_mode.as_deref() {
            None | Some("center") => CropMode::Centre,
            Some("squash") => CropMode::Squash,
            Some(other) => {
                bail!("its `crop_mode` is `{other}`, and only `center` and `squash` are built in")
            }
        };
        let filter = match self.interpolation.as_deref() {
            None | Some("bicubic") => FilterType::CatmullRom,
            Some("bilinear") => FilterType::Triangle,
            Some("nearest") => FilterType::Nearest,
            Some("lanczos") => FilterType::Lanczos3,
            Some(other) => {
                bail!("its `interpolation` is `{other}`, not bicubic, bilinear, nearest or lanczos")
            }
        };
        let means = self.mean.unwrap_or(usual.means);
        let deviations = self.std.unwrap_or(usual.deviations);
        ensure!(
            deviations.iter().all(|&deviation| deviation > 0.0),
            "its `std` is not above 0"
        );
        Ok(Preprocessing {
            width,
            height,
            crop_share,
            crop_mode,
            filter,
            means,
            deviations,
        })
    }
}
