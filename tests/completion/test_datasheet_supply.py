import numpy as np
import pytest

import pabehav
from pabehav import completion
from pabehav.errors import InputError
from pabehav.metrics import p1db_dbm, watts

ROWS = "".join(f"{ghz} -20 0 20 -30 -40 0 -20 0\n" for ghz in (1, 2, 3))


def completed(folder, names, table, **reading):
    for name in names:
        (folder / f"amp_{name}25C.s2p").write_text(f"# GHz S DB R 50\n{ROWS}")
    (folder / "datasheet.csv").write_text(table)
    return completion.complete(pabehav.read(folder, **reading))


@pytest.mark.parametrize(("title", "columns"), [("Vdd (V)", None), ("bias", {"bias": "vdd_v"})])
def test_a_tables_numbers_follow_its_bias(tmp_path, title, columns):
    table = f"{title},P1dB (dBm),NF (dB)\n20,30,3\n30,34,4\n"
    data = completed(tmp_path, ["20V_", "25V_", "30V_", "35V_"], table, columns=columns)
    found_dbm = {curve.bias[0]: p1db_dbm(curve) for curve in data.sweep.curves()}
    assert found_dbm == pytest.approx({20: 30, 25: 32, 30: 34, 35: 34}, abs=0.05)
    assert [block.nfmin_db[0] for block in data.noise] == pytest.approx([3, 3.5, 4, 4])


def test_a_bias_without_a_unit_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="bias=vdd_v"):
        completed(tmp_path, ["20V_", "30V_"], "bias,P1dB (dBm)\n20,30\n30,34\n")


def test_a_table_gives_the_supply(tmp_path):
    data = completed(tmp_path, [""], "Vdd (V),P1dB (dBm),Psat (dBm),Idq (mA),PAE (%)\n28,38,40,100,40\n")
    assert (data.quiescent.vdd_v.item(), data.quiescent.idd_a.item()) == pytest.approx((28, 0.1))
    sweep = data.sweep
    assert np.max((watts(sweep.pout_dbm) - watts(sweep.pin_dbm)) / (28 * sweep.idd_a)) == pytest.approx(0.4, abs=0.005)
