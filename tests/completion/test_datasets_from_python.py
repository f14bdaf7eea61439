"""A Dataset built by hand is put in order, or refused."""

import numpy as np
import pytest

import pabehav
from pabehav.completion import complete
from pabehav.dataset import Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.errors import InputError
from pabehav.metrics import db, from_db


def block(temp_c, freq_hz=(1e9, 2e9, 3e9)):
    s = np.zeros((len(freq_hz), 2, 2), dtype=complex)
    s[:, 1, 0] = from_db(20 - np.nan_to_num(np.array(freq_hz) / 1e9 + temp_c / 100))
    return SParameters(temp_c, freq_hz, s)


def test_temperatures_and_frequencies_in_any_order_give_the_same_model():
    data = Dataset([block(85, (3e9, 1e9, 2e9)), block(-40), block(25, (3e9, 2e9, 1e9))])
    assert [each.temp_c for each in data.sparams] == [-40, 25, 85]
    assert db(pabehav.fit(data, model="elm").s(3e9, 50)[1, 0]) == pytest.approx(16.5, abs=0.02)


def test_noise_is_sorted_with_its_rows():
    hot = NoiseParameters(85, [2e9, 1e9], [2, 1], 0j, [20, 10])
    data = Dataset(block(25), noise=(hot, NoiseParameters(25, 1e9, 1, 0j, 9)))
    assert (data.noise[1].nfmin_db.tolist(), data.noise[1].rn_ohm.tolist()) == ([1, 2], [10, 20])


def test_a_single_number_fills_its_column():
    assert PowerSweep(25, 1e9, range(2), (20, 21)).temp_c.tolist() == [25, 25]


REFUSED = {
    "at 25 C and at 25 C": lambda: Dataset((block(25), block(25))),
    "at nan C": lambda: Dataset((block(25), block(np.nan))),
    "is repeated": lambda: Dataset((block(25, (1e9, 2e9, 1e9)),)),
    "negative or not a number": lambda: Dataset((block(25, (1e9, np.nan)),)),
    "one SParameters for each": lambda: Dataset({25: block(25)}),
    r"s has the shape \(2, 2, 3\)": lambda: SParameters(25, [1e9, 2e9, 3e9], np.ones((2, 2, 3))),
    r"pout_dbm has the shape \(2,\)": lambda: PowerSweep(25, 1e9, [0, 1, 2], [20, 21]),
    "no rows": lambda: complete(Dataset()),
    "unknown or impossible": lambda: complete(Dataset((block(np.nan),))),
    "Pout of the PowerSweep": lambda: complete(Dataset(sweep=PowerSweep(25, 1e9, [0, 1], [20, np.nan]))),
}


@pytest.mark.parametrize(("message", "build"), REFUSED.items(), ids=REFUSED)
def test_what_cannot_be_put_in_order_is_refused(message, build):
    with pytest.raises(InputError, match=message):
        build()
