//! Puts lines in an order in which neighbours are alike, so that a block of them can go where one
//! would. The order changes the speed of a sum and its last bits, and nothing else.

use super::MAX_LINES;
use super::op::BLOCK;
use wgsure_runtime::internal::map_in_parallel;

/// The items that one thread takes at a time.
pub const CHUNK: usize = 1 << 15;
/// Each sorted run offers one key in this many, from which the cuts between threads are chosen.
const SAMPLE_STRIDE: usize = 256;
const INDEX_BITS: u32 = MAX_LINES.ilog2();

/// What a line is sorted by. Its cut-off and its Gaussian core set how far from its centre it must
/// be summed directly, so lines go in classes by those first.
pub struct Key {
    /// The distance of the cut-off, or infinity. Within a class, it differs by a quarter at most.
    pub wing: f64,
    /// The Gaussian standard deviation. Within a class, it differs by a factor of four at most.
    pub sigma: f64,
    /// The distance of the centre from some point of the grid.
    pub offset: f64,
}

impl Key {
    /// Returns an integer that sorts as the key does, with `index` in its lowest bits. Classes that
    /// are very far apart may share their bits.
    fn packed(&self, index: usize) -> u64 {
        let wing_class = (self.wing.to_bits() >> 50) & 0xff;
        let sigma_class = (self.sigma.to_bits() >> 53) & 0xf;
        let bits = (self.offset as f32).to_bits();
        let place = if self.offset.is_sign_negative() {
            !bits
        } else {
            bits | 1 << 31
        };
        let class = wing_class << 4 | sigma_class;
        (class << 32 | u64::from(place)) << INDEX_BITS | index as u64
    }
}

/// Returns the indices of the `items` that have a key, in the order of their keys. There are at
/// most [`MAX_LINES`].
pub fn sorted<T: Sync>(items: &[T], key: impl Fn(&T) -> Option<Key> + Sync) -> Vec<u32> {
    let chunks = Vec::from_iter(items.chunks(CHUNK).enumerate());
    let runs = map_in_parallel(&chunks, |&(number, chunk)| {
        let mut run = Vec::with_capacity(chunk.len());
        for (offset, item) in chunk.iter().enumerate() {
            run.extend(key(item).map(|key| key.packed(number * CHUNK + offset)));
        }
        run.sort_unstable();
        run
    });
    merged(&runs)
}

/// Returns the `items` at `indices`, of which there are from one to a block's worth. All are copied
/// before any is used, so that their cache misses overlap.
pub fn gathered<T: Copy>(items: &[T], indices: &[u32]) -> impl Iterator<Item = T> {
    let last = indices.len() - 1;
    let block: [T; BLOCK] = std::array::from_fn(|at| items[indices[at.min(last)] as usize]);
    block.into_iter().take(indices.len())
}

/// Merges sorted `runs`. Each thread takes the keys between two cuts from all of them.
fn merged(runs: &[Vec<u64>]) -> Vec<u32> {
    let samples = runs
        .iter()
        .flat_map(|run| run.iter().step_by(SAMPLE_STRIDE));
    let mut samples = Vec::from_iter(samples.copied());
    samples.sort_unstable();
    let mut cuts = Vec::from_iter(samples.into_iter().step_by(CHUNK / SAMPLE_STRIDE));
    // No key is all ones, since no offset is a NaN.
    cuts.push(u64::MAX);
    let spans = Vec::from_iter(cuts.windows(2).map(|pair| pair[0]..pair[1]));
    let parts = map_in_parallel(&spans, |span| {
        let mut keys = Vec::with_capacity(CHUNK + CHUNK / 4);
        for run in runs {
            let start = run.partition_point(|&key| key < span.start);
            let end = run.partition_point(|&key| key < span.end);
            keys.extend_from_slice(&run[start..end]);
        }
        keys.sort_unstable();
        Vec::from_iter(keys.into_iter().map(|key| (key % MAX_LINES as u64) as u32))
    });
    parts.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_chunks_come_out_as_one_sort_gives_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        let centres = Vec::from_iter((0..3 * CHUNK + 5).map(|_| f64::from(rng.i16(..))));
        let key = |&centre: &f64| {
            let key = Key {
                wing: f64::INFINITY,
                sigma: 0.0,
                offset: centre,
            };
            (centre != 7.0).then_some(key)
        };
        let mut expected = Vec::from_iter(0..centres.len() as u32);
        expected.retain(|&index| centres[index as usize] != 7.0);
        expected.sort_by_key(|&index| centres[index as usize] as i32);
        assert!(sorted(&centres, key) == expected);
    }
}
