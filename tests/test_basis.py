import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pabehav.axes import AXES, TEMPERATURE, Axis
from pabehav.basis import Basis
from pabehav.dataset import Datasheet, PowerSweep
from pabehav.errors import InputError
from pabehav.primitives import Formula, Parameter

BASIS = Basis.up_to(3, [TEMPERATURE.over([-50, 50]), Axis("vdd_v", "V", "b", reach=1.0).over([24, 32])], [3, 2])


def test_terms_are_products_that_continue_along_their_tangents():
    # At 60 C, x = 1 and beyond = 0.2; at 26 V, x = -0.5.
    terms = dict(zip(BASIS.exponents, BASIS({"temp_c": 60, "vdd_v": 26}), strict=True))
    assert len(terms) == 9 and (0, 3) not in terms
    assert [terms[0, 0], terms[3, 0], terms[0, 2], terms[2, 1]] == pytest.approx([1, 1.6, 0.25, -0.7])
    assert np.array_equal(BASIS({"temp_c": 10}), BASIS({"temp_c": 10, "vdd_v": 28}))


@given(st.floats(-150, 150), st.floats(20, 36))
def test_its_primitives_give_the_same_terms(temp_c, vdd_v):
    signals = {"temp_c": temp_c, "vdd_v": vdd_v}
    for part in BASIS.primitives():
        if isinstance(part, Formula):
            signals[part.name] = eval(part.expression.format(**{name: f"({x!r})" for name, x in signals.items()}))
        elif not isinstance(part, Parameter):
            signals[part.name] = sum(gain * signals[name] for name, gain in part.terms)
    printed = [np.prod([signals[name] for name in BASIS.factors(term)]) for term in range(BASIS.size)]
    assert printed == pytest.approx(BASIS({"temp_c": temp_c, "vdd_v": vdd_v}))


def test_a_long_table_carries_any_named_column():
    sweep = PowerSweep([85, 25, 25], 1e9, [0, 1, 0], [19, 21, 20], columns={"igg_a": [0.3, 0.2, 0.1]})
    assert [curve.igg_a.tolist() for curve in pickle.loads(pickle.dumps(sweep)).curves()] == [[0.1, 0.2], [0.3]]
    assert sweep.phase_deg is None and replace(sweep, phase_deg=5).phase_deg.tolist() == [5, 5, 5]
    assert not hasattr(sweep.with_columns(igg_a=None), "igg_a")
    with pytest.raises(InputError, match="pout_dbm"):
        PowerSweep(25, 1e9, [0, 1])


def test_a_misspelt_column_is_refused_and_an_axis_is_not(monkeypatch):
    sweep = PowerSweep(25, 1e9, [0, 1], [20, 21])
    with pytest.raises(InputError, match=r"PowerSweep has no column 'phase'.*phase_deg"):
        PowerSweep(25, 1e9, [0, 1], [20, 21], phase=[0, 5])
    with pytest.raises(InputError, match="no column 'phase'"):
        sweep.with_columns(phase=[0, 5])
    with pytest.raises(InputError, match=r"Datasheet has no column 'nf'.*nf_db"):
        Datasheet(25, 1e9, 30, 32, 40, nf=3)
    monkeypatch.setitem(AXES, "vdd_v", Axis("vdd_v", "V", "v", reach=1.0))
    assert sweep.with_columns(vdd_v=28).conditions["vdd_v"].tolist() == [28, 28]
