//! Random expressions of type `u32`, and tests on them.

use super::Writer;

impl Writer {
    pub fn name(&mut self, uniform: bool) -> String {
        let names: Vec<_> = self
            .names
            .iter()
            .filter(|name| name.is_uniform || !uniform)
            .collect();
        // The newest names are loop counters, which are the most interesting.
        let at = if self.rng.bool() {
            names.len() - 1 - self.rng.usize(..2)
        } else {
            self.rng.usize(..names.len())
        };
        names[at].text.clone()
    }

    pub fn value(&mut self, depth: u32, uniform: bool) -> String {
        if depth == 0 {
            return self.name(uniform);
        }
        let x = self.value(depth - 1, uniform);
        let k = self.small() + 1;
        let other_depth = self.rng.u32(..depth);
        let y = self.value(other_depth, uniform);
        match self.rng.u32(..32) {
            0..=3 => format!(
                "({x} {} {y})",
                self.pick(&["+", "+", "-", "*", "^", "&", "|", "/", "%"])
            ),
            4..=8 => format!(
                "({x} {} {k}u)",
                self.pick(&["+", "-", "*", "/", "%", "&", "^", "|", "<<", ">>"])
            ),
            9 => format!("{}({x}, {y})", self.pick(&["min", "max", "capped"])),
            10 => format!("select({x}, {y}, {})", self.test(depth - 1, uniform)),
            11 => format!(
                "u32((i32({x}) - {k}) {})",
                self.pick(&[
                    "/ 2",
                    "% 3",
                    ">> 1u",
                    "* -1",
                    "/ -2",
                    "% (i32(c) - 2)",
                    ">> (c % 4u)"
                ])
            ),
            12 => {
                format!(
                    "u32({}(i32({x}) - {k}))",
                    self.pick(&["abs", "sign", "firstLeadingBit", "firstTrailingBit"])
                )
            }
            13 => format!(
                "{}({x})",
                self.pick(&[
                    "countOneBits",
                    "countLeadingZeros",
                    "countTrailingZeros",
                    "firstLeadingBit",
                    "find",
                    "~"
                ])
            ),
            14 => format!(
                "({x} {})",
                self.pick(&[
                    "* 0x40000000u",
                    "+ 0xfffffffeu",
                    "* 2654435761u",
                    "+ 0x7fffffffu"
                ])
            ),
            15 => format!("({x} {} ({y} % 5u))", self.pick(&["<<", ">>"])),
            16 => format!("src[{}]", self.guarded(x, self.length)),
            17 => format!("params.table[{x} % 4u]"),
            18 => format!("u32(clamp(i32({x}) - 2, 0, {k}))"),
            19 => self
                .pick(&[
                    "(reverseBits(c) >> 29u)",
                    "extractBits(c, 1u, 2u)",
                    "u32(f32(c) * 0.5)",
                    "dot(wid.xy, vec2(1u, 2u))",
                ])
                .into(),
            20 if !uniform => format!("own[{}]", self.guarded(x, 4)),
            21 if !uniform => self
                .pick(&["seen.a", "u32(seen.b[1])", "flag", "tile[lane]"])
                .into(),
            22..=23 => self.of_bits(&x, &y),
            24..=25 => self.of_floats(&x, &y),
            26 => self.off_the_edge(&x, &y),
            27..=29 if self.uses_subgroups && !uniform => self.of_subgroup(&x),
            _ => x,
        }
    }

    /// One of `forms`, with `X` and `Y` filled in, and a small number for `K`.
    fn fill(&mut self, forms: &[&'static str], x: &str, y: &str) -> String {
        let form = self.pick(forms).replace('K', &self.small().to_string());
        let parts = form.split('X').map(|part| part.replace('Y', y));
        parts.collect::<Vec<_>>().join(x)
    }

    fn of_bits(&mut self, x: &str, y: &str) -> String {
        let forms = [
            "extractBits(X, Ku, 3u)",
            "extractBits(X, 30u, Y % 5u)",
            "extractBits(~X, 28u, Ku)",
            "u32(extractBits(i32(X), Ku, 2u))",
            "insertBits(X, Y, Ku, 2u)",
            "firstTrailingBit(X)",
            "(reverseBits(X) >> (27u + Ku))",
            "u32(countLeadingZeros(i32(X) - K) + countOneBits(-i32(Y)))",
            "u32(reverseBits(i32(X)) >> 30u)",
            "unpack4xU8(X * 0x01020304u)[Y % 4u]",
            "(pack4xU8(vec4(X, Y, 0u, 0u)) >> Ku)",
            "dot4U8Packed(X, 0x0102u)",
            "bitcast<u32>(bitcast<i32>(X) - K)",
            "(vec2(X, Y) << vec2(Ku, 1u)).yx[Y & 1u]",
            "u32(all(vec2(X, Y) > vec2(Ku)))",
        ];
        self.fill(&forms, x, y)
    }

    /// None of these is ever a NaN, which the interpreter could not turn into an integer.
    fn of_floats(&mut self, x: &str, y: &str) -> String {
        let forms = [
            "u32(f16(X % 4096u))",
            "(u32(f16(2049u + X % 64u)) % 4u)",
            "u32(f16(X % 16u) * 0.5h + f16(Y % 4u))",
            "(u32(f32(X) * 1e20) % 256u)",
            "u32(i32(f32(X) * -1e20) / 0x10000000)",
            "u32(f32(X % 8u) * params.scale)",
            "u32((mat2x2(1.0, 2.0, K.0, 0.5) * vec2(f32(X % 4u), 1.0))[Y % 2u])",
            "u32(mat3x2(0.0, 1.0, 2.0, 3.0, 4.0, f32(Y % 4u))[X % 3u].y)",
        ];
        self.fill(&forms, x, y)
    }

    /// Operands for which back ends depart from WGSL.
    fn off_the_edge(&mut self, x: &str, y: &str) -> String {
        let forms = [
            "clamp(X, Y, Ku)",
            "clamp(X, Ku, Y % 4u)",
            "(X % (Y % 4u))",
            "(Ku / (Y & 1u))",
        ];
        self.fill(&forms, x, y)
    }

    fn of_subgroup(&mut self, x: &str) -> String {
        let forms = [
            "subgroupAdd(X % 2u)",
            "subgroupExclusiveAdd(X % 2u)",
            "subgroupMax(X)",
            "subgroupBroadcastFirst(X)",
            "countOneBits(subgroupBallot(X > Ku).x)",
            "(sid * ssize + slane)",
            "(lane / ssize)",
        ];
        self.fill(&forms, x, "")
    }

    pub fn test(&mut self, depth: u32, uniform: bool) -> String {
        let x = self.value(depth, uniform);
        let y = if self.rng.bool() {
            format!("{}u", self.small())
        } else {
            self.value(0, uniform)
        };
        match self.rng.u32(..8) {
            0 => format!(
                "({x} < {y} {} {})",
                self.pick(&["&&", "||"]),
                self.test(0, uniform)
            ),
            1 => format!("(i32({x}) - 2 < i32({y}))"),
            _ => format!(
                "({x} {} {y})",
                self.pick(&["<", "<", "<=", ">", ">=", "==", "!="])
            ),
        }
    }

    /// `index`, usually brought into range.
    pub fn guarded(&mut self, index: String, length: u32) -> String {
        match self.rng.u32(..20) {
            0..=8 => format!("{index} % {length}u"),
            9..=16 => format!("min({index}, {}u)", length - 1),
            17 => format!("min({index}, {length}u)"),
            _ => index,
        }
    }

    /// An index that is usually this invocation's own, for an owner numbered `own` of `owners`.
    pub fn owned(&mut self, own: &str, owners: &str) -> String {
        let x = self.value(1, false);
        let k = self.small() + 1;
        match self.rng.u32(..12) {
            0 if self.uses_subgroups && own == "lane" => "sid * ssize + slane".into(),
            0..=3 => own.into(),
            4..=5 => format!("{own} + {x} % {k}u * {owners}"),
            6 => format!("{own} * {k}u + {x} % {}u", k + self.rng.u32(..5) / 4),
            7 => format!("({own} + {}) % {owners}", self.value(1, true)),
            8 => format!("{owners} - 1u - {own}"),
            9 => format!("({own} ^ {})", self.name(true)),
            10 => self.name(false),
            _ => x,
        }
    }
}
