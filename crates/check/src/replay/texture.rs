//! Loads, stores and queries of textures.
//!
//! A texel is one location, and its address packs its binding and its coordinates. A value is known
//! only where every format that the texture may have would keep it. A load that is out of range
//! gives zero and a store is dropped, which WGSL allows.

use super::device::scramble;
use super::fill::Fill;
use super::memory::{Address, updated};
use super::pointer::BadIndex;
use super::shadow::Access;
use super::statement::Frame;
use super::value::Concrete;
use super::{Machine, RunResult, Stop};
use crate::domain::Size;
use crate::exec::AccessKind;
use crate::texel::{TexelCode, TexelStore};
use crate::texture::{Extent, MAX_SIDE, Texture};
use crate::types::Type;
use naga::{Expression, Handle, ImageDimension, ImageQuery, Span};

/// The bits of an address that each of three coordinates takes. The binding has the rest.
const COORDINATE_BITS: u32 = MAX_SIDE.ilog2();
const CHANNELS: usize = 4;
/// The steps that finding a texel takes.
const TEXEL_STEPS: u64 = 8;

#[derive(Clone, Copy)]
struct Image {
    global: usize,
    binding: u32,
    texture: Texture,
}

struct Texel {
    texture: Texture,
    address: Address,

    level_or_sample: u64,
}

/// What the operands of a load or a store lead to.
enum Found {
    Texel(Texel),
    OutOfRange,
    Unknown,
}

/// Returns the coordinates that are packed in the `offset` of a texel.
pub fn coordinates_at(
    texture: Texture,
    offset: u64,
) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
    let axes = 0..texture.bounds().count() as u32;
    axes.map(move |axis| (offset >> (axis * COORDINATE_BITS)) as u32 % MAX_SIDE)
}

/// Returns the index of the binding that is packed in the `offset` of a texel.
pub fn binding_at(offset: u64) -> u32 {
    (offset >> (3 * COORDINATE_BITS)) as u32
}

impl<'a> Machine<'a> {
    /// Returns the texture that an expression names, or `None` if its binding is out of range.
    fn image(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        image: Handle<Expression>,
        action: &'static str,
    ) -> RunResult<Option<Image>> {
        let value = self.value(frame, lane, image)?;
        let place = value.place()?;
        if let Some(bad_index) = place.bad_index {
            self.observe_bad_index(place.name, bad_index, lane, action)?;
            return Ok(None);
        }
        let (Some(global), Some(texture)) = (place.global(), place.ty.texture()) else {
            return Ok(None);
        };
        let binding = place.path.first().copied().unwrap_or(0);
        Ok(Some(Image {
            global,
            binding,
            texture,
        }))
    }

    fn extent(&mut self, image: Image, extent: Extent) -> Option<u32> {
        let value = self.size(Size::Extent(image.global, extent)).as_int()?;
        Some(value as u32)
    }

    fn extent_at(&mut self, image: Image, extent: Extent, level: u32) -> Option<u32> {
        let halvings = if image.texture.axes().contains(&extent) {
            level
        } else {
            0
        };
        Some((self.extent(image, extent)? >> halvings).max(1))
    }

    /// Returns the number of levels that the launch gives, or else the most that the size allows.
    fn most_levels(&mut self, image: Image) -> u32 {
        let size = Size::Extent(image.global, Extent::Levels);
        if self.setup.given.size(size).is_some() {
            return self.extent(image, Extent::Levels).unwrap_or(1);
        }
        if image.texture.dimension == ImageDimension::D1 {
            return 1;
        }
        let axes = image.texture.axes().iter();
        let sides = axes.map(|&axis| self.extent(image, axis).unwrap_or(MAX_SIDE));
        sides.max().unwrap_or(1).ilog2() + 1
    }

    /// Returns `index` if it is below `limit`, and otherwise observes it.
    fn index_below(
        &mut self,
        image: Image,
        index: i128,
        extent: Extent,
        limit: u32,
        access: Access,
    ) -> RunResult<Option<u32>> {
        let Some(mut bad_index) = BadIndex::check(index as i64, limit, access.span) else {
            return Ok(Some(index as u32));
        };
        bad_index.axis = Some(image.texture.index_name(extent));
        let name = &self.ir.globals[image.global].name;
        self.observe_bad_index(name, bad_index, access.lane, access.action())?;
        Ok(None)
    }

    /// Returns the level, which is zero if there is no such operand, unless it is out of range.
    fn level(
        &mut self,
        frame: &mut Frame<'a>,
        image: Image,
        level: Option<Handle<Expression>>,
        access: Access,
    ) -> RunResult<Option<u32>> {
        let level = level.map_or(Ok(0), |level| self.known_integer(frame, access.lane, level))?;
        if level == 0 {
            return Ok(Some(0));
        }
        let limit = self.most_levels(image);
        self.index_below(image, level, Extent::Levels, limit, access)
    }

    /// Returns the texel that `code` names, and observes an index that is out of range.
    fn texel(
        &mut self,
        frame: &mut Frame<'a>,
        code: TexelCode,
        access: Access,
    ) -> RunResult<Found> {
        let lane = access.lane;
        self.spend(TEXEL_STEPS)?;
        let Some(image) = self.image(frame, lane, code.image, access.action())? else {
            return Ok(Found::OutOfRange);
        };
        let Some(level) = self.level(frame, image, code.level, access)? else {
            return Ok(Found::OutOfRange);
        };
        let mut indices = self.value(frame, lane, code.coordinate)?.parts().to_vec();
        indices.resize(image.texture.axes().len(), Concrete::Unknown);
        for operand in [code.layer, code.sample].into_iter().flatten() {
            indices.push(self.value(frame, lane, operand)?);
        }
        if image.binding >= MAX_SIDE {
            return Err(Stop::UNKNOWN);
        }
        let mut texel = Texel {
            texture: image.texture,
            address: Address {
                global: image.global,
                offset: u64::from(image.binding) << (3 * COORDINATE_BITS),
            },
            level_or_sample: level.into(),
        };
        let extents = image
            .texture
            .bounds()
            .chain(code.sample.map(|_| Extent::Samples));
        let mut is_known = true;
        for (axis, (extent, index)) in extents.zip(&indices).enumerate() {
            let Some(index) = index.as_int() else {
                is_known = false;
                continue;
            };
            let limit = self
                .extent_at(image, extent, level)
                .unwrap_or(extent.values().hi as u32);
            match self.index_below(image, index, extent, limit, access)? {
                None => return Ok(Found::OutOfRange),
                Some(sample) if extent == Extent::Samples => texel.level_or_sample = sample.into(),
                Some(index) => {
                    texel.address.offset |= u64::from(index) << (axis as u32 * COORDINATE_BITS)
                }
            }
        }
        if is_known {
            return Ok(Found::Texel(texel));
        }
        // An unknown texel of a texture that nothing writes is just an unknown value.

        if self.ir.globals[image.global].is_written {
            return Err(Stop::UNKNOWN);
        }
        Ok(Found::Unknown)
    }

    /// Returns the four channels of a texel.
    fn read_texel(&mut self, texel: &Texel) -> Concrete<'a> {
        if self.ir.globals[texel.address.global].is_written {
            if self.is_partial() {
                return Concrete::Unknown;
            }
            if let Some(written) = self.memory.get(&texel.address) {
                return written.clone();
            }
        }
        // The fill depends on the address alone, so each channel gets one of its own.
        let seed = texel
            .address
            .offset
            .wrapping_add(texel.level_or_sample << 56);
        self.filled_texel(texel.texture, |fill, channel| {
            let address = Address {
                offset: (scramble(seed) >> 32 << 4) + 4 * channel,
                ..texel.address
            };
            fill.value(address, texel.texture.scalar())
        })
    }

    /// Returns the channels of a texel that nothing has written. One that some format would change
    /// has the value that a missing channel has, which every format can hold.
    fn filled_texel(
        &self,
        texture: Texture,
        of_fill: impl Fn(Fill, u64) -> Concrete<'a>,
    ) -> Concrete<'a> {
        if matches!(self.setup.fill, Fill::Unknown) {
            return Concrete::Unknown;
        }
        let channels = (0..CHANNELS).map(|channel| {
            if channel < texture.exact_channels() {
                return of_fill(self.setup.fill, channel as u64);
            }
            missing_channel(texture, channel)
        });
        Concrete::list(channels.collect())
    }

    pub fn load_texel(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        code: TexelCode,
        ty: &Type,
    ) -> RunResult<Concrete<'a>> {
        let mut access = Access {
            kind: AccessKind::Read,
            lane,
            span: code.span,
        };
        let texel = match self.texel(frame, code, access)? {
            Found::Texel(texel) => texel,
            Found::OutOfRange => return self.zero(ty),
            Found::Unknown => return Ok(Concrete::Unknown),
        };
        if texel.texture.is_atomic() {
            access.kind = AccessKind::AtomicLoad;
        }
        self.track_texel(access, texel.address, &Concrete::Unknown)?;
        let channels = self.read_texel(&texel);
        Ok(if ty.is_vector() {
            channels
        } else {
            channels.part(0).clone()
        })
    }

    /// Runs `textureStore`, or an atomic on a texel.
    pub fn store_texel(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        store: TexelStore,
    ) -> RunResult {
        let TexelStore {
            code,
            function,
            value,
        } = store;
        let kind = function.map_or(AccessKind::Write, AccessKind::of_update);
        let access = Access {
            kind,
            lane,
            span: code.span,
        };
        let Found::Texel(texel) = self.texel(frame, code, access)? else {
            return Ok(());
        };
        let mut value = self.value(frame, lane, value)?;
        if let Some(function) = function {
            self.track_texel(access, texel.address, &Concrete::Unknown)?;
            value = updated(function, self.read_texel(&texel).part(0), value);
        } else {
            self.track_texel(access, texel.address, &value)?;
        }
        let exact_channels = texel.texture.exact_channels();
        let channels = (0..CHANNELS).map(|channel| match exact_channels {
            0 => Concrete::Unknown,
            _ if channel < exact_channels => value.part(channel).clone(),
            _ => missing_channel(texel.texture, channel),
        });
        self.write_location(texel.address, Concrete::list(channels.collect()))
    }

    fn track_texel(
        &mut self,
        access: Access,
        address: Address,
        written: &Concrete<'a>,
    ) -> RunResult {
        if !self.count_access(access, address)? {
            return Ok(());
        }
        self.access_location(access, address, address.offset, written)
    }

    pub fn query_texture(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        image: Handle<Expression>,
        query: ImageQuery,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let access = Access {
            kind: AccessKind::Read,
            lane,
            span,
        };
        let Some(image) = self.image(frame, lane, image, access.action())? else {
            return Ok(Concrete::Unknown);
        };
        let as_value = |extent: Option<u32>| extent.map_or(Concrete::Unknown, Concrete::u32);
        Ok(match query {
            ImageQuery::NumLayers => as_value(self.extent(image, Extent::Depth)),
            ImageQuery::NumSamples => as_value(self.extent(image, Extent::Samples)),
            ImageQuery::NumLevels => {
                let most = self.most_levels(image);
                as_value(
                    self.extent(image, Extent::Levels)
                        .map(|levels| levels.min(most)),
                )
            }
            ImageQuery::Size { level } => {
                let level = self.level(frame, image, level, access)?;
                let axes = image.texture.axes().iter();
                let sides = axes.map(|&axis| {
                    as_value(level.and_then(|level| self.extent_at(image, axis, level)))
                });
                let mut sides = Vec::from_iter(sides);
                if sides.len() == 1 {
                    sides.remove(0)
                } else {
                    Concrete::list(sides)
                }
            }
        })
    }

    /// Runs a `textureSample`. Its result is known only if all the texels are alike, and if it
    /// `is_plain`: it neither compares nor gathers.
    pub fn sample_texture(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handles: [Handle<Expression>; 2],
        is_plain: bool,
        ty: &Type,
    ) -> RunResult<Concrete<'a>> {
        let [image, sampler] = handles;
        self.image(frame, lane, sampler, "reads")?;
        let image = self.image(frame, lane, image, "reads")?;
        let (Some(image), Fill::Constant(_), true) = (image, self.setup.fill, is_plain) else {
            return Ok(Concrete::Unknown);
        };
        let address = Address {
            global: image.global,
            offset: 0,
        };
        let channels = self.filled_texel(image.texture, |fill, _| {
            fill.value(address, image.texture.scalar())
        });
        Ok(if ty.is_vector() {
            channels
        } else {
            channels.part(0).clone()
        })
    }
}

/// Returns what a load gives for a channel that the format lacks: 1 for alpha, and otherwise 0.
fn missing_channel<'a>(texture: Texture, channel: usize) -> Concrete<'a> {
    Concrete::u32((channel == CHANNELS - 1).into()).convert(texture.scalar())
}
