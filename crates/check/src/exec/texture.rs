//! Loads, stores and queries of textures.
//!
//! A texture's name is a pointer to its global, with one step if it is in a binding array. A texel
//! is one location, whose path is that step, its coordinates and its layer. Each coordinate is an
//! index that must be in range. Sampling has no such obligation, since a sampler wraps or clamps.

use super::pointer::{Pointer, Target};
use super::trace::Index;
use super::uninterpreted::Origin;
use super::value::{Symbolic, Tokens};
use super::{Access, AccessKind, Executor, Frame, Hazard, State};
use crate::domain::Size;
use crate::term::{BitOp, Cond, Deps, Range, Term};
use crate::texel::{TexelCode, TexelStore};
use crate::texture::{Extent, Texture};
use crate::types::Type;
use naga::{Expression, Handle, ImageDimension, ImageQuery, Span};

/// One texture.
#[derive(Clone, Copy)]
struct Image<'a> {
    global: usize,
    name: &'a str,
    /// Its index, if it is in a binding array.
    binding: Option<Term>,
    texture: Texture,
    /// The condition that `binding` is in range.
    exists: Cond,
}

struct Texel {
    /// The binding, the coordinates and the layer.
    path: Vec<Term>,
    /// The level and the sample, which only a texture that is never written has.
    beyond_path: Vec<Term>,
    in_range: Cond,
}

impl<'a> Executor<'a> {
    fn image(
        &mut self,
        frame: &mut Frame<'a>,
        image: Handle<Expression>,
        state: &State,
    ) -> Image<'a> {
        let value = self.value(frame, image);
        let pointer: &Pointer = value.as_pointer();
        let (Target::Global(global), Some(texture)) = (pointer.root, pointer.ty.texture()) else {
            unreachable!("naga has validated that this is a texture")
        };
        Image {
            global,
            name: &self.ir.globals[global].name,
            binding: pointer.steps.first().map(|step| step.index),
            texture,
            exists: self.require_path_in_range(pointer, state),
        }
    }

    fn extent(&mut self, image: Image, extent: Extent) -> Term {
        self.size_of(Size::Extent(image.global, extent), image.binding)
    }

    /// Returns an extent at a level. Layers do not shrink.
    fn extent_at(&mut self, image: Image, extent: Extent, level: Term) -> Term {
        let whole = self.extent(image, extent);
        if !image.texture.axes().contains(&extent) {
            return whole;
        }
        let halved = self.terms.op(BitOp::Shr, whole, level);
        self.terms.max(halved, Term::ONE)
    }

    fn longest_side(&mut self, image: Image) -> Term {
        let mut longest = Term::ONE;
        // A texture of one dimension has one level, whatever its width.
        if image.texture.dimension != ImageDimension::D1 {
            for &axis in image.texture.axes() {
                let side = self.extent(image, axis);
                longest = self.terms.max(longest, side);
            }
        }
        longest
    }

    fn gives_levels(&self, image: Image) -> bool {
        self.inputs
            .extents
            .contains_key(&(image.global, Extent::Levels))
    }

    /// Returns the number of levels that go all the way down to one texel.
    fn most_levels(&mut self, image: Image) -> Term {
        let longest = self.longest_side(image);
        let zeros = self.terms.op(BitOp::LeadingZeros, longest, Term::ZERO);
        self.subtract_from_if(Cond::TRUE, u32::BITS.into(), zeros)
    }

    fn level_count(&mut self, image: Image) -> Term {
        let count = self.extent(image, Extent::Levels);
        if self.gives_levels(image) {
            return count;
        }
        let most = self.most_levels(image);
        self.terms.min(count, most)
    }

    /// Returns the condition that `level` is in range. Unless the launch gives the number of
    /// levels, that is any level which the size allows, and the proof may have to assume it.
    fn has_level(&mut self, image: Image, level: Term, state: &State) -> Cond {
        let count = self.level_count(image);
        let is_below_count = self.terms.below(level, count);
        if is_below_count == Cond::TRUE || self.gives_levels(image) {
            return is_below_count;
        }
        let most = self.most_levels(image);
        let mut fits_size = self.terms.below(level, most);
        if let Some(level @ 0..32) = self.terms.as_constant(level) {
            // This says the same, in a form that the solver can compare with a guard on the size.
            let longest = self.longest_side(image);
            let least_side = self.terms.constant(1 << level);
            let is_long_enough = self.terms.le(least_side, longest);
            fits_size = self.terms.or(fits_size, is_long_enough);
        }
        if self.may_record::<Hazard>(0) {
            let hazard = Hazard {
                context: self.context(state),
                when: self.terms.and(fits_size, !is_below_count),
            };
            self.trace.missing_levels.push(hazard);
        }
        fits_size
    }

    fn require_in_image(&mut self, image: Image, in_range: Cond, span: Span, state: &State) {
        if in_range != Cond::TRUE && self.may_record::<Index>(image.name.len()) {
            self.trace.indices.push(Index {
                context: self.context(state),
                in_range,
                span,
                variable: image.name.into(),
                runtime_sized: true,
                is_selected: false,
            });
        }
    }

    /// Returns the value of an integer operand, which is zero if it is absent.
    fn integer_operand(
        &mut self,
        frame: &mut Frame<'a>,
        operand: Option<Handle<Expression>>,
    ) -> Term {
        operand.map_or(Term::ZERO, |operand| {
            let value = self.value(frame, operand);
            self.index_term(&value)
        })
    }

    /// Returns the texel that `code` names, and records that it must be in range.
    fn texel(
        &mut self,
        frame: &mut Frame<'a>,
        image: Image,
        code: TexelCode,
        state: &State,
    ) -> Texel {
        let level = self.integer_operand(frame, code.level);
        let sample = self.integer_operand(frame, code.sample);
        let mut conditions = vec![self.has_level(image, level, state)];
        if code.sample.is_some() {
            let samples = self.extent(image, Extent::Samples);
            conditions.push(self.terms.below(sample, samples));
        }
        let coordinate = self.value(frame, code.coordinate);
        let mut path = Vec::from_iter(image.binding);
        for (axis, extent) in image.texture.bounds().enumerate() {
            let index = if axis < image.texture.axes().len() {
                self.index_term(coordinate.component(axis))
            } else {
                self.integer_operand(frame, code.layer)
            };
            let limit = self.extent_at(image, extent, level);
            // A negative coordinate fails whatever the size is, so those are asked about first.
            conditions.insert(0, self.terms.le(Term::ZERO, index));
            conditions.push(self.terms.lt(index, limit));
            path.push(index);
        }
        for &condition in &conditions {
            self.require_in_image(image, condition, code.span, state);
        }
        conditions.push(image.exists);
        Texel {
            path,
            beyond_path: vec![level, sample],
            in_range: self.terms.all(&conditions),
        }
    }

    /// Records an access to a texel, if another invocation could race with it.
    fn record_texel(
        &mut self,
        image: Image,
        texel: &Texel,
        kind: AccessKind,
        span: Span,
        state: &State,
    ) -> Option<&mut Access> {
        if !self.ir.globals[image.global].is_written || !self.may_record::<Access>(0) {
            return None;
        }
        let mut offset = Term::ZERO;
        for &index in &texel.path {
            offset = self.terms.add(offset, index);
        }
        self.trace.accesses.push(Access {
            context: self.context(state),
            global: image.global,
            kind,
            span,
            path: texel.path.clone(),
            component: None,
            offset,
            bytes: 0,
            in_range: texel.in_range,
            interval: state.interval.clone(),
            value: Vec::new(),
            increment: None,
            matrix_place: None,
        });
        self.trace.accesses.last_mut()
    }

    /// Runs `textureLoad`, whose result has type `ty`. It reasons as `memory.rs` does.
    pub(super) fn load_texel(
        &mut self,
        frame: &mut Frame<'a>,
        code: TexelCode,
        ty: &Type,
        state: &State,
    ) -> Symbolic<'a> {
        let image = self.image(frame, code.image, state);
        let texel = self.texel(frame, image, code, state);
        let mut kind = AccessKind::Read;
        if image.texture.is_atomic() {
            kind = AccessKind::AtomicLoad;
        }
        self.record_texel(image, &texel, kind, code.span, state);

        let is_written = self.ir.globals[image.global].is_written;
        let is_lint = self.inputs.workgroups.is_none();
        if (self.strategy.is_havocked)(image.name) || is_written && (is_lint || kind.is_atomic()) {
            return self.havoc(ty);
        }
        let mut args = [texel.path, texel.beyond_path].concat();
        let mut version = 0;
        if is_written {
            version = self.versions[image.global];
            args.extend(self.instance(Deps::GROUP));
        }
        let origin = Origin::Texel {
            global: image.global,
            version,
        };
        if !ty.tracked {
            return self.uninterpreted(ty, origin, &args, Deps::DATA);
        }
        let values = image.texture.channel_values();
        let func = self.scalar_function(origin, values, Deps::DATA);
        let channels = (0..ty.scalars).map(|channel| {
            let args = [&args[..], &[self.terms.constant(channel.into())]].concat();
            Symbolic::Int(self.terms.apply(func, &args), values.lo < 0)
        });
        Symbolic::List(channels.collect())
    }

    /// Runs `textureStore`, or an atomic on a texel.
    pub(super) fn store_texel(&mut self, frame: &mut Frame<'a>, store: TexelStore, state: &State) {
        let TexelStore {
            code,
            function,
            value,
        } = store;
        let kind = function.map_or(AccessKind::Write, AccessKind::of_update);
        let image = self.image(frame, code.image, state);
        let texel = self.texel(frame, image, code, state);
        self.versions[image.global] = self.next_serial();
        let mut tokens = Tokens::new();
        self.value(frame, value).tokens(self.terms, &mut tokens);
        if let Some(access) = self.record_texel(image, &texel, kind, code.span, state) {
            access.value = tokens.into_vec();
        }
    }

    pub(super) fn query_texture(
        &mut self,
        frame: &mut Frame<'a>,
        image: Handle<Expression>,
        query: ImageQuery,
        span: Span,
        state: &State,
    ) -> Symbolic<'a> {
        let image = self.image(frame, image, state);
        let mut in_range = image.exists;
        let results = match query {
            ImageQuery::NumLevels => vec![self.level_count(image)],
            ImageQuery::NumLayers => vec![self.extent(image, Extent::Depth)],
            ImageQuery::NumSamples => vec![self.extent(image, Extent::Samples)],
            ImageQuery::Size { level } => {
                let level = self.integer_operand(frame, level);
                let has_level = self.has_level(image, level, state);
                self.require_in_image(image, has_level, span, state);
                if level != Term::ZERO && (self.strategy.is_havocked)(image.name) {
                    // The level may be missing even if the size allows it.
                    in_range = Cond::FALSE;
                }
                let axes = image.texture.axes().iter();
                axes.map(|&axis| self.extent_at(image, axis, level))
                    .collect()
            }
        };
        let is_reliable = in_range == Cond::TRUE || !(self.strategy.is_havocked)(image.name);
        let mut components = Vec::new();
        for mut result in results {
            if !is_reliable {
                result = self.arbitrary_in(Range::U32, Deps::IDS | Deps::DATA);
            }
            components.push(Symbolic::unsigned(result));
        }
        match &components[..] {
            [only] => only.clone(),
            _ => Symbolic::list(components),
        }
    }

    /// Runs a `textureSample` or a `textureGather`, whose result has type `ty`.
    pub(super) fn sample_texture(
        &mut self,
        frame: &mut Frame<'a>,
        handles: [Handle<Expression>; 2],
        ty: &Type,
        state: &State,
    ) -> Symbolic<'a> {
        for handle in handles {
            let value = self.value(frame, handle);
            self.require_path_in_range(value.as_pointer(), state);
        }
        self.arbitrary_data(ty)
    }
}
