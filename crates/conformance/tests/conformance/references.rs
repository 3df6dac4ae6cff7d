//! The references and tolerances pass what is right, and fail what is wrong.

use wgsure_conformance::reference::{Expected, RmsError, dot_terms, philox};

#[test]
fn philox_gives_its_published_first_block() {
    let block = [0, 1, 2, 3].map(|index| philox(0, index));
    assert_eq!(block, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
}

#[test]
fn a_dropped_term_and_a_nan_are_misses() {
    let whole = Expected::sum((0..100_000).map(|k| f64::from(k % 7)));
    assert!(whole.share(whole.value - 1.0) > 1.0);
    assert!(whole.share(f64::NAN) > 1.0);
    assert_eq!(whole.share(whole.value), 0.0);
    let fractions = Expected::sum([0.1; 100]);
    assert!(fractions.share(9.9) > 1.0);
    assert!(fractions.share(10.000_001) < 1.0);
}

#[test]
fn a_special_value_must_be_met_exactly() {
    let clipped = Expected::sum([0.5, f64::INFINITY]).clipped(0.0, 7.0);
    assert_eq!(clipped.share(7.0), 0.0);
    assert!(clipped.share(6.0) > 1.0);
    let nan = Expected::sum([0.5, f64::NAN]);
    assert_eq!(nan.share(-f64::NAN), 0.0);
    assert!(nan.share(f64::INFINITY) > 1.0);
}

/// Returns the nearest number with the 11 bits of an f16.
fn to_f16(value: f32) -> f32 {
    f32::from_bits((value.to_bits() + 0x1000) & !0x1fff)
}

/// A way in which a device might sum the products of two vectors.
type Dot = fn(&[f32], &[f32]) -> f32;

fn chain(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn block_sums(a: &[f32], b: &[f32]) -> impl Iterator<Item = f32> {
    a.chunks(64).zip(b.chunks(64)).map(|(a, b)| chain(a, b))
}

fn blocks(a: &[f32], b: &[f32]) -> f32 {
    block_sums(a, b).sum()
}

fn split_f16(a: &[f32], b: &[f32]) -> f32 {
    let rest = |value: f32| to_f16(value - to_f16(value));
    let product = |(&a, &b): (&f32, &f32)| {
        to_f16(a) * to_f16(b) + (to_f16(a) * rest(b) + rest(a) * to_f16(b))
    };
    a.iter().zip(b).map(product).sum()
}

fn f16_inputs(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| to_f16(a) * to_f16(b)).sum()
}

fn f16_partial_sums(a: &[f32], b: &[f32]) -> f32 {
    block_sums(a, b).map(to_f16).sum()
}

#[derive(Debug)]
struct Shares {
    /// The greatest share of the tolerance.
    worst: f64,
    /// The share of the RMS bound.
    rms: f64,
}

/// Measures 40 sums of products of values from `low` to 1.
fn shares(dot: Dot, terms: usize, low: f32) -> Shares {
    let mut rng = fastrand::Rng::with_seed(terms as u64);
    let mut vector = || Vec::from_iter((0..terms).map(|_| low + (1.0 - low) * rng.f32()));
    let mut worst = 0f64;
    let mut rms = RmsError::default();
    for _ in 0..40 {
        let a = vector();
        let b = vector();
        let expected = Expected::sum(dot_terms(&a, &b));
        let actual = dot(&a, &b).into();
        worst = worst.max(expected.share(actual));
        rms.add(expected, actual);
    }
    Shares {
        worst,
        rms: rms.share(),
    }
}

#[test]
fn the_rms_bound_fails_f16_where_the_tolerance_passes_it() {
    for terms in [1_000, 20_000, 300_000] {
        for dot in [f16_inputs, f16_partial_sums] {
            let shares = shares(dot, terms, -1.0);
            assert!(shares.rms > 2.0, "{terms} terms: {shares:?}");
            assert!(
                shares.worst < 1.0 || terms == 1_000,
                "{terms} terms: {shares:?}"
            );
        }
    }
}

#[test]
fn the_rms_bound_passes_f32_in_any_order() {
    for terms in [1, 2, 9, 128, 1_000, 20_000] {
        let mut dots: Vec<Dot> = vec![chain, blocks];
        // Shorter sums do not run on matrix units.
        if terms >= 128 {
            dots.push(split_f16);
        }
        for dot in dots {
            for low in [-1.0, 0.0] {
                let shares = shares(dot, terms, low);
                assert!(
                    shares.worst < 1.0 && shares.rms < 0.4,
                    "{terms} terms from {low}: {shares:?}"
                );
            }
        }
    }
}
