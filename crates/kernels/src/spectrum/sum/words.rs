//! The structs of `spectrum/line_sum.wgsl`, and the words that each is uploaded as.

/// The shader's `Position`: a whole number of quanta, and a fraction of one.
#[derive(Clone, Copy)]
pub struct Position {
    pub whole: i32,
    pub fraction: f32,
}

/// The shader's `Line`, which holds what every line needs.
#[derive(Clone, Copy)]
pub struct KernelLine {
    pub centre: Position,
    /// The inverse of the width in quanta.
    pub inverse_width: f32,
    pub height: f32,
}

/// The shader's `Extra`, which it reads only for lines with wings and for Voigt lines.
#[derive(Clone, Copy)]
pub struct Extra {
    /// The first point that the line reaches.
    pub first: u32,
    /// The point after the last that it reaches.
    pub end: u32,
    pub damping: f32,
}

impl Position {
    pub fn words(self) -> [u32; 2] {
        [self.whole.cast_unsigned(), self.fraction.to_bits()]
    }
}

impl KernelLine {
    /// A line of no height, which fills up the last block.
    pub const PADDING: Self = Self {
        centre: Position {
            whole: 0,
            fraction: 0.0,
        },
        inverse_width: 0.0,
        height: 0.0,
    };

    pub fn words(self) -> [u32; 4] {
        let [whole, fraction] = self.centre.words();
        [
            whole,
            fraction,
            self.inverse_width.to_bits(),
            self.height.to_bits(),
        ]
    }
}

impl Extra {
    /// The extra of [`KernelLine::PADDING`]. It reaches no point, and its damping sends the Voigt
    /// function down its short path.
    pub const PADDING: Self = Self {
        first: 0,
        end: 0,
        damping: 100.0,
    };

    pub fn words(self) -> [u32; 3] {
        [self.first, self.end, self.damping.to_bits()]
    }
}
