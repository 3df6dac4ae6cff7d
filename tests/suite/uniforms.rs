//! A Rust value reaches a uniform or an immediate as it was meant, or not at all.

use crate::{assert_error, gpu};
use bytemuck::{NoUninit, Pod, Zeroable};
use wgsure::{Error, Gpu};

/// A variable `p` of one type, in each address space that the device has.
struct Variable<'a> {
    gpu: &'a Gpu,
    fields: &'a str,
    /// An expression of `p` that gives an f32.
    reading: &'a str,
}

impl Variable<'_> {
    fn read(&self, space: &str, value: &impl NoUninit, workgroups: u32) -> wgsure::Result<f32> {
        let Self {
            gpu,
            fields,
            reading,
        } = self;
        let ty = if fields.contains(':') {
            format!("struct P {{ {fields} }}")
        } else {
            format!("alias P = {fields};")
        };
        let text = format!(
            "enable f16; enable wgpu_f64; {ty} {space} p: P;
            @group(0) @binding(1) var<storage, read_write> result: f32;
            @compute @workgroup_size(1) fn main() {{ result = {reading}; }}"
        );
        let mut result = gpu.zeros::<f32>([1])?;
        gpu.kernel(&text)?
            .uniform("p", value)
            .bind("result", &mut result)
            .dispatch_workgroups([workgroups, 1, 1])?;
        Ok(result.to_vec()?[0])
    }

    fn spaces(&self) -> Vec<&'static str> {
        let mut spaces = vec!["@group(0) @binding(0) var<uniform>"];
        if self.gpu.info().features.contains(&"immediates") {
            spaces.push("var<immediate>");
        }
        spaces
    }

    #[track_caller]
    fn gives(&self, value: impl NoUninit, expected: f32) {
        for space in self.spaces() {
            assert_eq!(self.read(space, &value, 1).unwrap(), expected);
        }
    }

    /// Asserts that the value is accepted. Nothing runs, so the device need not have the types.
    #[track_caller]
    fn takes(&self, value: impl NoUninit) {
        for space in self.spaces() {
            self.read(space, &value, 0).unwrap();
        }
    }

    #[track_caller]
    fn refuses(&self, value: impl NoUninit, words: &str) {
        for space in self.spaces() {
            assert_error!(self.read(space, &value, 1), Error::Binding(_), words);
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    count: u32,
    factor: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Padded {
    count: u32,
    factor: f32,
    padding: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wide {
    count: u64,
    factor: f64,
}

#[test]
fn a_number_has_the_variables_type() {
    let gpu = &gpu();
    let float = Variable {
        gpu,
        fields: "f32",
        reading: "p",
    };
    float.gives(2.0f32, 2.0);
    float.gives([2.0f32, 0.0, 0.0, 0.0], 2.0);
    float.gives(2.0f32.to_bits(), 2.0);
    float.gives(2.0f32.to_le_bytes(), 2.0);
    float.refuses(2.0, "holds f32, but the value is of type `f64`");
    float.refuses(0.0, "`f64`");
    float.refuses([2.0], "`[f64; 1]`");
    float.refuses(2, "`i32`");
    float.refuses(2u32, "`u32`");
    float.refuses(2usize, "`usize`");
    float.refuses(true, "has 4 bytes");

    let count = Variable {
        gpu,
        fields: "u32",
        reading: "f32(p)",
    };
    count.gives(7, 7.0);
    count.gives(7usize, 7.0);
    count.refuses(-1, "has no value -1");
    count.refuses(1u64 << 32, "has no value 4294967296");
    count.refuses(7.0f32, "holds u32");
    count.refuses(7.0, "has data past them");

    let signed = Variable {
        gpu,
        fields: "i32",
        reading: "f32(p)",
    };
    signed.gives(-7i64, -7.0);
    signed.refuses(1u32 << 31, "has no value");

    let of_type = |fields| Variable {
        gpu,
        fields,
        reading: "f32(p)",
    };
    of_type("f16").refuses(2.0f32, "holds f16");
    of_type("f16").takes(0x4000u16);
    of_type("f64").refuses(2.0f32, "has 8 bytes");
    of_type("f64").refuses(2u64, "holds f64");
    of_type("u64").refuses(2.0, "holds u64");
}

#[test]
fn an_array_has_the_type_of_each_field_or_its_bits() {
    let gpu = &gpu();
    let floats = Variable {
        gpu,
        fields: "vec2f",
        reading: "p.x - p.y",
    };
    floats.gives([5.0f32, 2.0], 3.0);
    floats.refuses([5.0, 2.0], "holds f32 at `.x`");
    floats.refuses(5.0, "`f64`");
    floats.refuses([5, 2], "`[i32; 2]`");

    let words = Variable {
        gpu,
        fields: "vec2u",
        reading: "f32(p.x - p.y)",
    };
    words.gives([5, 2], 3.0);
    words.gives(2u64 << 32 | 5, 3.0);
    words.refuses([5usize, 2], "has data past them");
    words.refuses([5, -2], "at `.y`");

    let mixed = Variable {
        gpu,
        fields: "count: u32, factor: f32",
        reading: "f32(p.count) * p.factor",
    };
    mixed.gives([3, 2.0f32.to_bits()], 6.0);
    mixed.gives([f32::from_bits(3), 2.0], 6.0);
    mixed.refuses([3u32, 2], "holds f32 at `.factor`");
    mixed.refuses([3.0f32, 2.0], "holds u32 at `.count`");

    let matrix = Variable {
        gpu,
        fields: "mat3x3f",
        reading: "p[2].z",
    };
    matrix.gives([[4.0f32; 4]; 3], 4.0);
    matrix.refuses([[4.0f32; 3]; 3], "ends before the end of `p[2].y`");
}

#[test]
fn a_struct_reaches_the_last_field_and_adds_only_padding() {
    let gpu = &gpu();
    let pair = Pair {
        count: 3,
        factor: 2.0,
    };
    let narrow = Variable {
        gpu,
        fields: "count: u32, factor: f32",
        reading: "f32(p.count) * p.factor",
    };
    narrow.gives(pair, 6.0);
    narrow.gives(
        Padded {
            count: 3,
            factor: 2.0,
            padding: [9; 2],
        },
        6.0,
    );
    narrow.refuses(
        Wide {
            count: 3,
            factor: 2.0,
        },
        "has data past them",
    );
    narrow.refuses([pair; 3], "has 24");

    for last in ["u64", "i64", "f64", "f16", "vec2<f16>", "u32", "vec2u"] {
        let fields = &format!("count: u32, factor: f32, last: {last}");
        let longer = Variable {
            gpu,
            fields,
            reading: "p.factor",
        };
        longer.refuses(pair, "ends before the end of `p.last");
        longer.takes(Padded {
            count: 3,
            factor: 2.0,
            padding: [9; 2],
        });
    }
    let seeded = Variable {
        gpu,
        fields: "count: u32, factor: f32, seed: u64",
        reading: "p.factor",
    };
    seeded.refuses([0u32; 3], "ends before the end of `p.seed`");
    // The padding after a vec3 may be left out.
    let colour = Variable {
        gpu,
        fields: "colour: vec3f",
        reading: "p.colour.z",
    };
    colour.gives([1.0f32, 2.0, 3.0], 3.0);
}
