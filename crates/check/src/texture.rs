//! What the checker knows of a texture's type, and the numbers that size a texture.

use crate::term::Range;
use naga::{ImageClass, ImageDimension, Scalar, ScalarKind, StorageAccess, StorageFormat};

/// The most texels along one axis, and the most layers. Devices allow half of this at most.
pub const MAX_SIDE: u32 = 1 << 16;
/// The most bindings of a binding array whose type leaves the number open.
pub const MAX_BINDINGS: u32 = 1 << 24;

/// A number that sizes a texture or a binding array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Extent {
    Width,
    Height,
    /// The depth of a 3-D texture, or the layers of an array.
    Depth,
    Levels,
    Samples,
    /// The bindings of a binding array.
    Bindings,
}

impl Extent {
    /// The parts of a size, in the order in which it is written.
    pub const OF_A_SIZE: [Self; 3] = [Self::Width, Self::Height, Self::Depth];

    /// Returns the extent that a field such as the `width` of `image.width` stands for.
    pub fn of_field(field: &str) -> Option<Self> {
        Some(match field {
            "width" | "x" => Self::Width,
            "height" | "y" => Self::Height,
            "depth" | "z" | "layers" => Self::Depth,
            "levels" => Self::Levels,
            "samples" => Self::Samples,
            _ => return None,
        })
    }

    /// Returns the name of this extent of `variable`, as launches and witnesses write it.
    pub fn name_in(self, variable: &str) -> String {
        let field = match self {
            Self::Width => "width",
            Self::Height => "height",
            Self::Depth => "depth",
            Self::Levels => "levels",
            Self::Samples => "samples",
            Self::Bindings => return format!("arrayLength(&{variable})"),
        };
        format!("{variable}.{field}")
    }

    /// Returns the values that it can have on any device.
    pub fn values(self) -> Range {
        match self {
            Self::Width | Self::Height | Self::Depth => Range::new(1, MAX_SIDE.into()),
            Self::Levels => Range::new(1, (MAX_SIDE.ilog2() + 1).into()),
            Self::Samples => Range::new(2, 16),
            Self::Bindings => Range::new(1, MAX_BINDINGS.into()),
        }
    }
}

/// The type of a texture.
#[derive(Clone, Copy, Debug)]
pub struct Texture {
    pub dimension: ImageDimension,
    pub is_array: bool,
    pub class: ImageClass,
}

impl Texture {
    /// Returns the extents that `textureDimensions` gives. They halve from level to level.
    pub fn axes(self) -> &'static [Extent] {
        let count = match self.dimension {
            ImageDimension::D1 => 1,
            ImageDimension::D2 | ImageDimension::Cube => 2,
            ImageDimension::D3 => 3,
        };
        &Extent::OF_A_SIZE[..count]
    }

    /// Returns the extents that bound the place of a texel: the axes, and then the layers.
    pub fn bounds(self) -> impl Iterator<Item = Extent> {
        let layers = self.is_array.then_some(Extent::Depth);
        self.axes().iter().copied().chain(layers)
    }

    pub fn has(self, extent: Extent) -> bool {
        match extent {
            Extent::Levels => self.class.is_mipmapped(),
            Extent::Samples => self.class.is_multisampled(),
            _ => self.bounds().any(|bound| bound == extent),
        }
    }

    /// Returns what a diagnostic calls an index below `extent`.
    pub fn index_name(self, extent: Extent) -> &'static str {
        match extent {
            Extent::Width => "x",
            Extent::Height => "y",
            Extent::Depth if self.is_array => "layer",
            Extent::Depth => "z",
            Extent::Levels => "level",
            Extent::Samples => "sample",
            Extent::Bindings => "index",
        }
    }

    pub fn is_storage(self) -> bool {
        matches!(self.class, ImageClass::Storage { .. })
    }

    /// Returns whether the shader is declared able to write it.
    pub fn is_writable(self) -> bool {
        let writes = StorageAccess::STORE | StorageAccess::ATOMIC;
        matches!(self.class, ImageClass::Storage { access, .. } if access.intersects(writes))
    }

    /// Returns whether it is declared for atomics, which makes a load from it atomic too.
    pub fn is_atomic(self) -> bool {
        matches!(self.class, ImageClass::Storage { access, .. } if access.contains(StorageAccess::ATOMIC))
    }

    /// Returns the type of each channel that a load gives.
    pub fn scalar(self) -> Scalar {
        match self.class {
            ImageClass::Storage { format, .. } => format.into(),
            ImageClass::Sampled { kind, .. } => Scalar { kind, width: 4 },
            ImageClass::Depth { .. } | ImageClass::External => Scalar::F32,
        }
    }

    /// Returns how many channels hold any value of their 32-bit type. A narrower format has none,
    /// and a sampled texture may have any format.
    pub fn exact_channels(self) -> usize {
        use StorageFormat::*;
        match self.class {
            ImageClass::Sampled { .. } => 4,
            ImageClass::Storage { format, .. } => match format {
                R32Uint | R32Sint | R32Float => 1,
                Rg32Uint | Rg32Sint | Rg32Float => 2,
                Rgba32Uint | Rgba32Sint | Rgba32Float => 4,
                _ => 0,
            },
            ImageClass::Depth { .. } | ImageClass::External => 0,
        }
    }

    /// Returns the values of a channel, which must be of 32-bit integers.
    pub fn channel_values(self) -> Range {
        use StorageFormat::*;
        let whole_word = Range::of_word(self.scalar().kind == ScalarKind::Sint);
        let ImageClass::Storage { format, .. } = self.class else {
            return whole_word;
        };
        match format {
            R8Uint | Rg8Uint | Rgba8Uint => Range::new(0, u8::MAX.into()),
            R16Uint | Rg16Uint | Rgba16Uint => Range::new(0, u16::MAX.into()),
            R8Sint | Rg8Sint | Rgba8Sint => Range::new(i8::MIN.into(), i8::MAX.into()),
            R16Sint | Rg16Sint | Rgba16Sint => Range::new(i16::MIN.into(), i16::MAX.into()),
            _ => whole_word,
        }
    }
}
