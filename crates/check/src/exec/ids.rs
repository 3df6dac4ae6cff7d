//! The ids of the symbolic invocation, and the built-in values that follow from them.
//!
//! Each id is a variable that ranges over every value that the launch allows it, so what is proved
//! of the variables holds of each invocation. A count that the launch leaves open is an
//! uninterpreted constant.

use super::uninterpreted::Origin;
use super::value::Symbolic;
use super::{Executor, Strategy, Subgroups, Unknown};
use crate::domain::Size;
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::term::{Cond, Deps, Range, Term, Terms};
use naga::{BuiltIn, Span};

/// The position in [`Ids::axes`] of the first of the three workgroup ids.
const FIRST_GROUP_AXIS: usize = 3;
const SUBGROUP_AXIS: usize = 6;
const SUBGROUP_LANE_AXIS: usize = 7;

/// The symbolic invocation.
#[derive(Clone, Copy)]
pub struct Ids {
    /// The variables, in the order of [`Deps::id`]. An id with only one value is a constant.
    pub axes: [Term; Deps::ID_COUNT],
    /// The value of `local_invocation_index`.
    pub lane: Term,
    /// The value of `subgroup_id`.
    pub subgroup: Term,
    /// The value of `subgroup_invocation_id`.
    pub subgroup_lane: Term,
    /// The value of `num_subgroups`, which may differ between workgroups.
    pub subgroup_count: Term,
}

impl Ids {
    pub(super) fn new(
        ir: &KernelIr,
        inputs: &Inputs,
        strategy: Strategy,
        terms: &mut Terms,
    ) -> Self {
        let size = ir.entry().workgroup_size.map(i128::from);
        let workgroups = inputs.workgroups.unwrap_or([u32::MAX; 3]).map(i128::from);
        let lanes: i128 = size.iter().product();
        let subgroup_size = i128::from(strategy.subgroup_size);
        let fewest_subgroups = (lanes + subgroup_size - 1) / subgroup_size;
        let is_in_order = strategy.subgroups == Subgroups::InOrder;

        let mut counts = [1; Deps::ID_COUNT];
        counts[..FIRST_GROUP_AXIS].copy_from_slice(&size);
        counts[FIRST_GROUP_AXIS..SUBGROUP_AXIS].copy_from_slice(&workgroups);
        // Subgroups that are in order follow from the lane, and need no variables of their own.
        if !is_in_order {
            counts[SUBGROUP_AXIS] = match strategy.subgroups {
                Subgroups::Full => fewest_subgroups,
                _ => lanes,
            };
            counts[SUBGROUP_LANE_AXIS] = subgroup_size;
        }
        let axes: [Term; Deps::ID_COUNT] =
            std::array::from_fn(|axis| terms.var(Range::new(0, counts[axis] - 1), Deps::id(axis)));

        let row = terms.add_scaled(axes[1], axes[2], size[1]);
        let lane = terms.add_scaled(axes[0], row, size[0]);
        let mut subgroup = axes[SUBGROUP_AXIS];
        let mut subgroup_lane = axes[SUBGROUP_LANE_AXIS];
        if is_in_order {
            subgroup = terms.div(lane, subgroup_size);
            subgroup_lane = terms.rem(lane, subgroup_size);
        }
        let most_subgroups = fewest_subgroups.max(counts[SUBGROUP_AXIS]);
        let count = terms.func(Range::new(fewest_subgroups, most_subgroups), Deps::NONE);
        Self {
            axes,
            lane,
            subgroup,
            subgroup_lane,
            subgroup_count: terms.apply(count, &axes[FIRST_GROUP_AXIS..SUBGROUP_AXIS]),
        }
    }

    /// Returns the three components of `local_invocation_id`.
    pub fn local_axes(&self) -> [Term; 3] {
        std::array::from_fn(|axis| self.axes[axis])
    }

    pub fn workgroup_id(&self, axis: usize) -> Term {
        self.axes[FIRST_GROUP_AXIS + axis]
    }
}

/// Returns the `vec3<u32>` with these components.
fn vector<'a>(component: impl FnMut(usize) -> Term) -> Symbolic<'a> {
    Symbolic::List((0..3).map(component).map(Symbolic::unsigned).collect())
}

impl<'a> Executor<'a> {
    /// Returns the value of an argument of the entry point, and adds what is known of it to
    /// `facts`.
    pub(super) fn built_in(&mut self, built_in: Option<BuiltIn>, facts: &mut Cond) -> Symbolic<'a> {
        let ids = self.trace.ids;
        let size = self.ir.entry().workgroup_size;
        match built_in {
            Some(BuiltIn::LocalInvocationId) => vector(|axis| ids.axes[axis]),
            Some(BuiltIn::WorkGroupId) => vector(|axis| ids.workgroup_id(axis)),
            Some(BuiltIn::GlobalInvocationId) => vector(|axis| {
                let group = ids.workgroup_id(axis);
                self.terms
                    .add_scaled(ids.axes[axis], group, size[axis].into())
            }),
            Some(BuiltIn::WorkGroupSize) => vector(|axis| self.terms.constant(size[axis].into())),
            Some(BuiltIn::NumWorkGroups) => vector(|axis| self.workgroup_count(axis, facts)),
            Some(BuiltIn::LocalInvocationIndex) => Symbolic::unsigned(ids.lane),
            Some(BuiltIn::SubgroupSize) => {
                Symbolic::unsigned(self.terms.constant(self.strategy.subgroup_size.into()))
            }
            Some(BuiltIn::SubgroupInvocationId) => {
                self.trace.uses_subgroup_places = true;
                Symbolic::unsigned(ids.subgroup_lane)
            }
            Some(BuiltIn::SubgroupId) => {
                self.trace.uses_subgroup_places = true;
                self.assume_less(ids.subgroup, ids.subgroup_count, facts);
                Symbolic::unsigned(ids.subgroup)
            }
            Some(BuiltIn::NumSubgroups) => {
                self.assume_less(ids.subgroup, ids.subgroup_count, facts);
                Symbolic::unsigned(ids.subgroup_count)
            }
            _ => {
                let what = "a built-in value that is not of compute shaders";
                self.trace.not_covered.push((Span::UNDEFINED, what));
                Symbolic::Opaque(Term::ZERO)
            }
        }
    }

    fn workgroup_count(&mut self, axis: usize, facts: &mut Cond) -> Term {
        let count = self.size_of(Size::Workgroups(axis), None);
        if self.inputs.workgroups.is_none() {
            self.assume_less(self.trace.ids.workgroup_id(axis), count, facts);
        }
        count
    }

    fn assume_less(&mut self, id: Term, count: Term, facts: &mut Cond) {
        let is_less = self.terms.lt(id, count);
        *facts = self.terms.and(*facts, is_less);
    }

    /// Returns a size that the launch gives as `value`. If the size varies, `value` is ignored.
    pub(super) fn given(&mut self, size: Size, value: u32) -> Term {
        let sizes = &self.trace.sizes;
        match sizes.binary_search_by_key(&size, |&(size, _)| size) {
            Ok(position) => sizes[position].1,
            Err(_) => self.terms.constant(value.into()),
        }
    }

    /// Returns a length, a workgroup count or an extent. One that the launch leaves open is positive,
    /// and may differ from one `binding` of a binding array to the next.
    pub(super) fn size_of(&mut self, size: Size, binding: Option<Term>) -> Term {
        if let Some(value) = self.inputs.size(size) {
            return self.given(size, value);
        }
        let values = match size {
            Size::Extent(_, extent) => extent.values(),
            _ => Range::new(1, Range::U32.hi),
        };
        let unknown = Unknown::Size(size);
        let func = self.scalar_function(Origin::Parameter(unknown), values, Deps::PARAM);
        self.trace.unknowns.insert(func, unknown);
        let term = self.terms.apply(func, binding.as_slice());
        if let Size::Length(global) | Size::Extent(global, _) = size
            && self.inputs.writes_all.contains(&global)
            && !self.trace.open_sizes.contains(&(size, term))
        {
            self.trace.open_sizes.push((size, term));
        }
        term
    }
}
