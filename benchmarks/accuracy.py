"""Errors at temperatures that were never trained on, beside linear interpolation of the tables."""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import REFERENCE_PA, Row, measured_files
from pabehav import Dataset, Model, fit, read
from pabehav.bands import in_band, outer, pass_bands_hz
from pabehav.comparison.contest import TABLES, baseline_scores, compare, network_scores
from pabehav.health import mask_faults
from pabehav.metrics import db
from tests.amplifiers import CLASS_AB, TWO_STAGE
from tests.surrogates.analytic import Analytic, midway

TIMES_CLOSER = {"auto": 5, "pso-elm": 3, "bpnn": 3}
POLAR, RECTANGULAR = TABLES


def rows() -> Iterator[Row]:
    drifting = {
        "two-stage transistor amplifier": (TWO_STAGE.train(), TWO_STAGE.check()),
        "wide-band formula": _formula(Analytic(), 0.2e9, 6e9, [-40, 10, 70, 120]),
        "narrow-band formula": _formula(Analytic(quality=8, bend=-1.5), 1.5e9, 2.5e9, [-40, 0, 40, 80, 120]),
        "rippled formula": _formula(Analytic(ripple=0.05, drift_db=5, bend=1.5), 0.5e9, 6e9, [-40, 25, 85, 125]),
    }
    for name, pair in drifting.items():
        yield _against_tables(name, *(Dataset(data.sparams) for data in pair))
    for name, files in measured_files().items():
        errors_db = {score.method: score.rms_db for score in compare(mask_faults(read(*files))).scores}
        yield Row(
            f"S21 at the middle temperature left out, {name}",
            f"dB and phase: {errors_db[POLAR]:.4f} dB rms",
            ", ".join(f"{kind} {errors_db[kind]:.4f}" for kind in TIMES_CLOSER) + " dB rms",
            "at most 10% worse",
            max(errors_db[kind] for kind in TIMES_CLOSER) <= 1.1 * errors_db[POLAR],
        )
    check = read(REFERENCE_PA / "check")
    others = {f"reference-pa/{folder}": (read(REFERENCE_PA / folder), check) for folder in ("train", "noisy")}
    for name, pair in (others | {"class-AB amplifier": (CLASS_AB.train(), CLASS_AB.check())} | drifting).items():
        yield _stated_error(name, *pair)


def _formula(amplifier: Analytic, low_hz: float, high_hz: float, temps_c: list[float]) -> tuple[Dataset, Dataset]:
    freq_hz = np.linspace(low_hz, high_hz, 201)
    return amplifier.data(freq_hz, temps_c), amplifier.data(freq_hz, midway(temps_c))


def _against_tables(name: str, train: Dataset, check: Dataset) -> Row:
    arguments = train, check, outer(pass_bands_hz(train)), 0
    errors_db = {score.method: score.rms_db for score in [*network_scores(*arguments), *baseline_scores(*arguments)]}
    closer = {kind: min(errors_db[POLAR], errors_db[RECTANGULAR]) / errors_db[kind] for kind in TIMES_CLOSER}
    return Row(
        f"S21 at unseen temperatures, {name}",
        f"dB and phase: {errors_db[POLAR]:.3f} dB rms; real and imaginary: {errors_db[RECTANGULAR]:.3f}",
        f"auto: {errors_db['auto']:.4f} dB rms; times closer: " + ", ".join(f"{k} {v:.1f}" for k, v in closer.items()),
        "auto 5 times closer, the others 3",
        all(closer[kind] >= times for kind, times in TIMES_CLOSER.items()),
    )


def _stated_and_true(model: Model, check: Dataset) -> list[tuple[str, float, float]]:
    blocks = [block.take(in_band(block.freq_hz, model.band_hz)) for block in check.sparams]
    ratios = np.concatenate([model.s(block.freq_hz, block.temp_c)[:, 1, 0] / block.s[:, 1, 0] for block in blocks])
    stated = model.expected_error
    figures = [
        ("S21 {:.2g} dB", stated.gain_db, abs(db(ratios)).max()),
        ("{:.2g} deg", stated.phase_deg, abs(np.angle(ratios, deg=True)).max()),
    ]
    if (sweep := check.sweep) is not None:
        pout_dbm = model.predict(sweep.freq_hz, sweep.temp_c, sweep.pin_dbm)["pout_dbm"]
        figures.append(("Pout {:.2g} dB", stated.pout_db, abs(pout_dbm - sweep.pout_dbm).max()))
    return figures


def _stated_error(name: str, train: Dataset, check: Dataset) -> Row:
    """The figures are those of `auto`; the ratio is the worst of it and both networks."""
    figures = {kind: _stated_and_true(fit(train, model=kind), check) for kind in TIMES_CLOSER}
    ratio = max(true / said for each in figures.values() for _, said, true in each)
    return Row(
        f"Worst error at unseen temperatures, {name}",
        "stated: " + ", ".join(text.format(said) for text, said, _ in figures["auto"]),
        "true: "
        + ", ".join(text.format(true) for text, _, true in figures["auto"])
        + f"; for any network at most {ratio:.2f} of the stated",
        "at most twice the stated",
        ratio <= 2,
    )
