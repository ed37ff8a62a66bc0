import subprocess
import sys

import pytest

import polars_densel as dn

LIGHT_USE = """
import sys
import polars as pl
import polars_densel as dn

assert all(getattr(dn, name) for name in dn.__all__)
pl.DataFrame({"x": [0.0, 9.0] * 20, "y": [0, 1] * 20}).densel.clean().densel.select("y", k=1)
print(*sys.modules.keys() & {"sklearn", "altair", "dask", "pandas", "scipy.stats"})
"""


def test_selecting_loads_no_heavy_library():
    assert subprocess.check_output([sys.executable, "-c", LIGHT_USE], text=True).strip() == ""


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Selekt"):
        _ = dn.Selekt
