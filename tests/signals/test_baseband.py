"""The baseband module in a simulator, against `predict` and `apply`."""

import numpy as np
import pytest

from pabehav.exports import baseband
from pabehav.exports.rendering import Templates
from pabehav.metrics import from_db
from pabehav.simulators import Baseband, TwoPort, measure
from tests.signals.amplifiers import heated
from tests.simulators_available import needs_vacask

pytestmark = needs_vacask


def module_text(model):
    context = {"name": "pa", "header": [], **baseband.context(model, 2e9)}
    return Templates().render("veriloga/baseband.va.j2", context)


def module(folder, text):
    (folder / "pa_baseband.va").write_text(text)
    return TwoPort.from_file(folder / "pa_baseband.va")


@pytest.fixture(scope="module")
def model():
    return heated((8.0, 12.0), (10e-6, 200e-6))


def test_with_heat_it_still_equals_predict_in_cw(model, tmp_path):
    temps_c, pins_dbm = np.array([[-120.0], [40], [100]]), [-60, 0, 10, 20, 60]
    own = measure(module(tmp_path, module_text(model)), Baseband(temps_c, 1.7e9, pins_dbm)).sweep
    wanted = model.evaluate(1.7e9, own.temp_c, own.pin_dbm)["gain"]
    np.testing.assert_allclose(from_db(own.gain_db, own.phase_deg), wanted, rtol=1e-7)
