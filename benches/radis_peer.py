"""Times RADIS's fast method on the GPU beside ours, and gives the error of each against a sum in f64.

    pip install radis==0.17.1
    python3 benches/radis_peer.py [PROGRAM]

PROGRAM is a build of `benches/spectrum.rs`; without it, cargo builds and runs that. The lines are those of the
`voigt` shape: a million, in no order and with no cut-off, on 400,000 points.
"""

import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from radis.gpu.gpu import gpuApp
from scipy import constants
from scipy.special import voigt_profile

Array = Any

LINES = 1_000_000
POINTS = 400_000
FROM = 2000.0
STEP = 0.001
KELVIN = 296.0
MOLAR_MASS = 43.98983
LOWER_ENERGY = 100.0
SECOND_RADIATION_CONSTANT = 1.438776877
CHECKED_POINTS = 400
RUNS = 5
# These are the steps between RADIS's line shapes that its `SpectrumFactory` chooses by default.
GAUSSIAN_STEP = float(numpy.log((0.01 / 0.46) ** 0.5 + 1))
LORENTZ_STEP = float(numpy.log((0.01 / 0.20) ** 0.5 + 1))


class Lines(NamedTuple):
    wavenumbers: Array
    intensities: Array
    half_widths: Array


class Outcome(NamedTuple):
    from_host_ms: float
    resident_ms: float
    cross_sections: Array


def draw_lines() -> Lines:
    """Each field is rounded as a `.par` file holds it. RADIS drops a line outside its grid, so none is."""
    rng = numpy.random.default_rng(1)
    intensities = [float(f"{value:.3E}") for value in 10 ** rng.uniform(-27, -18, LINES)]
    return Lines(
        wavenumbers=rng.uniform(FROM + STEP, FROM + (POINTS - 2) * STEP, LINES).round(6),
        intensities=numpy.array(intensities),
        half_widths=rng.uniform(0.01, 0.1, LINES).round(4),
    )


def ours(lines: Lines, program: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "lines.par"
        with file.open("w", encoding="ascii") as out:
            for wavenumber, intensity, half_width in zip(*lines, strict=True):
                width = f"{half_width:.4f}"[1:]
                out.write(
                    f" 21{wavenumber:12.6f}{intensity:10.3E} 1.000E+00{width}0.100{LOWER_ENERGY:10.4f}0.700.000000\n"
                )
        grid = [str(FROM), str(FROM + (POINTS - 1) * STEP), str(STEP)]
        printed = subprocess.run([*program, str(file), *grid], check=True, stdout=subprocess.PIPE, text=True).stdout
    numbers = numpy.array(printed.split(), dtype=float)
    return Outcome(numbers[0], numbers[1], numbers[2:])


def radis(lines: Lines) -> Outcome:
    """Calls the class behind `SpectrumFactory.eq_spectrum_gpu`, which leaves out the cost of its data frames."""
    rate = SECOND_RADIATION_CONSTANT / KELVIN
    population = numpy.exp(-rate * LOWER_ENERGY) * -numpy.expm1(-rate * lines.wavenumbers)
    fields = {
        "v0": lines.wavenumbers,
        "da": numpy.zeros(LINES),
        "na": numpy.full(LINES, 0.7),
        "S0": lines.intensities / population,
        "El": numpy.full(LINES, LOWER_ENERGY),
        "gamma_arr": numpy.stack([lines.half_widths] * 2),
    }
    arrays = {name: values.astype(numpy.float32) for name, values in fields.items()}
    isotopologues = numpy.ones(LINES, dtype=numpy.uint32)
    masses = numpy.array([0, MOLAR_MASS])
    from_host = []
    resident = []
    for _ in range(RUNS):
        start = time.perf_counter()
        app = gpuApp(
            FROM,
            POINTS,
            STEP,
            GAUSSIAN_STEP,
            LORENTZ_STEP,
            **arrays,
            iso=isotopologues,
            Mm_arr=masses,
            Q_intp_list=[lambda _: 1.0] * 2,
            device_id="nvidia",
            # It cannot run without the timestamp period, which it reads only while it prints the devices.
            verbose=1,
        )
        # It multiplies the widths by this number, and takes it as bar for the density.
        app.iterate(1.0, KELVIN, 1.0)
        from_host.append(time.perf_counter() - start)
        for _ in range(RUNS):
            start = time.perf_counter()
            absorption, _ = app.iterate(1.0, KELVIN, 1.0)
            resident.append(time.perf_counter() - start)
        del app
    molecules_per_cm3 = 1e5 / (1e6 * constants.k * KELVIN)
    cross_sections = absorption.astype(float) / molecules_per_cm3
    return Outcome(1e3 * statistics.median(from_host), 1e3 * statistics.median(resident), cross_sections)


def exact(lines: Lines, indices: Array) -> Array:
    sigmas = lines.wavenumbers * (constants.R * KELVIN / (1e-3 * MOLAR_MASS)) ** 0.5 / constants.c

    def at(index: int) -> float:
        return float(
            (
                lines.intensities * voigt_profile(FROM + index * STEP - lines.wavenumbers, sigmas, lines.half_widths)
            ).sum()
        )

    with ThreadPoolExecutor() as pool:
        return numpy.array(list(pool.map(at, indices)))


def main() -> None:
    lines = draw_lines()
    indices = numpy.random.default_rng(2).integers(POINTS, size=CHECKED_POINTS)
    expected = exact(lines, indices)
    program = sys.argv[1:] or ["cargo", "bench", "--quiet", "--bench", "spectrum", "--"]
    outcomes = {"wgsure": ours(lines, program)}
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes["RADIS"] = radis(lines)
    print("| | From the host, ms | One more condition, ms | Median error | Greatest error |\n|---|--:|--:|--:|--:|")
    for name, outcome in outcomes.items():
        errors = abs(outcome.cross_sections[indices] / expected - 1)
        times = f"{outcome.from_host_ms:.1f} | {outcome.resident_ms:.1f}"
        print(f"| {name} | {times} | {numpy.median(errors):.1e} | {errors.max():.1e} |")


if __name__ == "__main__":
    main()
