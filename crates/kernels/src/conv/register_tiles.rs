//! The kernel for groups with few filters, `conv/register_tiles.wgsl`: its tiles, and the cost model
//! that picks one.

use super::runs;
use crate::reduce::iterations::{most_trips, of_loop};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders::{self, vector_width};
use crate::window::Geometry;
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{Grid, Plan, Profile, Slot};

const THREADS: usize = 128;
/// The rows that a tile may have. Image networks halve 224 down to 7.
pub const TILE_ROWS: [usize; 5] = [1, 2, 4, 7, 12];
/// With a greater stride, the outputs of a tile share too few pixels.
const MAX_SHARED_STRIDE: usize = 4;
/// The invocations that keep one core busy.
const BUSY_THREADS: usize = 512;

/// The outputs that one invocation holds, and how it walks the kernel.
#[derive(Clone, Copy, Debug)]
pub struct RegisterTile {
    filters: usize,
    rows: usize,
    /// The columns, which are also the floats that the kernel moves at a time.
    columns: usize,
    /// The rows of the kernel that one iteration takes.
    block_height: usize,
    /// The blocks of each split but the last.
    split_blocks: usize,
}

/// Returns how many floats the kernel can move at a time.
pub fn columns_of(conv: &Geometry) -> usize {
    let is_dense = conv.sliding.dilation[1] == 1 && conv.sliding.stride[1] <= MAX_SHARED_STRIDE;
    if is_dense {
        vector_width(&[conv.in_size[1], conv.out_size[1]])
    } else {
        1
    }
}

/// Returns the length of each of the fewest even parts of `length` that are at most `most` long.
fn even_part(length: usize, most: usize) -> usize {
    length.div_ceil(length.div_ceil(most))
}

impl RegisterTile {
    /// Returns the cheapest tile that `device` can run, with `rows` if they are given.
    pub fn choose(device: &Profile, conv: &Geometry, rows: Option<usize>) -> Option<Self> {
        let mut tiles = Vec::new();
        for most_filters in [8, 4, 2] {
            let filters = even_part(conv.out_channels, most_filters);
            for tile_rows in TILE_ROWS {
                if rows.is_none_or(|rows| rows == tile_rows) {
                    tiles.extend(Self::fitted(device, conv, filters, tile_rows));
                }
            }
        }
        let by_cost = |a: &Self, b: &Self| a.cost(device, conv).total_cmp(&b.cost(device, conv));
        tiles.into_iter().min_by(by_cost)
    }

    /// Gives a tile the tallest block that fits, and the splits that fill the device.
    fn fitted(device: &Profile, conv: &Geometry, filters: usize, rows: usize) -> Option<Self> {
        const LEAST_SPLIT_TAPS: usize = 64;
        const MOST_BLOCK_HEIGHT: usize = 16;
        if rows > 1 && conv.sliding.stride[0] > MAX_SHARED_STRIDE {
            return None;
        }
        let with_block = |most_height| Self {
            filters,
            rows,
            columns: columns_of(conv),
            block_height: even_part(conv.kernel[0], most_height),
            split_blocks: 1,
        };
        let mut tile = (1..=MOST_BLOCK_HEIGHT)
            .rev()
            .map(with_block)
            .find(|tile| tile.fits(device, conv))?;

        let most_splits = conv.operand_floats() / conv.outputs();
        let to_fill_device = BUSY_THREADS * device.cores() / tile.invocations(conv);
        let bounds = SplitBounds {
            wanted_parts: to_fill_device.min(most_splits),
            unit: 1,
            shortest: LEAST_SPLIT_TAPS.div_ceil(tile.block_taps(conv)),
            longest: most_trips(device, tile.block_iterations(conv)),
        };
        tile.split_blocks = bounds.part_length(tile.blocks(conv));
        (tile.splits(conv) <= most_splits).then_some(tile)
    }

    /// Tells whether its sums and pixels stay in registers, and its code compiles in time.
    fn fits(self, device: &Profile, conv: &Geometry) -> bool {
        const MOST_SUMS: usize = 64;
        const MOST_LOADS_FOR_FXC: usize = 80;
        let is_for_fxc = device.dialect == Dialect::Fxc;
        let most_multiply_adds = if is_for_fxc { 160 } else { 1_300 };
        let loads = self.pixel_rows(conv) * self.pixel_vectors(conv);
        let pixels = loads * self.columns;
        // Each load has a branch of its own, and FXC's time grows faster than their number.
        let suits_compiler = !is_for_fxc || loads <= MOST_LOADS_FOR_FXC;
        suits_compiler
            && self.sums() <= MOST_SUMS.min(device.max_sums())
            && 4 * (self.sums() + pixels) <= 5 * device.max_sums()
            && self.sums() * self.block_taps(conv) <= most_multiply_adds
    }

    /// Estimates the time of one core, in instructions. A load takes several, with its address and
    /// the driver's check of it. The constants are fitted to an H100.
    fn cost(self, device: &Profile, conv: &Geometry) -> f64 {
        const EACH_WEIGHT: usize = 4;
        const EACH_PIXEL_VECTOR: usize = 10;
        const EACH_OUTPUT: usize = 8;
        const PROLOGUE: usize = 150;
        const SECOND_DISPATCH: f64 = 500_000.0;
        let each_block = self.block_taps(conv) * (self.sums() + EACH_WEIGHT * self.filters)
            + EACH_PIXEL_VECTOR * self.pixel_rows(conv) * self.pixel_vectors(conv);
        let each_invocation = PROLOGUE + self.split_blocks * each_block + EACH_OUTPUT * self.sums();
        let invocations = self.invocations(conv) * self.splits(conv);
        let on_each_core = invocations.div_ceil(device.cores()) + BUSY_THREADS / 2;
        let first_dispatch = each_invocation as f64 * on_each_core as f64;
        if self.splits(conv) == 1 {
            first_dispatch
        } else {
            first_dispatch + SECOND_DISPATCH
        }
    }

    fn sums(self) -> usize {
        self.filters * self.rows * self.columns
    }

    /// Returns the strides between its outputs. An axis with one output needs no pipeline for each.
    fn stride(self, conv: &Geometry) -> [usize; 2] {
        let lengths = [self.rows, self.columns];
        [0, 1].map(|axis| match lengths[axis] {
            1 => 1,
            _ => conv.sliding.stride[axis],
        })
    }

    /// Returns the floats of a row's first vector that lie to the left of every window.
    fn skip(self, conv: &Geometry) -> usize {
        let padding = conv.sliding.padding[1];
        padding.next_multiple_of(self.columns) - padding
    }

    fn pixel_rows(self, conv: &Geometry) -> usize {
        (self.rows - 1) * self.stride(conv)[0] + self.block_height
    }

    fn pixel_vectors(self, conv: &Geometry) -> usize {
        let span = (self.columns - 1) * self.stride(conv)[1] + conv.kernel[1];
        (self.skip(conv) + span).div_ceil(self.columns)
    }

    fn block_taps(self, conv: &Geometry) -> usize {
        self.block_height * conv.kernel[1]
    }

    fn blocks(self, conv: &Geometry) -> usize {
        conv.in_channels * conv.kernel[0].div_ceil(self.block_height)
    }

    fn splits(self, conv: &Geometry) -> usize {
        self.blocks(conv).div_ceil(self.split_blocks)
    }

    /// Returns the iterations of the loops within one block.
    fn block_iterations(self, conv: &Geometry) -> usize {
        let each_row = of_loop(self.pixel_vectors(conv), of_loop(self.columns, 0));
        let each_tap = of_loop(self.filters, of_loop(self.rows, of_loop(self.columns, 0)));
        of_loop(self.pixel_rows(conv), each_row) + of_loop(self.block_taps(conv), each_tap)
    }

    fn runs(self, conv: &Geometry) -> [usize; 2] {
        runs::counts(conv, [self.rows, self.columns])
    }

    /// Returns the tiles that cover all images and groups, for one set of filters.
    fn tiles(self, conv: &Geometry) -> usize {
        let [row_runs, column_runs] = self.runs(conv);
        conv.images * conv.groups * row_runs * column_runs
    }

    /// Returns the invocations of one split.
    fn invocations(self, conv: &Geometry) -> usize {
        self.tiles(conv) * conv.out_channels.div_ceil(self.filters)
    }

    pub fn plan(self, conv: &Geometry, epilogue: &Epilogue) -> Plan {
        let grid = Grid::Workgroups([
            conv.out_channels.div_ceil(self.filters),
            self.tiles(conv).div_ceil(THREADS),
            self.splits(conv),
        ]);
        let [stride_y, stride_x] = self.stride(conv);
        let [row_runs, column_runs] = self.runs(conv);
        let has_whole_filters = conv.out_channels.is_multiple_of(self.filters);
        let input_as_vec4s = if self.columns == 4 {
            Slot::Input(0)
        } else {
            Slot::Unused
        };
        let longest_loop = self.block_taps(conv).max(self.pixel_rows(conv));
        let step = shaders::step("conv/register_tiles.wgsl", grid)
            .unrolled(longest_loop.max(self.sums()).max(self.pixel_vectors(conv)))
            .constant("THREADS", THREADS)
            .constant("FILTERS", self.filters)
            .constant("ROWS", self.rows)
            .constant("COLUMNS", self.columns)
            .constant("KERNEL_HEIGHT", conv.kernel[0])
            .constant("KERNEL_WIDTH", conv.kernel[1])
            .constant("BLOCK_HEIGHT", self.block_height)
            .constant("STRIDE_Y", stride_y)
            .constant("STRIDE_X", stride_x)
            .constant("SKIP", self.skip(conv))
            .flag("WHOLE_FILTERS", has_whole_filters)
            .size("row_runs", row_runs)
            .size("column_runs", column_runs)
            .size("split_blocks", self.split_blocks)
            .bind("input_vec4s", input_as_vec4s)
            .bind("weights", Slot::Input(1));
        let splits = self.splits(conv);
        epilogue.plan(conv.attach(step), self.columns, splits, conv.outputs())
    }
}
