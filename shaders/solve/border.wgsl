// This kernel finishes a panel's columns of L and its rows of U, by substitution with the factors
// of the block on the diagonal, which the final round of the tournament left. An invocation takes
// one row of L if its workgroup's y is 0, and else one column of U.
//
// Cholesky's method is used without square roots: U is L transposed, times the pivots. So there
// the rows of L give the columns of U too.
//
// @import shared/grid.wgsl
// @import solve/panel.wgsl
// @import solve/line.wgsl
// @constant THREADS: u32. The lines of one workgroup.

// The distance between the steps in `leading`.
@group(0) @binding(2) var<uniform> final_seats: u32;
// A winner's seat is in y.
@group(0) @binding(3) var<storage> winners: array<vec2u>;
@group(0) @binding(4) var<storage> leading: array<f32>;
@group(0) @binding(5) var<storage, read_write> factors: array<f32>;

// The factors of the block on the diagonal. The spare entries spread a column over the banks.
var<workgroup> block: array<array<f32, PANEL + 1u>, PANEL>;
// Each step has its row of U or its column of L, from the diagonal on.
var<workgroup> pivot_lines: array<Line, PANEL>;

fn leading_entry(row: u32, step: u32) -> f32 {
    return leading[step * final_seats + min(winners[row].y, final_seats - 1u)];
}

fn load_block(local_index: u32) {
    let row = local_index % PANEL;
    for (var i = 0u; i < PANEL * PANEL / THREADS; i++) {
        let column = local_index / PANEL + i * (THREADS / PANEL);
        let entry = leading_entry(row, column);
        let pivot = leading_entry(column, column);
        block[row][column] = select(entry, multiplier_of(entry, pivot), row > column);
    }
}

fn arrange_pivot_lines(local_index: u32, is_row: bool) {
    let vec4_index = local_index % LINE_VEC4S;
    for (var i = 0u; i < PANEL * LINE_VEC4S / THREADS; i++) {
        let step = local_index / LINE_VEC4S + i * (THREADS / LINE_VEC4S);
        var entries: vec4f;
        for (var component = 0u; component < 4u; component++) {
            // What lies past the end of a line is never used.
            let along = min(step + 4u * vec4_index + component, PANEL - 1u);
            entries[component] = select(block[along][step], block[step][along], is_row);
        }
        pivot_lines[step][vec4_index] = entries;
    }
}

// Loads the entries that lie `distance` apart from `first` on.
fn load_line(first: u32, distance: u32) -> Line {
    var line: Line;
    for (var i = 0u; i < LINE_VEC4S; i++) {
        let at = first + 4u * i * distance;
        line[i] = vec4f(
            factors[at],
            factors[at + distance],
            factors[at + 2u * distance],
            factors[at + 3u * distance],
        );
    }
    return line;
}

fn finish_row(start: u32, row: u32) {
    var line = load_line(row * elimination.stride + start, 1u);
    for (var step = 0u; step < PANEL; step++) {
        let pivots = pivot_lines[step];
        let multiplier = multiplier_of(line[0].x, pivots[0].x);
        factors[row * elimination.stride + start + step] = multiplier;
        if elimination.is_definite == 1u {
            factors[(start + step) * elimination.stride + row] = line[0].x;
        }
        line = eliminated(line, multiplier, pivots);
    }
}

fn finish_column(start: u32, column: u32) {
    var line = load_line(start * elimination.stride + column, elimination.stride);
    for (var step = 0u; step < PANEL; step++) {
        factors[(start + step) * elimination.stride + column] = line[0].x;
        line = eliminated(line, line[0].x, pivot_lines[step]);
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let start = panel_start();
    if (workgroup.x + 1u) * THREADS <= start {
        return;
    }
    let is_row = workgroup.y == 0u;
    load_block(local_index);
    workgroupBarrier();
    arrange_pivot_lines(local_index, is_row);
    workgroupBarrier();

    let line = workgroup.x * THREADS + local_index;
    if line < start || line >= elimination.size {
        return;
    }
    if line < start + PANEL {
        if is_row {
            for (var row = 0u; row < PANEL; row++) {
                factors[(start + row) * elimination.stride + line] = block[row][line - start];
            }
        }
    } else if is_row {
        finish_row(start, line);
    } else if elimination.is_definite != 1u {
        finish_column(start, line);
    }
}
