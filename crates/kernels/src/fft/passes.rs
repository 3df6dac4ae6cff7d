//! How a length is factored into passes over memory and stages within each, and the table of roots
//! of unity that those need. Every root is computed in f64 and rounded once.

use std::f64::consts::TAU;
use wgsure_plan::Profile;
use wgsure_plan::rewrite::Dialect;

/// `fft/butterflies.wgsl` has no larger transform.
pub const MAX_RADIX: usize = 16;
/// `fft/stages.wgsl` has this many stages.
pub const MAX_STAGES: usize = 5;
/// A longer line would leave room for too few workgroups.
const MAX_SLOTS: usize = 4_096 + 256;
/// Lines that lie side by side are taken at least this many at a time, which fills a cache line's
/// half.
pub const ADJACENT_LINES: usize = 8;
/// The most invocations of a workgroup.
pub const MAX_THREADS: usize = 256;
/// `fft/pass_by_parts.wgsl` has a copy of each stage for each of an invocation's butterflies, so more
/// than this many would take long to compile.
const MOST_ROUNDS_BY_PARTS: usize = 2;
/// These two are those of `fft/lines.wgsl`.
const FINE_ROOTS: usize = 1_024;
const BUTTERFLY_ROOTS: usize = 16 * (MAX_RADIX + 1);

/// Returns root `number` of the `count` roots of unity, going clockwise. Those on an axis are
/// exact.
pub fn root_of_unity(number: u64, count: u64) -> [f64; 2] {
    let quarters = 4 * (number % count);
    let (sine, cosine) = (TAU / 4.0 * (quarters % count) as f64 / count as f64).sin_cos();
    match quarters / count {
        0 => [cosine, -sine],
        1 => [-sine, -cosine],
        2 => [-cosine, sine],
        _ => [sine, cosine],
    }
}

/// Returns the prime factors of `length` from the greatest down, unless one is too large for a
/// butterfly.
fn small_primes(length: usize) -> Option<Vec<usize>> {
    let mut primes = Vec::new();
    let mut rest = length;
    for prime in [13, 11, 7, 5, 3, 2] {
        while rest.is_multiple_of(prime) {
            primes.push(prime);
            rest /= prime;
        }
    }
    (rest == 1).then_some(primes)
}

/// Tells whether butterflies alone can transform `length` points, which must be at least 1.
pub fn is_smooth(length: usize) -> bool {
    small_primes(length).is_some()
}

/// Cuts a smooth `length` into few and even factors, in rising order. Each is a prime or at most
/// `most`.
fn even_factors(length: usize, most: usize) -> Vec<usize> {
    let primes = small_primes(length).expect("the length is smooth");
    let mut factors = vec![length];
    while factors
        .iter()
        .any(|factor| *factor > most && !primes.contains(factor))
    {
        factors = vec![1; factors.len() + 1];
        for prime in &primes {
            factors[0] *= prime;
            factors.sort_unstable();
        }
    }
    factors
}

/// Returns the points that the workgroup memory of `device` holds.
pub fn slot_count(device: &Profile) -> usize {
    MAX_SLOTS.min(device.limits.workgroup_bytes as usize / 8)
}

/// One dispatch of a transform.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    pub radices: Vec<usize>,
}

impl Pass {
    pub fn length(&self) -> usize {
        self.radices.iter().product()
    }

    /// Returns the slots of workgroup memory that one line takes, as `fft/stages.wgsl` lays it out.
    pub fn line_slots(&self) -> usize {
        (self.radices[0] * ((self.length() / self.radices[0]) | 1)) | 1
    }

    /// Returns the most butterflies that an invocation does in any stage.
    pub fn rounds(&self, lines: usize, threads: usize) -> usize {
        (lines * self.length() / self.radices[0]).div_ceil(threads)
    }

    /// Tells whether `fft/pass_by_parts.wgsl` compiles in time for it.
    pub fn can_go_by_parts(&self, device: &Profile, lines: usize, threads: usize) -> bool {
        device.dialect != Dialect::Fxc && self.rounds(lines, threads) <= MOST_ROUNDS_BY_PARTS
    }

    /// Tells whether one workgroup can do it, on lines whose points lie `inner` apart.
    fn fits(&self, device: &Profile, inner: usize) -> bool {
        let fits_whole = self.line_slots() * inner.min(ADJACENT_LINES) <= slot_count(device);
        let part_slots = MAX_SLOTS.min(device.limits.workgroup_bytes as usize / 4);
        let fits_by_parts = inner == 1
            && self.line_slots() <= part_slots
            && self.can_go_by_parts(device, 1, MAX_THREADS);
        self.radices.len() <= MAX_STAGES
            && (fits_whole || fits_by_parts)
            && self.suits_compiler(device)
    }

    /// Tells whether the device's compiler takes it in time. A radix that is no power of two has
    /// about twice the code.
    fn suits_compiler(&self, device: &Profile) -> bool {
        const MOST_CODE_FOR_FXC: usize = 40;
        let code = |&radix: &usize| {
            if radix.is_power_of_two() {
                radix
            } else {
                2 * radix
            }
        };
        device.dialect != Dialect::Fxc
            || self.radices.iter().map(code).sum::<usize>() <= MOST_CODE_FOR_FXC
    }

    /// Lists the length of a block before each stage but the last, with that stage's radix.
    fn twiddled_stages(&self) -> impl Iterator<Item = [usize; 2]> {
        let mut length = self.length();
        self.radices[..self.radices.len() - 1]
            .iter()
            .map(move |&radix| {
                let stage = [length, radix];
                length /= radix;
                stage
            })
    }

    fn table_length(&self) -> usize {
        self.twiddled_stages().map(|[length, _]| length).sum()
    }
}

/// The passes of a transform of a smooth length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Passes(pub Vec<Pass>);

impl Passes {
    /// Factors `length`, for lines whose points lie `inner` apart.
    pub fn new(device: &Profile, length: usize, inner: usize) -> Self {
        // FXC takes too long over larger butterflies.
        let most_radix = if device.dialect == Dialect::Fxc {
            8
        } else {
            MAX_RADIX
        };
        let pass = |length| Pass {
            radices: even_factors(length, most_radix),
        };
        let whole = pass(length);
        if whole.fits(device, inner) {
            return Self(vec![whole]);
        }
        let mut longest = slot_count(device) / ADJACENT_LINES - MAX_RADIX - 1;
        if device.dialect == Dialect::Fxc {
            // Every length up to this one suits it.
            longest = longest.min(120);
        }
        Self(
            even_factors(length, longest)
                .into_iter()
                .map(pass)
                .collect(),
        )
    }

    pub fn length(&self) -> usize {
        self.0.iter().map(Pass::length).product()
    }

    /// Returns where the factors of the pass of this number start in the table. The fine roots
    /// follow the last pass's.
    pub fn table_offset(&self, number: usize) -> usize {
        BUTTERFLY_ROOTS
            + self.0[..number]
                .iter()
                .map(Pass::table_length)
                .sum::<usize>()
    }

    pub fn coarse_roots(&self) -> usize {
        self.length().div_ceil(FINE_ROOTS)
    }

    /// Returns the number of complex numbers in the table.
    pub fn table_length(&self) -> usize {
        self.table_offset(self.0.len()) + FINE_ROOTS + self.coarse_roots()
    }

    /// Returns the numbers that tell its table from any other.
    pub fn table_key(&self) -> Vec<usize> {
        self.0
            .iter()
            .flat_map(|pass| pass.radices.iter().copied().chain([0]))
            .collect()
    }

    /// Returns the table, with the two parts of each number side by side.
    pub fn table(&self) -> Vec<f32> {
        let root = |number: usize, count: usize| root_of_unity(number as u64, count as u64);
        let mut roots =
            Vec::from_iter((0..BUTTERFLY_ROOTS).map(|at| root(at % 16, (at / 16).max(1))));
        for [length, radix] in self.0.iter().flat_map(Pass::twiddled_stages) {
            let block = length / radix;
            roots.extend((0..length).map(|at| root(at / block * (at % block), length)));
        }
        let length = self.length();
        roots.extend(
            (0..FINE_ROOTS)
                .map(|number| root(number, length))
                .map(|[re, im]| [re - 1.0, im]),
        );
        roots.extend((0..self.coarse_roots()).map(|number| root(number * FINE_ROOTS, length)));
        roots
            .as_flattened()
            .iter()
            .map(|&part| part as f32)
            .collect()
    }
}
