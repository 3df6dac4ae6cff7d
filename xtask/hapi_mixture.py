"""Writes HAPI's optical depth of water and carbon monoxide through the test layers, for the tests to match.

    pip install hitran-api==1.3.0.0 numpy
    python3 xtask/hapi_mixture.py

The lines are Voigt profiles, since HAPI's Lorentz routine shifts them the wrong way.
"""

import csv
import json
import shutil
import tempfile
from pathlib import Path

import hapi
import numpy

DATA = Path(__file__).parent.parent / "tests/data/hitran"
LISTS = {"H2O": "h2o.par", "CO": "co.par"}
WAVENUMBERS = 1990.0 + 0.025 * numpy.arange(1601)
# The lines have six decimals, so with this wing no point lies just on a cut-off, where rounding would decide.
WING = 25.0000005
HPA_PER_ATM = 1013.25


def main() -> None:
    depths = numpy.zeros(len(WAVENUMBERS))
    with tempfile.TemporaryDirectory() as folder, (DATA / "layers.csv").open(encoding="utf-8") as layers:
        for name, file in LISTS.items():
            shutil.copy(DATA / file, Path(folder) / f"{name}.data")
            header = {**hapi.HITRAN_DEFAULT_HEADER, "table_name": name}
            (Path(folder) / f"{name}.header").write_text(json.dumps(header), encoding="utf-8")
        hapi.db_begin(folder)
        for layer in csv.DictReader(layers):
            for name in LISTS:
                fraction = float(layer[name])
                _, of_pure_gas = hapi.absorptionCoefficient_Voigt(
                    SourceTables=name,
                    Environment={"p": float(layer["pressure_hpa"]) / HPA_PER_ATM, "T": float(layer["temperature"])},
                    Diluent={"air": 1 - fraction, "self": fraction},
                    WavenumberGrid=WAVENUMBERS,
                    WavenumberWing=WING,
                    WavenumberWingHW=0,
                    HITRAN_units=False,
                )
                depths += fraction * of_pure_gas * float(layer["path_cm"])
    rows = [f"{wavenumber:.3f},{depth:.7e}\n" for wavenumber, depth in zip(WAVENUMBERS, depths, strict=True)]
    (DATA / "layers_hapi.csv").write_text(
        "".join(["wavenumber,optical_depth\n", *rows]), encoding="utf-8", newline="\n"
    )


if __name__ == "__main__":
    main()
