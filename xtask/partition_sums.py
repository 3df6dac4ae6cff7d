"""Writes the library's table of isotopologues from HAPI's copy of TIPS-2025.

    pip install hitran-api==1.3.0.0 numpy
    python3 xtask/partition_sums.py

`crates/kernels/src/spectrum/isotopologues.rs` describes the format.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import hapi

TABLE = Path(__file__).parent.parent / "crates/kernels/src/spectrum/isotopologues.txt"
STEPS_PER_E_FOLD = 2**21
DIFFERENCE_ORDER = 3
SECOND_RADIATION_CONSTANT = 1.438776877
ATOMIC_OXYGEN = (34, 1)
# These are the degeneracy and the energy, in cm-1, of the atom's terms 3P2, 3P1, 3P0, 1D2 and 1S0.
OXYGEN_LEVELS = [(5, 0.0), (3, 158.265), (1, 226.977), (5, 15867.862), (1, 33792.583)]


def oxygen_sum(kelvin: float) -> float:
    """Sums over the levels of atomic oxygen, for which TIPS lists only zeros."""
    return sum(
        degeneracy * math.exp(-SECOND_RADIATION_CONSTANT * energy / kelvin) for degeneracy, energy in OXYGEN_LEVELS
    )


def differences(sums: Sequence[float]) -> list[int]:
    numbers = [round(math.log(value) * STEPS_PER_E_FOLD) for value in sums]
    for _ in range(DIFFERENCE_ORDER):
        numbers = [after - before for before, after in pairwise([0, *numbers])]
    return numbers


def row(species: tuple[int, int], formula: str) -> str:
    sums = [float(value) for value in hapi.TIPS_2025_ISOQ_HASH[species]]
    if species == ATOMIC_OXYGEN:
        sums = [oxygen_sum(float(kelvin)) for kelvin in hapi.TIPS_2025_ISOT_HASH[species]]
    molar_mass = hapi.molecularMass(*species) if species in hapi.ISO else "-"
    cells = [*species, formula, molar_mass, sums[0], *differences(sums[1:])]
    return " ".join(str(cell) for cell in cells) + "\n"


def main() -> None:
    # HAPI writes the charge of an ion as `p`.
    formulas = {molecule: hapi.moleculeName(molecule).replace("p", "+") for molecule, _ in hapi.ISO}
    rows = [row(species, formulas.get(species[0], "-")) for species in sorted(hapi.TIPS_2025_ISOQ_HASH)]
    TABLE.write_text("".join(rows), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
