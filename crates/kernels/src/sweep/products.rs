//! More samples of products and convolutions, whose plans take the most forms.

use super::{Sample, Sweep};
use crate::conv::{self, Conv2d};
use crate::epilogue::Epilogue;
use crate::linalg::Matmul;
use crate::linalg::sizes::Sizes;
use crate::tune::Tunable;
use crate::{Result, contrast};
use wgsure_runtime::Profile;

/// Each distinct plan that the autotuner would try for some layers and products, whose batch is `scale`.
pub fn tuning_samples(profile: &Profile, scale: usize) -> Result<Vec<Sample>> {
    let mut sweep = Sweep {
        profile,
        scale,
        samples: Vec::new(),
    };
    let same = Conv2d::new().padding([1, 1]);
    for ([channels, side], weights, options) in [
        ([64, 28], [64, 64, 3, 3], same),
        ([96, 14], [96, 1, 3, 3], same.groups(96).stride([2, 2])),
        (
            [32, 64],
            [64, 32, 7, 7],
            Conv2d::new().dilation([1, 2]).padding([1, 3]),
        ),
        ([160, 7], [320, 160, 1, 1], Conv2d::new()),
        ([144, 28], [32, 144, 1, 1], Conv2d::new()),
    ] {
        sweep.candidates(&options.geometry([scale, channels, side, side], weights)?);
    }
    sweep.candidates(
        &Matmul::new()
            .split_f16(true)
            .sizes(&[250 * scale, 512], &[512, 1_024])?,
    );
    sweep.candidates(
        &Matmul::new()
            .transpose_b(true)
            .sizes(&[33 * scale, 301], &[67, 301])?,
    );
    contrast::geometry([scale, 96, 96], [13, 13])?
        .inspect(|&geometry| sweep.candidates(&contrast::Average(geometry)));
    Ok(sweep.samples)
}

/// A convolution and a matrix product, of sizes that `up_to` draws from 1 to its argument. One that is
/// not valid, or too large for one binding, is left out.
pub fn random_samples(profile: &Profile, mut up_to: impl FnMut(usize) -> usize) -> Vec<Sample> {
    let mut sweep = Sweep {
        profile,
        scale: 1,
        samples: Vec::new(),
    };
    let mut size = |most| up_to(most).next_multiple_of([1, 4, 32][up_to(3) - 1]);
    let [images, depth, filters, height, width] = [20, 150, 300, 100, 100].map(&mut size);
    let [rows, terms, columns] = [3_000; 3].map(size);
    let mut flag = || up_to(2) == 1;
    let [is_grouped, is_depthwise, is_pointwise, is_thin, has_extras] = [(); 5].map(|()| flag());
    let [is_batch, transpose_a, transpose_b, split_f16] = [(); 4].map(|()| flag());

    let mut pair = |most| {
        if is_pointwise {
            [1; 2]
        } else {
            [up_to(most), up_to(most)]
        }
    };
    let ([down, across], stride, dilation, padding) =
        (pair(7), pair(3), pair(2), pair(4).map(|size| size - 1));
    let (groups, depth, filters) = match (is_grouped, is_depthwise) {
        (true, true) => (depth, 1, 1),
        (true, false) => (3, depth, filters),
        _ => (1, depth, filters),
    };
    let options = Conv2d::new()
        .groups(groups)
        .stride(stride)
        .dilation(dilation)
        .padding(padding);
    if let Ok(layer) = options.geometry(
        [images, groups * depth, height, width],
        [groups * filters, depth, down, across],
    ) {
        sweep.work(
            &layer,
            &conv::epilogue(&layer, has_extras, has_extras, None),
        );
    }

    let [rows, terms, columns] = if is_thin {
        [rows % 64 + 1, 40 * terms, rows % 64 + 1]
    } else {
        [rows, terms, columns]
    };
    let stored = |pair: [usize; 2], is_transposed| {
        if is_transposed {
            [pair[1], pair[0]]
        } else {
            pair
        }
    };
    let a = Vec::from_iter(
        is_batch
            .then_some(2)
            .into_iter()
            .chain(stored([rows, terms], transpose_a)),
    );
    let options = Matmul::new()
        .transpose_a(transpose_a)
        .transpose_b(transpose_b)
        .split_f16(split_f16);
    if let Ok(sizes) = options.sizes(&a, &stored([terms, columns], transpose_b)) {
        let sizes = Sizes {
            is_gram: is_thin && split_f16,
            ..sizes
        };
        sweep.work(
            &sizes,
            &Epilogue {
                bias: has_extras.then(|| sizes.bias()),
                ..Epilogue::default()
            },
        );
    }
    sweep.samples
}

impl Sweep<'_> {
    pub(super) fn work(&mut self, work: &impl Tunable, epilogue: &Epilogue) {
        let lengths @ [left, right, output] = work.lengths();
        if lengths
            .iter()
            .all(|&length| 4 * length as u64 <= self.profile.max_binding_bytes)
        {
            let inputs = [
                left,
                right,
                epilogue.bias.map_or(0, |bias| bias.count),
                output,
            ];
            self.add(
                "random",
                format!("{work:?}"),
                work.plan(self.profile, epilogue),
                &inputs,
                output,
            );
        }
    }

    fn candidates(&mut self, work: &impl Tunable) {
        let [left, right, output] = work.lengths();
        for tuning in work.candidates(self.profile) {
            let plan = work.plan(&self.profile.with_tuning(&tuning), &Epilogue::default());
            if self.samples.iter().all(|sample| sample.plan != plan) {
                self.add(
                    "autotune",
                    format!("{work:?} with {tuning:?}"),
                    plan,
                    &[left, right],
                    output,
                );
            }
        }
    }
}
