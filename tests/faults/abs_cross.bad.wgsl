// args: --workgroups 227,1901 --len lines=14479 --len wavenumbers=1901 --len absorption=1901
// expect: race
// why: There is an invocation for each line and point, and all the lines add into one point.

// The absorption at each wavenumber, as a sum of Lorentz lines.

struct Line { centre: f32, width: f32, strength: f32 }

@group(0) @binding(0) var<storage> lines: array<Line>;
@group(0) @binding(1) var<storage> wavenumbers: array<f32>;
@group(0) @binding(2) var<storage, read_write> absorption: array<f32>;

fn lorentz(line: Line, wavenumber: f32) -> f32 {
    let gap = wavenumber - line.centre;
    return line.strength * line.width / (3.14159265 * (line.width * line.width + gap * gap));
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&lines) {
        absorption[id.y] += lorentz(lines[id.x], wavenumbers[id.y]);
    }
}
