"""A table's noise figure, from the file to the written model."""

import numpy as np
import pytest

import pabehav
from pabehav.metrics import noise_figure_db
from pabehav.readers import read
from tests.readers.samples import SWEEP, TOUCHSTONE

DATASHEET = """Frequency (GHz),Temperature (C),P1dB (dBm),OIP3 (dBm),NF (dB)
1,-45,12.9,26,2.2
1,25,12.5,25,2.7
1,85,11.8,24,3.3
2,25,11,23.5,2.9
"""


@pytest.mark.parametrize(
    ("title", "columns"), [("NF (dB)", None), ("Noise Figure", None), ("NF", None), ("Rauschen", "Rauschen=nf_db")]
)
def test_the_column_is_read(write, title, columns):
    write("amp_25C.s2p", TOUCHSTONE)
    data = read(write("numbers.csv", DATASHEET.replace("NF (dB)", title)).parent, columns=columns)
    assert data.datasheet.nf_db.tolist() == [2.2, 2.7, 2.9, 3.3]


def test_gain_measured_with_the_noise_figure_yields_only_to_s_parameters_at_its_temperature(write):
    meter = "freq_ghz,gain_db,nf_db\n1,40,2\n2,40,3\n"
    write("amp_25C.csv", meter)
    write("amp_85C.csv", meter)
    data = read(write("amp_25C.s2p", TOUCHSTONE).parent)
    assert [abs(block.s[0, 1, 0]) for block in data.sparams] == pytest.approx([abs(10 + 1j), 100])
    assert data.datasheet.nf_db.tolist() == [2, 3, 2, 3]


def test_an_oip3_beside_a_sweep_stays_in_the_data(write):
    data = read(write("sweep.csv", SWEEP), write("nf.csv", "freq_ghz,nf_db\n2.4,3\n"), oip3_dbm=45)
    np.testing.assert_equal([data.datasheet.freq_hz, data.datasheet.oip3_dbm], [[2.4e9, np.nan], [np.nan, 45]])
    assert len(data.sweep.pin_dbm) == 6


def test_it_reaches_the_exported_files_and_is_validated(write, tmp_path):
    for name in ("m45C", "85C"):
        write(f"amp_{name}.s2p", TOUCHSTONE)
    data = read(write("numbers.csv", DATASHEET).parent, columns={"P1dB (dBm)": "ignore", "OIP3 (dBm)": "ignore"})
    out = tmp_path / "out"
    assert {row.verdict for row in pabehav.export(data, out, model="elm", formats="touchstone").rows} == {"pass"}
    assert pabehav.load(out / "pa.model.json").linear_only
    for name, figures_db in (("m45C", [2.2, 2.4]), ("p25C", [2.7, 2.9]), ("p85C", [3.3, 3.5])):
        (noise,) = read(out / "touchstone" / f"pa_{name}.s2p").noise
        assert noise_figure_db(noise)[[0, -1]] == pytest.approx(figures_db, abs=0.02)
    noisier = read(write("numbers.csv", DATASHEET.replace("3.3", "3.8")).parent)
    assert "fail" in {row.verdict for row in pabehav.validate(out, noisier).rows}
