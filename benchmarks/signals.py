"""How fast `apply` is, on one core."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pabehav
from benchmarks.common import REFERENCE_PA, Row, timed
from pabehav.signals import built_in

SAMPLES = 2_000_000
SIGNAL = "ofdm:bandwidth=20MHz"
FREQ_HZ, TEMP_C, PIN_DBM = 2.5e9, 85.0, 10.0


def rows() -> Iterator[Row]:
    plain = pabehav.fit(REFERENCE_PA / "train")
    heated = pabehav.fit(REFERENCE_PA / "train", idq_a=0.5, vdd_v=28, pae_pct=40, rth_c_per_w=4, tau_s=50e-6)
    signal = built_in(SIGNAL)
    for model, title, target in ((plain, "without heat", 5e6), (heated, "with heat", 1e6)):
        for step in (1, 2, 4):
            samples, rate_hz = np.resize(signal.samples[::step], SAMPLES), signal.sample_rate_hz / step
            result, took_s = timed(partial(model.apply, samples, FREQ_HZ, TEMP_C, PIN_DBM, sample_rate_hz=rate_hz))
            what = f"`apply` {title}, at {result.inner_rate_hz / rate_hz:g} times the waveform's rate"
            speed = SAMPLES / took_s
            yield Row(what, "", f"{speed / 1e6:.1f} million samples/s", f"{target / 1e6:g} million", speed >= target)

    corners = [(temp_c, pin_dbm) for temp_c in range(-40, 121, 40) for pin_dbm in range(6, 16)]
    _, took_s = timed(lambda: [plain.apply(SIGNAL, FREQ_HZ, *corner).aclr_dbc for corner in corners])
    yield Row("ACLR at five temperatures and ten drives", "", f"{took_s:.1f} s", "5 s", took_s <= 5)
