// This kernel brings HITRAN's records to a pressure and a temperature, and stores the lines that
// sample_lines.wgsl sums. An invocation takes one record.
//
// @import shared/grid.wgsl
// @import shared/floats.wgsl
// @import chain/exponential.wgsl
// @import spectrum/extended.wgsl
// @import spectrum/line.wgsl
// @constant IS_VOIGT: bool. Whether the lines are Voigt profiles, and not Lorentz profiles.

struct Shape {
    records: u32,
    species: u32,
}

struct Temperature {
    // The logarithm of 296 K over the temperature, to base 2.
    log_cooling: f32,
    // This is hc / kT, in cm.
    emission_rate: f32,
    // The bits of population that a lower state gains for each cm^-1 of its energy, as a part of 12
    // significant bits and the rest.
    population_high: f32,
    population_low: f32,
}

struct Record {
    // The two words of the position in vacuum, in quanta.
    whole: u32,
    fraction: f32,
    // The line reaches the points from `first` to before `end`.
    first: u32,
    end: u32,
    // The intensity, without stimulated emission.
    intensity: Extended,
    // The energy of the lower state, as a part of 12 significant bits and the rest.
    energy_high: f32,
    energy_low: f32,
    wavenumber: f32,
    air_width: f32,
    self_width: f32,
    temperature_exponent: f32,
    air_shift: f32,
    species: u32,
}

// It holds what the lines of one isotopologue share. Its factors turn cm^-1 into quanta.
struct Species {
    // The factor from a strength to a height times a width in quanta.
    weight: Extended,
    air_pressure: f32,
    own_pressure: f32,
    // The Gaussian standard deviation of a line, over its wavenumber.
    relative_sigma: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<uniform> temperature: Temperature;
@group(0) @binding(3) var<storage> records: array<Record>;
@group(0) @binding(4) var<storage> species: array<Species>;
@group(0) @binding(5) var<storage, read_write> lines: array<Line>;

const THREADS = 128u;
const SQRT_2 = 1.4142135623730951;
// A Gaussian this narrow, over the half width, changes a Lorentz line by 1e-8.
const LEAST_RELATIVE_SIGMA = 1e-4;

// Returns the change in the population of the record's lower state. Its logarithm can be in the
// hundreds, so the whole bits are taken from a product that is exact.
fn population(record: Record) -> Extended {
    let exact = opaque(record.energy_high * temperature.population_high);
    let energy = record.energy_high + record.energy_low;
    let from_low_energy = record.energy_low * temperature.population_high;
    let rest = opaque(from_low_energy + energy * temperature.population_low);
    let whole = round(exact + rest);
    return Extended(exp2_f32(opaque(exact - whole) + rest), i32(whole));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.records {
        return;
    }
    let record = records[index];
    let gas = species[min(record.species, shape.species - 1u)];

    let at_296 = record.air_width * gas.air_pressure + record.self_width * gas.own_pressure;
    let half_width = at_296 * exp2_f32(record.temperature_exponent * temperature.log_cooling);
    var width = half_width;
    if IS_VOIGT {
        let sigma = record.wavenumber * gas.relative_sigma;
        width = SQRT_2 * max(sigma, LEAST_RELATIVE_SIGMA * half_width);
    }
    // A record that fills up the last block has no width.
    let inverse_width = 1.0 / max(width, 1e-20);
    let fraction = record.fraction + record.air_shift * gas.air_pressure;

    let change = population(record);
    let emission = -expm1_f32(-temperature.emission_rate * record.wavenumber);
    let strength = extended(
        record.intensity.mantissa * gas.weight.mantissa * change.mantissa * emission,
        record.intensity.exponent + gas.weight.exponent + change.exponent,
    );
    let height = extended(strength.mantissa * inverse_width, strength.exponent);

    // A gas that is left out may have widths that give no number, so its lines reach no point.
    let end = select(record.end, 0u, height.mantissa == 0.0);
    let floats = vec3f(fraction, inverse_width, half_width * inverse_width);
    lines[index] = Line(
        vec4u(record.whole, bitcast<vec3u>(floats)),
        vec4u(bitcast<u32>(height.mantissa), bitcast<u32>(height.exponent), record.first, end),
    );
}
