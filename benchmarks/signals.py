"""How fast `apply` is, on one core."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from os import times

import numpy as np

import pabehav
from benchmarks.common import REFERENCE_PA, Row, timed
from pabehav.metrics import db
from pabehav.signals import built_in
from pabehav.simulators import is_installed
from tests.amplifiers import MULTISINES

SAMPLES = (100_000, 2_000_000)
SIGNAL = "ofdm:bandwidth=20MHz"
FREQ_HZ, TEMP_C, PIN_DBM = 2.5e9, 85.0, 10.0


def rows() -> Iterator[Row]:
    plain = pabehav.fit(REFERENCE_PA / "train")
    heated = pabehav.fit(REFERENCE_PA / "train", idq_a=0.5, vdd_v=28, pae_pct=40, rth_c_per_w=4, tau_s=50e-6)
    signal = built_in(SIGNAL)
    for model, title, target in ((plain, "without heat", 5e6), (heated, "with heat", 1e6)):
        for count, step in product(SAMPLES, (1, 4)):
            samples, rate_hz = np.resize(signal.samples[::step], count), signal.sample_rate_hz / step
            result, took_s = timed(partial(model.apply, samples, FREQ_HZ, TEMP_C, PIN_DBM, sample_rate_hz=rate_hz))
            what = f"`apply` {title}, {count:,} samples, at {result.inner_rate_hz / rate_hz:g} times their rate"
            speed = count / took_s
            yield Row(what, "", f"{speed / 1e6:.1f} million samples/s", f"{target / 1e6:g} million", speed >= target)

    corners = [(temp_c, pin_dbm) for temp_c in range(-40, 121, 40) for pin_dbm in range(6, 16)]
    _, took_s = timed(lambda: [plain.apply(SIGNAL, FREQ_HZ, *corner).aclr_dbc for corner in corners])
    yield Row("ACLR at five temperatures and ten drives", "", f"{took_s:.1f} s", "5 s", took_s <= 5)
    if is_installed("vacask"):
        yield _against_transient()


def _against_transient() -> Row:
    """The transient's time grows with the signal's length, so it plays one period, and `apply` many."""
    case = MULTISINES[-1]
    model = pabehav.fit(case.amplifier.train())
    case.played()  # compiles the transistor
    start_s = sum(times()[:4])  # with the simulator's own
    true = case.played()
    theirs = len(true) / (sum(times()[:4]) - start_s)
    samples, place = np.resize(case.input, 400 * len(true)), (case.freq_hz, case.temp_c, case.pin_dbm)
    result, took_s = timed(partial(model.apply, samples, *place, sample_rate_hz=case.sample_rate_hz))
    ratio = len(samples) / took_s / theirs
    nmse_db = db(np.linalg.norm(result.samples[: len(true)] - true) / np.linalg.norm(true))
    ours = f"{ratio:,.0f} times faster, NMSE {nmse_db:.0f} dB"
    what = "A 40 MHz multisine through the class-AB stage"
    return Row(what, f"Transient: {theirs:,.0f} samples/s", ours, "1,000 times", ratio >= 1000)
