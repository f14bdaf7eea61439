"""A datasheet's figures of a model: P1dB, Psat, OIP3 and PAE, each read from a power sweep of it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pabehav import limits, metrics
from pabehav.dataset import Array, PowerSweep
from pabehav.display import Columns

if TYPE_CHECKING:
    from pabehav.surrogates.model import Model

UNDER_TOP_DB = np.linspace(-70, 0, 351)  # the drives, against the one at which the data ends
ENVELOPE_ANGLES = (np.arange(16) + 0.5) * np.pi / 32  # a quarter of a beat, which is symmetric
POINTS_AT_ONCE = 500


def figures(model: "Model", point: dict[str, Any]) -> Columns:
    """`point` has the frequency, the conditions and perhaps a `load`, which broadcast."""
    shape = np.broadcast(*point.values()).shape
    flat = {name: np.broadcast_to(values, shape).ravel() for name, values in point.items()}
    count = int(np.prod(shape))
    limits.check(count, limits.MAX_GRID_POINTS // len(UNDER_TOP_DB), "The number of points", "Use several calls.")
    parts = [
        _of_points(model, {name: values[start : start + POINTS_AT_ONCE, None] for name, values in flat.items()})
        for start in range(0, max(count, 1), POINTS_AT_ONCE)
    ]
    if (load := flat.pop("load", None)) is not None:
        flat |= {"load_mag": abs(load), "load_deg": np.angle(load, deg=True)}
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Columns({name: np.array(values).reshape(shape) for name, values in (flat | found).items()})


def _of_points(model: "Model", point: dict[str, Any]) -> dict[str, Array]:
    """The conditions are (points, 1), and each figure is (points,)."""
    pin_dbm = model.top_pin_dbm(**{name: point[name] for name in point.keys() - {"load"}}) + UNDER_TOP_DB
    swept = model.evaluate(pin_dbm=pin_dbm, **point)
    curves = [PowerSweep(0.0, 0.0, *own) for own in zip(pin_dbm, swept["pout_dbm"], strict=True)]
    gain_db, highest_dbm = swept["pout_dbm"][:, 0] - pin_dbm[:, 0], swept["pout_dbm"].max(axis=1)
    p1db_dbm = np.array(list(map(metrics.p1db_dbm, curves)))
    input_p1db_dbm = p1db_dbm - (gain_db - 1)
    tone_pin_dbm = np.fmin(p1db_dbm, highest_dbm) - metrics.TONE_BACK_OFF_DB - gain_db
    found = {
        "gain_db": gain_db,
        "p1db_dbm": p1db_dbm,
        "input_p1db_dbm": input_p1db_dbm,
        "psat_dbm": np.array(list(map(metrics.psat_dbm, curves))),
        "highest_pout_dbm": highest_dbm,
        "oip3_dbm": _oip3_dbm(model, point, tone_pin_dbm[:, None]),
        "tone_pin_dbm": tone_pin_dbm,
    }
    if (pae_pct := swept.get("pae_pct")) is not None:
        at_p1db = [np.interp(*own) for own in zip(input_p1db_dbm, pin_dbm, pae_pct, strict=True)]
        found |= {"p1db_pae_pct": np.array(at_p1db), "peak_pae_pct": pae_pct.max(axis=1)}
    return found


def _oip3_dbm(model: "Model", point: dict[str, Any], tone_pin_dbm: Array) -> Array:
    """Two close tones of amplitude a have the envelope x = 2 a cos(t), and the output is y = x gain(|x|).

    Each output tone is the mean of y cos(t), and each third-order product that of y cos(3 t).
    """
    envelope = 2 * np.cos(ENVELOPE_ANGLES)
    output = envelope * model.evaluate(pin_dbm=tone_pin_dbm + metrics.db(envelope), **point)["gain"]
    incident_dbm = (tone_pin_dbm + metrics.delivered_db(point.get("load", 0.0)))[:, 0]
    tone_dbm, im3_dbm = (incident_dbm + metrics.db(np.mean(output * np.cos(n * ENVELOPE_ANGLES), 1)) for n in (1, 3))
    return metrics.oip3_dbm(tone_dbm, im3_dbm)
