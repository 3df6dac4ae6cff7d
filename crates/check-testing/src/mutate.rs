//! A mutant is a kernel with one of the mistakes that people make.

/// A piece of text, and what a mistake puts in its place.
struct Replacement {
    old: &'static str,
    new: &'static str,
}

const fn replace(old: &'static str, new: &'static str) -> Replacement {
    Replacement { old, new }
}

/// These drop or confuse a barrier, remove a guard, or put a bound, sign or stride off.
const REPLACEMENTS: [Replacement; 16] = [
    replace("workgroupBarrier();", ""),
    replace("workgroupBarrier();", "storageBarrier();"),
    replace("storageBarrier();", ""),
    replace(" < ", " <= "),
    replace(" <= ", " < "),
    replace(" >= ", " > "),
    replace(" > ", " >= "),
    replace(" == ", " != "),
    replace(" && ", " || "),
    replace(" + ", " - "),
    replace(" + ", " + 1 + "),
    replace(" * ", " + "),
    replace(" / ", " % "),
    replace(" += ", " += 1 + "),
    replace(" min(", " max("),
    replace(" if ", " if true || "),
];

/// Returns every mutant of `text`. Some are not valid WGSL, and some are still safe.
pub fn all(text: &str) -> Vec<String> {
    let mut mutants = Vec::new();
    for Replacement { old, new } in REPLACEMENTS {
        for at in offsets_in_code(text, old) {
            mutants.push(format!("{}{new}{}", &text[..at], &text[at + old.len()..]));
        }
    }
    // Each `u32` literal is also put off by one, in both directions.
    for suffix in offsets_in_code(text, "u") {
        let before = text[..suffix].trim_end_matches(is_in_word);
        let Ok(number) = text[before.len()..suffix].parse::<u32>() else {
            continue;
        };
        for neighbour in [number.wrapping_sub(1), number.wrapping_add(1)] {
            mutants.push(format!("{before}{neighbour}{}", &text[suffix..]));
        }
    }
    mutants
}

/// Returns up to `count` mutants of `text`, drawn at random.
pub fn sample(text: &str, count: u64, rng: &mut fastrand::Rng) -> Vec<String> {
    rng.choose_multiple(all(text), count as usize)
}

/// Returns the offsets at which `pattern` occurs outside line comments.
fn offsets_in_code(text: &str, pattern: &str) -> Vec<usize> {
    let mut offsets = Vec::new();
    for (at, _) in text.match_indices(pattern) {
        let line_start = text[..at].rfind('\n').unwrap_or(0);
        if !text[line_start..at].contains("//") {
            offsets.push(at);
        }
    }
    offsets
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
