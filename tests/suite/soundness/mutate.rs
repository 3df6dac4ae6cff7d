//! The slips that people make in a kernel, one at a time.

/// A dropped or wrong barrier, and a bound, sign or stride that is off.
const SLIPS: [(&str, &str); 16] = [
    ("workgroupBarrier();", ""),
    ("workgroupBarrier();", "storageBarrier();"),
    ("storageBarrier();", ""),
    (" < ", " <= "),
    (" <= ", " < "),
    (" >= ", " > "),
    (" > ", " >= "),
    (" == ", " != "),
    (" && ", " || "),
    (" + ", " - "),
    (" + ", " + 1 + "),
    (" * ", " + "),
    (" / ", " % "),
    (" += ", " += 1 + "),
    (" min(", " max("),
    (" if ", " if true || "),
];

/// Every mutant of `text`.
pub fn all(text: &str) -> Vec<String> {
    let is_code = |at: usize| !text[text[..at].rfind('\n').unwrap_or(0)..at].contains("//");
    let mut mutants = Vec::new();
    for (old, new) in SLIPS {
        for (at, _) in text.match_indices(old).filter(|&(at, _)| is_code(at)) {
            mutants.push(format!("{}{new}{}", &text[..at], &text[at + old.len()..]));
        }
    }
    for (at, _) in text.match_indices('u').filter(|&(at, _)| is_code(at)) {
        let start = text[..at]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .len();
        let Ok(number) = text[start..at].parse::<u32>() else {
            continue;
        };
        for other in [number.wrapping_sub(1), number.wrapping_add(1)] {
            mutants.push(format!("{}{other}{}", &text[..start], &text[at..]));
        }
    }
    mutants
}

pub fn sample(text: &str, count: u64, rng: &mut fastrand::Rng) -> Vec<String> {
    rng.choose_multiple(all(text), count as usize)
}
