//! Gathers images from any number of files into batches, and runs the network on them.

use super::input::{COLOURS, Images};
use anyhow::{Result, ensure};
use wgsure::Gpu;
use wgsure_networks::Network;

/// A batch has about this many input values, which fit on any device.
const BATCH_VALUES: usize = 16 * 3 * 224 * 224;

pub struct Batches<'a> {
    gpu: &'a Gpu,
    network: &'a Network,
    /// The images that wait for their batch to fill. All have one size.
    waiting: Images,
    logits: Vec<f32>,
}

impl<'a> Batches<'a> {
    pub fn new(gpu: &'a Gpu, network: &'a Network) -> Self {
        Self {
            gpu,
            network,
            waiting: Images::default(),
            logits: Vec::new(),
        }
    }

    pub fn add(&mut self, images: &Images) -> Result<()> {
        if images.height != self.waiting.height || images.width != self.waiting.width {
            self.run_waiting()?;
            self.waiting.height = images.height;
            self.waiting.width = images.width;
        }
        let values_per_image = COLOURS * images.height * images.width;
        for image in images.values.chunks(values_per_image) {
            self.waiting.values.extend(image);
            self.waiting.count += 1;
            if self.waiting.values.len() + values_per_image > BATCH_VALUES {
                self.run_waiting()?;
            }
        }
        Ok(())
    }

    /// Returns the logits of every image, in order.
    pub fn into_logits(mut self) -> Result<Vec<f32>> {
        self.run_waiting()?;
        ensure!(
            self.logits.iter().all(|logit| logit.is_finite()),
            "the network overflowed; is the input normalised?"
        );
        Ok(self.logits)
    }

    fn run_waiting(&mut self) -> Result<()> {
        let waiting = &mut self.waiting;
        if waiting.count > 0 {
            let shape = [waiting.count, COLOURS, waiting.height, waiting.width];
            let batch = self.gpu.tensor(&waiting.values, shape)?;
            self.logits.extend(self.network.logits(batch)?.to_vec()?);
            waiting.values.clear();
            waiting.count = 0;
        }
        Ok(())
    }
}
