//! Loops are unrolled only for real GPUs. Here that is forced, so that any device runs such code.

use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::with_profile;
use wgsure::pool::{Pool2d, max_pool2d};
use wgsure::{Gpu, Result, Tensor, contrast, linalg};

#[test]
fn unrolled_kernels_give_what_their_loops_give() {
    let gpu = crate::gpu();
    let gpus = [false, true].map(|unrolls| with_profile(&gpu, |profile| profile.unrolls = unrolls).unwrap());
    let results = |gpu: &Gpu| -> Result<Vec<Vec<f32>>> {
        let whole = |shape: &[usize]| crate::whole(gpu, shape);
        let clipped = Conv2d::new().padding([1, 1]).clip(-20.0, 20.0);
        let (xtx, xty) = linalg::normal_equations(&whole(&[300, 36]), &whole(&[300]))?;
        let tiles = conv2d_clip(&whole(&[1, 3, 9, 8]), &whole(&[9, 3, 3, 3]), &clipped)?;
        let slices = conv2d_clip(&whole(&[1, 8, 5, 5]), &whole(&[9, 8, 3, 3]), &clipped)?;
        let average = contrast::average(&whole(&[20, 30]), &whole(&[3, 5]))?;
        let pooled = max_pool2d(&whole(&[1, 2, 7, 7]), &Pool2d::new([3, 3]).padding([1, 1]))?;
        [xtx, xty, tiles, slices, average, pooled].iter().map(Tensor::to_vec).collect()
    };
    assert_eq!(results(&gpus[0]).unwrap(), results(&gpus[1]).unwrap());
}
