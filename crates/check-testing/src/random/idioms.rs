//! Idioms whose proof needs a loop invariant or an enumeration. Some are drawn with a mistake.

use super::Writer;

impl Writer {
    pub fn idiom(&mut self, value: &str) -> String {
        match self.rng.u32(..4) {
            0 => self.binary_search(value),
            1 => self.stack(),
            2 => self.variable_of_a_loop_body(),
            _ => self.bit_permutation(value),
        }
    }

    fn binary_search(&mut self, key: &str) -> String {
        let below = self.pick(&["<", "<", "<="]);
        let up = self.pick(&["+ 1u", "+ 1u", "+ 2u"]);
        let down = self.pick(&["", "", "- 1u", "+ 1u"]);
        format!(
            "{{ var lo = 0u; var hi = params.n; \
             for (var t = 0u; t < 9u && lo {below} hi; t++) {{ \
             let mid = (lo + hi) / 2u; \
             if src[mid] < {key} {{ lo = mid {up}; }} else {{ hi = mid {down}; }} \
             }} b = lo; }}"
        )
    }

    fn stack(&mut self) -> String {
        let has_room = self.pick(&["top < 4u", "top < 4u", "top <= 4u"]);
        let has_entry = self.pick(&["top > 0u", "top > 0u", "top >= 0u"]);
        format!(
            "{{ var top = 0u; for (var t = 0u; t < 70u; t++) {{ \
             if src[(t + lane) % params.n] > 2u {{ if {has_room} {{ own[top] = t; top++; }} }} \
             else if {has_entry} {{ top--; b = own[top]; }} \
             }} }}"
        )
    }

    /// Writes a variable that must start afresh in each iteration.
    fn variable_of_a_loop_body(&mut self) -> String {
        let initialiser = self.pick(&["", " = 1u"]);
        let step = self.small();
        format!(
            "for (var t = 0u; t < 3u; t++) {{ var fresh: u32{initialiser}; \
             if t > a {{ fresh += {step}u; }} own[fresh] = 1u << t; }}"
        )
    }

    fn bit_permutation(&mut self, value: &str) -> String {
        let index = self.pick(&[
            "reverseBits(id) >> 25u",
            "reverseBits(id) >> 28u",
            "id ^ (id >> 1u)",
            "id | (id >> 2u)",
            "id * (id + 1u) / 2u",
            "lane ^ group",
        ]);
        format!("{{ let at = {index}; if at < params.n {{ dst[at] += {value}; }} }}")
    }
}
