//! The operation that writes a chain's values to a view. Copies, casts and all elementwise
//! arithmetic are this one, and the runtime itself needs it to read and write views.

use crate::{
    Axis, Block, Chain, ElementType, Grid, Library, Op, Operand, Plan, Profile, Result, Slot,
    Split, Step, TensorDesc, Walk,
};

const DIMENSIONS: Axis = Axis::parallel("dimension");

const THREADS: usize = 256;
/// An invocation takes this many elements, so that it has enough loads under way.
const ELEMENTS: usize = 4;
/// From this many vectors on, each invocation takes two. That is 4% faster on an H200, but twice
/// the code.
const LARGE: usize = 1 << 22;
/// The rows and columns of the tile through which `map/transpose.wgsl` passes elements.
const TILE: [usize; 2] = [64, 32];
/// A matrix with a shorter side would leave most of that tile empty.
const LEAST_TILED_SIDE: usize = 8;

/// Its inputs are those of the chain, each with the shape of the output, and so are its scalars.
/// The value that it gives the chain is the position in an output of one dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MapOp {
    /// What each element of the output is.
    pub chain: Chain,
    /// The view that it writes, which must not overlap itself.
    pub output: TensorDesc,
    /// The position of a piece's first element.
    first_position: usize,
}

impl MapOp {
    /// Returns the operation that writes `chain` to `output`.
    pub fn new(chain: Chain, output: TensorDesc) -> Self {
        Self {
            chain,
            output,
            first_position: 0,
        }
    }

    /// Returns the operation that copies its input to `output`. Elements may be of any type.
    pub fn copy(output: TensorDesc) -> Self {
        Self::new(Chain::of_input(ElementType::U32), output)
    }

    /// Plans a kernel whose neighbouring invocations write neighbours in memory.
    fn in_order(&self, walk: &Walk, inputs: &[Slot]) -> Step {
        let width = if walk.has_vectors(inputs.len()) { 4 } else { 1 };
        let count = walk.views()[0].len() / width;
        let mut items = ELEMENTS / width;
        if count >= LARGE {
            items = items.max(2);
        }
        let grid = Grid::Workgroups([count.div_ceil(THREADS * items), 1, 1]);
        let step = Step::new(Library::COMMON, "map/in_order.wgsl", grid)
            .unrolled(ELEMENTS)
            .constant("THREADS", THREADS)
            .constant("ITEMS", items)
            .size("count", count)
            .word("first_position", self.first_position as u32);
        walk.attach(self.storing(step, width), &self.chain, inputs, width)
    }

    /// Plans a kernel for inputs whose neighbours in memory lie along `rows`, where those of the
    /// output lie along the last dimension.
    fn transposing(&self, views: &[TensorDesc], rows: usize, inputs: &[Slot]) -> Step {
        let columns = views[0].shape().len() - 1;
        let mut order = Vec::from_iter((0..columns).filter(|&dimension| dimension != rows));
        order.extend([rows, columns]);
        let views = Vec::from_iter(views.iter().map(|view| view.permuted(&order)));
        let walk = Walk::new(&views, [columns - 1, 1, 1]);
        let [matrices, rows, columns] = walk.sizes();
        let grid = Grid::Workgroups([columns.div_ceil(TILE[1]), rows.div_ceil(TILE[0]), matrices]);
        let step = Step::new(Library::COMMON, "map/transpose.wgsl", grid)
            .unrolled(TILE[0] * TILE[1] / THREADS)
            .constant("THREADS", THREADS)
            .constant("TILE_ROWS", TILE[0])
            .constant("TILE_COLUMNS", TILE[1])
            .size("rows", rows)
            .size("columns", columns);
        walk.attach(self.storing(step, 1), &self.chain, inputs, 1)
    }

    fn storing(&self, step: Step, width: usize) -> Step {
        let store = match (self.output.element(), width) {
            (ElementType::F16, 4) => "map/store_four_halves.wgsl",
            (ElementType::F16, _) => "map/store_half.wgsl",
            _ => "map/store_words.wgsl",
        };
        let vector = if width == 4 {
            "shared/vector4.wgsl"
        } else {
            "shared/vector1.wgsl"
        };
        step.choose(store)
            .choose(vector)
            .bind("output", Slot::Output(0))
    }
}

/// Returns the dimension along which most of the elements of `inputs` have their neighbours in
/// memory, if that is not the last and tiles would pay.
fn transposed_dimension(inputs: &[TensorDesc]) -> Option<usize> {
    let largest = inputs.iter().max_by_key(|input| input.span())?;
    let rows = largest.dimensions_by_stride().pop()?;
    let columns = largest.shape().len() - 1;
    let is_long = |dimension: usize| largest.shape()[dimension] >= LEAST_TILED_SIDE;
    (largest.strides()[columns] > largest.strides()[rows] && is_long(rows) && is_long(columns))
        .then_some(rows)
}

/// Returns a view in the elements that kernels move, which have four bytes at most.
fn in_words(view: &TensorDesc) -> Result<TensorDesc> {
    if view.element().bytes() == 8 {
        view.as_word_pairs()
    } else {
        Ok(view.clone())
    }
}

impl Op for MapOp {
    type Params = ();
    const TAKES_VIEWS: bool = true;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        self.output.require_viewable()?;
        for input in inputs {
            input.require_shape("an operand", self.output.shape())?;
        }
        Ok(vec![self.output.clone()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let axis_of = |dimension| DIMENSIONS.numbered(dimension);
        let output = in_words(&outputs[0])?;
        let mut split = Split::new();
        for (dimension, &size) in output.shape().iter().enumerate() {
            split = split.axis(axis_of(dimension), size);
        }
        for input in inputs {
            split = split.input(Operand::in_place(in_words(input)?, axis_of));
        }
        Ok(split.output(Operand::in_place(output, axis_of)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let mut piece = self.clone();
        if self.chain.uses_given() {
            piece.first_position = block.range(DIMENSIONS).start;
        }
        piece
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let output = &outputs[0];
        let order = output.dimensions_by_stride();
        let views = Vec::from_iter(
            inputs
                .iter()
                .chain(outputs)
                .map(|view| view.permuted(&order)),
        );
        let walk = Walk::new(&views, [0, 0, order.len()]);
        let slots = Vec::from_iter((0..inputs.len()).map(Slot::Input));
        let mut plan = Plan::from(match transposed_dimension(&walk.views()[..inputs.len()]) {
            Some(rows) => self.transposing(walk.views(), rows, &slots),
            None => self.in_order(&walk, &slots),
        });
        // The binding may hold bytes that are not this piece's to change.
        let fills_binding = output.is_contiguous()
            && output.offset() == 0
            && output.packed_bytes().is_multiple_of(crate::WORD_BYTES);
        plan.reads_outputs = !(fills_binding && self.output.is_contiguous());
        Ok(plan)
    }
}
