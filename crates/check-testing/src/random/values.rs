//! Random expressions of type `u32`, and conditions on them. In these, `x` and `y` are
//! expressions and `k` is a small constant.

use super::Uniformity::{self, Uniform, Varying};
use super::Writer;

const OPERATORS: &[&str] = &["+", "+", "-", "*", "^", "&", "|", "/", "%"];
const OPERATORS_WITH_CONSTANT: &[&str] = &["+", "-", "*", "/", "%", "&", "^", "|", "<<", ">>"];
const SIGNED_OPERATIONS: &[&str] = &[
    "/ 2",
    "% 3",
    ">> 1u",
    "* -1",
    "/ -2",
    "% (i32(c) - 2)",
    ">> (c % 4u)",
];
const SIGNED_FUNCTIONS: &[&str] = &["abs", "sign", "firstLeadingBit", "firstTrailingBit"];
const UNSIGNED_FUNCTIONS: &[&str] = &[
    "countOneBits",
    "countLeadingZeros",
    "countTrailingZeros",
    "firstLeadingBit",
    "find",
    "~",
];
const WRAPPING_OPERATIONS: &[&str] = &[
    "* 0x40000000u",
    "+ 0xfffffffeu",
    "* 2654435761u",
    "+ 0x7fffffffu",
];
const UNIFORM_EXPRESSIONS: &[&str] = &[
    "(reverseBits(c) >> 29u)",
    "extractBits(c, 1u, 2u)",
    "u32(f32(c) * 0.5)",
    "dot(wid.xy, vec2(1u, 2u))",
];
const VARYING_LOADS: &[&str] = &["seen.a", "u32(seen.b[1])", "flag", "tile[lane]"];
const COMPARISONS: &[&str] = &["<", "<", "<=", ">", ">=", "==", "!="];

impl Writer {
    /// Draws a name that is in scope. Any name will do for a varying one.
    pub fn name(&mut self, uniformity: Uniformity) -> String {
        let names: Vec<_> = self
            .names
            .iter()
            .filter(|name| name.uniformity == Uniform || uniformity == Varying)
            .collect();
        // The newest names are loop counters, which are the most interesting.
        let index = if self.rng.bool() {
            names.len() - 1 - self.rng.usize(..2)
        } else {
            self.rng.usize(..names.len())
        };
        names[index].text.clone()
    }

    /// Writes an expression that nests up to `depth` deep.
    pub fn value(&mut self, depth: u32, uniformity: Uniformity) -> String {
        if depth == 0 {
            return self.name(uniformity);
        }
        let x = self.value(depth - 1, uniformity);
        let k = self.small() + 1;
        let y_depth = self.rng.u32(..depth);
        let y = self.value(y_depth, uniformity);
        let may_vary = uniformity == Varying;
        match self.rng.u32(..32) {
            0..=3 => format!("({x} {} {y})", self.pick(OPERATORS)),
            4..=8 => format!("({x} {} {k}u)", self.pick(OPERATORS_WITH_CONSTANT)),
            9 => format!("{}({x}, {y})", self.pick(&["min", "max", "capped"])),
            10 => format!(
                "select({x}, {y}, {})",
                self.condition(depth - 1, uniformity)
            ),
            11 => format!("u32((i32({x}) - {k}) {})", self.pick(SIGNED_OPERATIONS)),
            12 => format!("u32({}(i32({x}) - {k}))", self.pick(SIGNED_FUNCTIONS)),
            13 => format!("{}({x})", self.pick(UNSIGNED_FUNCTIONS)),
            14 => format!("({x} {})", self.pick(WRAPPING_OPERATIONS)),
            15 => format!("({x} {} ({y} % 5u))", self.pick(&["<<", ">>"])),
            16 => format!("src[{}]", self.guarded(&x, self.buffer_length)),
            17 => format!("params.table[{x} % 4u]"),
            18 => format!("u32(clamp(i32({x}) - 2, 0, {k}))"),
            19 => self.pick(UNIFORM_EXPRESSIONS).into(),
            20 if may_vary => format!("own[{}]", self.guarded(&x, 4)),
            21 if may_vary => self.pick(VARYING_LOADS).into(),
            22..=23 => self.of_bits(&x, &y),
            24..=25 => self.of_floats(&x, &y),
            26 => self.beyond_wgsl(&x, &y),
            27..=29 if self.uses_subgroups && may_vary => self.of_subgroup(&x),
            _ => x,
        }
    }

    /// Returns one of `forms`, with `X` and `Y` filled in, and a small number for `K`.
    fn fill(&mut self, forms: &[&'static str], x: &str, y: &str) -> String {
        let form = self.pick(forms).replace('K', &self.small().to_string());
        // `x` and `y` may hold capitals of their own, so neither is searched once it is in place.
        let pieces = Vec::from_iter(form.split('X').map(|piece| piece.replace('Y', y)));
        pieces.join(x)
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

    /// Writes a computation in floats. It never gives a NaN, which the interpreter could not turn
    /// into an integer.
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

    /// Writes an operation that back ends do otherwise than WGSL, for some operands.
    fn beyond_wgsl(&mut self, x: &str, y: &str) -> String {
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

    /// Writes an expression of type `bool`.
    pub fn condition(&mut self, depth: u32, uniformity: Uniformity) -> String {
        let x = self.value(depth, uniformity);
        let y = if self.rng.bool() {
            format!("{}u", self.small())
        } else {
            self.value(0, uniformity)
        };
        match self.rng.u32(..8) {
            0 => {
                let connective = self.pick(&["&&", "||"]);
                format!("({x} < {y} {connective} {})", self.condition(0, uniformity))
            }
            1 => format!("(i32({x}) - 2 < i32({y}))"),
            _ => format!("({x} {} {y})", self.pick(COMPARISONS)),
        }
    }

    /// Writes `index`, usually with a guard that brings it below `length`.
    pub fn guarded(&mut self, index: &str, length: u32) -> String {
        match self.rng.u32(..20) {
            0..=8 => format!("{index} % {length}u"),
            9..=16 => format!("min({index}, {}u)", length - 1),
            17 => format!("min({index}, {length}u)"),
            _ => index.into(),
        }
    }

    /// Writes an index that usually belongs to this invocation alone, which is number `own` out
    /// of `owners`.
    pub fn owned_index(&mut self, own: &str, owners: &str) -> String {
        let x = self.value(1, Varying);
        let k = self.small() + 1;
        match self.rng.u32(..12) {
            0 if self.uses_subgroups && own == "lane" => "sid * ssize + slane".into(),
            0..=3 => own.into(),
            4..=5 => format!("{own} + {x} % {k}u * {owners}"),
            6 => format!("{own} * {k}u + {x} % {}u", k + self.rng.u32(..5) / 4),
            7 => format!("({own} + {}) % {owners}", self.value(1, Uniform)),
            8 => format!("{owners} - 1u - {own}"),
            9 => format!("({own} ^ {})", self.name(Uniform)),
            10 => self.name(Varying),
            _ => x,
        }
    }
}
