//! The likeliest classes of each image, as text and as JSON.

use serde::Serialize;
use std::collections::BTreeMap;

const CLASSES_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Report<'a> {
    images: Vec<Image<'a>>,
}

/// Where an image came from.
#[derive(Serialize)]
pub struct Origin {
    pub file: String,
    /// The image's place in an array of them, from 0. A photograph has 0.
    pub index: usize,
    #[serde(skip)]
    pub images_in_file: usize,
}

#[derive(Serialize)]
struct Image<'a> {
    #[serde(flatten)]
    origin: Origin,
    classes: Vec<Class<'a>>,
}

#[derive(Serialize)]
struct Class<'a> {
    class: usize,
    label: Option<&'a str>,
    probability: f32,
    logit: f32,
    /// The text shows this, which is rounded otherwise than 100 times the probability.
    #[serde(skip)]
    percent: f32,
}

impl<'a> Report<'a> {
    /// `logits` has a row for each of `origins`, of which there is at least one.
    pub fn new(origins: Vec<Origin>, logits: &[f32], labels: &'a BTreeMap<usize, String>) -> Self {
        let rows = logits.chunks(logits.len() / origins.len());
        let images = origins.into_iter().zip(rows).map(|(origin, logits)| Image {
            origin,
            classes: likeliest(logits, labels),
        });
        Self {
            images: images.collect(),
        }
    }

    pub fn as_text(&self) -> String {
        let mut lines = Vec::new();
        for Image { origin, classes } in &self.images {
            let Origin { file, index, .. } = origin;
            let has_other_files = self.images.len() > origin.images_in_file;
            let is_one_of_array = origin.images_in_file > 1;
            match (has_other_files, is_one_of_array) {
                (false, false) => {}
                (false, true) => lines.push(format!("image {index}")),
                (true, false) => lines.push(file.clone()),
                (true, true) => lines.push(format!("{file}, image {index}")),
            }
            for class in classes {
                let label = class.label.unwrap_or_default();
                let line = format!("{:6.2}%  {:>4}  {label}", class.percent, class.class);
                lines.push(line.trim_end().into());
            }
        }
        lines.join("\n")
    }
}

fn likeliest<'a>(logits: &[f32], labels: &'a BTreeMap<usize, String>) -> Vec<Class<'a>> {
    let mut ranking = Vec::from_iter(0..logits.len());
    ranking.sort_by(|&left, &right| logits[right].total_cmp(&logits[left]));
    // The probabilities are the softmax of the logits. Subtracting the greatest keeps it from
    // overflowing.
    let greatest = logits[ranking[0]];
    let odds = Vec::from_iter(logits.iter().map(|logit| (logit - greatest).exp()));
    let total: f32 = odds.iter().sum();
    let describe = |&class: &usize| Class {
        class,
        label: labels.get(&class).map(String::as_str),
        probability: odds[class] / total,
        logit: logits[class],
        percent: 100.0 * odds[class] / total,
    };
    ranking.iter().take(CLASSES_SHOWN).map(describe).collect()
}
