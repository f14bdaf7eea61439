"""A sweep's supply current, from its current, DC power and efficiency columns, each checked against the others."""

import numpy as np

from pabehav.dataset import Array
from pabehav.readers.points import Points

_AGREE, _AGREE_PCT = 0.05, 0.3  # a fraction, and points of efficiency
_COARSEST = 0.02  # the fraction of an efficiency that its last digit may leave in doubt
_LEAST_ADDED = 0.2  # of Pout: with less gain, the power added is a small difference of two readings
_POWER_AMPLIFIER_W = 0.1
_NAMES = {"pae_pct": "PAE", "drain_eff_pct": "drain efficiency"}


def watts(power_dbm: Array) -> Array:
    return 10 ** (power_dbm / 10 - 3)


def supply_current_a(points: Points, pout_dbm: Array, input_loss_db: float, output_loss_db: float) -> Array:
    """NaN where nothing gives it. `pout_dbm` is as the file has it; its efficiency may or may not allow for cables."""
    vdd_v, idd_a, stated_w = map(points.column, ("vdd_v", "idd_a", "pdc_w"))
    if (idd_a < 0).any() and not (idd_a > 0).any():  # a simulator counts the current into the source
        idd_a, stated_w = -idd_a, abs(stated_w)
    idd_a, stated_w = (column if np.nan_to_num(column).any() else column * np.nan for column in (idd_a, stated_w))
    points.refuse(
        (idd_a < 0) | (stated_w < 0), 'the supply current is negative. Correct it, or give --column "TITLE=ignore".'
    )
    pdc_w = np.where(np.isnan(vdd_v * idd_a), stated_w, vdd_v * idd_a)
    slack_w = (_last_digit(stated_w) + vdd_v * _last_digit(idd_a)) / 2
    _refuse(points, abs(stated_w - pdc_w) > _AGREE * pdc_w + slack_w, "the DC power", stated_w, pdc_w, "W")

    pin_dbm = np.where(np.isnan(points.column("available_dbm")), *map(points.column, ("pin_dbm", "available_dbm")))
    pin_w, pout_w = watts(pin_dbm), watts(pout_dbm)
    at_part_w = watts(pout_dbm + output_loss_db)
    for name, useful_w in (("drain_eff_pct", pout_w), ("pae_pct", pout_w - pin_w)):
        stated_pct = points.column(name)
        if not np.nan_to_num(stated_pct).any():
            continue
        stated_pct = _in_percent(points, _NAMES[name], stated_pct, 100 * useful_w / pdc_w, pout_w)
        points.refuse(stated_pct > 100, f"the {_NAMES[name]} is over 100%. Correct or delete the row.")
        # Benches take off the available, the delivered or no input power, and all call it efficiency.
        low_pct, high_pct = 100 * (pout_w - pin_w) / pdc_w, 100 * at_part_w / pdc_w
        doubt_pct = _last_digit(stated_pct) / 2
        slack_pct = (_AGREE + np.nan_to_num(_last_digit(idd_a) / idd_a / 2)) * high_pct + _AGREE_PCT + doubt_pct
        is_off = (stated_pct < low_pct - slack_pct) | (stated_pct > high_pct + slack_pct)
        _refuse(points, is_off, f"the {_NAMES[name]}", stated_pct, 100 * useful_w / pdc_w, "%")
        is_sharp = (_COARSEST * stated_pct > doubt_pct) & (useful_w > _LEAST_ADDED * pout_w)
        pdc_w = np.where(np.isnan(pdc_w) & is_sharp, 100 * useful_w / stated_pct, pdc_w)

    added_w = at_part_w - watts(pin_dbm - input_loss_db)
    if (is_over := (added_w > pdc_w) & (pdc_w > 0)).any():
        row = np.argmax(is_over)
        points.refuse(
            is_over,
            f"the part adds {added_w[row]:.3g} W and draws only {pdc_w[row]:.3g} W, an efficiency over 100%. "
            'Check the supply voltage and the unit of the current, or leave that out with --column "TITLE=ignore".',
        )
    if np.isnan(vdd_v).any() and points.values.keys() & {"idd_a", "pdc_w", *_NAMES}:
        points.notes.append("The sweep's current or efficiency is not used without a supply voltage. Give --vdd.")
    return np.where(pdc_w > 0, np.where(np.isnan(idd_a), pdc_w / vdd_v, idd_a + 0 * vdd_v), np.nan)


def _in_percent(points: Points, name: str, stated: Array, expected_pct: Array, pout_w: Array) -> Array:
    """A spreadsheet shows 0.45 as 45%, so a title does not settle the scale. Another column or the power does."""
    top = np.nanargmax(stated)
    if np.isfinite(expected_pct[top]):
        scale = next((each for each in (100, 0.01) if 0.5 < each * stated[top] / expected_pct[top] < 2), 1)
    else:
        gain_db = 10 * np.log10(pout_w) - points.column("pin_dbm")
        compresses = gain_db[top] < np.nanmedian(gain_db) - 0.5
        scale = 100 if stated[top] <= 1 and compresses and pout_w[top] > _POWER_AMPLIFIER_W else 1
    if scale == 100:
        points.notes.append(f"The {name} is taken as a fraction: its highest is {100 * stated[top]:.3g}%.")
    return scale * stated


def _last_digit(column: Array) -> float:
    """The step to which a column was rounded."""
    known = column[np.isfinite(column)]
    steps = (10.0**-decimals for decimals in range(7))
    return next(
        (step for step in steps if np.allclose(known / step, np.round(known / step), 0, 1e-3 * step**0.25)), 0.0
    )


def _refuse(points: Points, is_off: Array, what: str, stated: Array, expected: Array, unit: str) -> None:
    row = np.argmax(is_off)
    points.refuse(
        is_off,
        f"{what} is {stated[row]:.3g} {unit}, but the other columns and the supply voltage give {expected[row]:.3g} "
        f'{unit}. Correct the row, or leave the wrong column out with --column "TITLE=ignore".',
    )
