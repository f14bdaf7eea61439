"""What a load-pull says of the amplifier into 50 ohm, where that was not measured.

At the lowest drive the amplifier is taken as a linear two-port:

    b2 / a1 = S21 / (1 - S22 load)        b1 / a1 = S11 + S12 S21 load / (1 - S22 load)

With the load's part of these taken out, what is left changes slowly over the chart, and is read at its centre.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from pabehav.axes import BIAS, axes_over
from pabehav.bands import in_band
from pabehav.completion.conditions import nearest
from pabehav.dataset import Array, Dataset, LoadPull, PowerSweep
from pabehav.interpolation import interpolate
from pabehav.load_plane import Chart, Region, charts_of, phase_is_absolute, smoothed
from pabehav.metrics import db, delivered_db, from_db
from pabehav.units import format_band, format_span

MAX_S22 = 0.95
RIDGE = 1e-3  # keeps at zero what too few loads leave open
# By the column that must be there; the angles of harmonics hold only at their own frequency.
_BORROWED = {"phase_deg": (), "s11_db": ("s11_deg",), "idd_a": ("vdd_v",), "h2_dbc": (), "h3_dbc": ()}


@dataclass(frozen=True)
class _TwoPort:
    s22: complex
    s12_s21: complex  # NaN without the angle of b1 / a1


def with_50_ohm_sweep(data: Dataset) -> Dataset:
    """With a curve at each frequency and set of conditions where the load-pull lies beyond the sweep."""
    if (pull := data.load_pull) is None:
        return data
    charts, sweep, is_absolute = charts_of(pull), data.sweep, phase_is_absolute(pull)
    lacking = [chart for chart in charts if sweep is None or not _spans(sweep, chart)]
    if lacking:
        curves = [_curve(pull, chart, is_absolute) for chart in lacking]
        data = replace(data, sweep=_joined(curves if sweep is None else [sweep, *curves]))
        data = data.noting(_derived_note(lacking, is_all=sweep is None))
    if sweep is not None and (names := [name for name in _BORROWED if name in pull.columns.keys() - sweep.columns]):
        assert data.sweep is not None
        curves = [_curve(pull, chart, is_absolute) for chart in charts]
        data = replace(data, sweep=_borrowing(data.sweep, names, charts, curves)).noting(
            f"The sweep at 50 ohm has no {', '.join(names)}: that follows the load-pull at the same compression."
        )
    return data.noting(*_joining_notes(data, pull))


def with_reverse_path(data: Dataset) -> Dataset:
    """S22 and S12 from the load-pull, linear between its frequencies and held beyond them."""
    assert data.load_pull is not None
    charts, is_absolute = charts_of(data.load_pull), phase_is_absolute(data.load_pull)
    two_ports = [_two_port(data.load_pull, chart, is_absolute) for chart in charts]
    freq_hz, values = np.array([chart.freq_hz for chart in charts]), np.array([[t.s22, t.s12_s21] for t in two_ports])
    places, blocks = [chart.conditions for chart in charts], []
    for block in data.sparams:
        closest = places[nearest(places, block.conditions)]
        own = np.array([place == closest for place in places])
        s, (s22, s12_s21) = block.s.astype(complex), interpolate([freq_hz[own]], values[own], [block.freq_hz]).T
        s21 = interpolate([block.freq_hz], abs(s[:, 1, 0]), [np.clip(block.freq_hz, *freq_hz[own][[0, -1]])])
        s[:, 1, 1], s[:, 0, 1] = s22, s12_s21 / s21 * np.exp(-1j * np.angle(s[:, 1, 0]))
        blocks.append(replace(block, s=s))
    names = "S22 and S12 are" if np.isfinite(values).all() else "S22 is"
    return replace(data, sparams=tuple(blocks)).noting(f"{names} fitted to the load-pull at its lowest drive.")


def _spans(sweep: PowerSweep, chart: Chart) -> bool:
    covers = all(axis.covers(chart.conditions[axis.name]) for axis in axes_over(sweep.conditions))
    return covers and bool(in_band(chart.freq_hz, (sweep.freq_hz.min(), sweep.freq_hz.max())))


def _two_port(pull: LoadPull, chart: Chart, is_absolute: bool) -> _TwoPort:
    start = pull.take(np.array([rows[0] for rows in chart.curves]))
    angle_deg = np.nan_to_num(start.phase_deg) if is_absolute else 0.0
    gain = from_db(start.gain_db - delivered_db(start.load), angle_deg)

    def s22_of(free: Array) -> complex:
        return complex(MAX_S22 * complex(*free) / np.hypot(1, np.hypot(*free)))

    def misfit(free: Array) -> Array:
        s21 = gain * (1 - s22_of(free) * start.load)
        off_db, off_rad = db(s21) - db(s21).mean(), np.angle(s21 / s21.mean()) * is_absolute
        return np.concatenate([off_db * np.log(10) / 20, off_rad, RIDGE * free])

    s22 = s22_of(least_squares(misfit, np.zeros(2)).x)
    if start.s11_db is None or start.s11_deg is None:
        return _TwoPort(s22, np.nan)
    seen, gamma_in = start.load / (1 - s22 * start.load), from_db(start.s11_db, start.s11_deg)
    seen, gamma_in = seen[np.isfinite(gamma_in)], gamma_in[np.isfinite(gamma_in)]
    seen = seen - seen.sum() / max(len(seen), 1)
    return _TwoPort(s22, complex(np.vdot(seen, gamma_in) / (np.vdot(seen, seen) + RIDGE**2)))


def _curve(pull: LoadPull, chart: Chart, is_absolute: bool) -> PowerSweep:
    """Into 50 ohm, at the drives of the nearest load. If the loads do not surround 50 ohm, from their nearest edge."""
    two_port, own = _two_port(pull, chart, is_absolute), pull.take(np.concatenate(chart.curves))
    mismatch = 1 - two_port.s22 * own.load
    columns: dict[str, Array] = {
        name: own.columns[name] for name in ("vdd_v", "idd_a", "s11_db", "h2_dbc", "h3_dbc") if name in own.columns
    }
    columns["pout_dbm"] = own.gain_db - delivered_db(own.load) + db(mismatch)  # the gain, until Pin is added
    phasors: dict[str, Array] = {
        name: from_db(0, own.columns[name]) for name in ("phase_deg", "h2_deg", "h3_deg") if name in own.columns
    }
    if is_absolute:
        phasors["phase_deg"] *= mismatch / abs(mismatch)
    if own.s11_db is not None and own.s11_deg is not None:
        phasors["s11_deg"] = from_db(own.s11_db, own.s11_deg) - two_port.s12_s21 * own.load / mismatch
    values = np.column_stack(
        [*columns.values(), *(part for each in phasors.values() for part in (each.real, each.imag))]
    )

    pin_dbm, ends = pull.pin_dbm[chart.curves[0]], np.cumsum([len(rows) for rows in chart.curves])[:-1]

    def at_pins(column: Array) -> Array:
        """(rows, ...) as (drives, loads, ...)."""
        curves = zip(np.split(own.pin_dbm, ends), np.split(column, ends), strict=True)
        return np.stack([interpolate([own_dbm], curve, [pin_dbm]) for own_dbm, curve in curves], axis=1)

    gridded, centre = at_pins(values), Region.around(chart.loads).nearest(np.zeros(1, dtype=complex))
    found = smoothed(at_pins(own.load), gridded, centre, from_50_ohm=False)[0][:, 0].T
    found[~np.isfinite(gridded).all(axis=0).any(axis=0)] = np.nan
    result = dict(zip(columns, found, strict=False))
    for name, phasor in zip(phasors, found[len(columns) :: 2] + 1j * found[len(columns) + 1 :: 2], strict=True):
        result |= {name: np.angle(phasor, deg=True)} | ({"s11_db": db(phasor)} if name == "s11_deg" else {})
    result["pout_dbm"] = result["pout_dbm"] + pin_dbm
    return PowerSweep(**chart.conditions, freq_hz=chart.freq_hz, pin_dbm=pin_dbm, **result)


def _joined(sweeps: list[PowerSweep]) -> PowerSweep:
    """With the columns of the first."""
    return PowerSweep(
        columns={
            name: np.concatenate([each.columns.get(name, np.nan * each.pin_dbm) for each in sweeps])
            for name in sweeps[0].columns
        }
    )


def _borrowing(sweep: PowerSweep, names: list[str], charts: list[Chart], curves: list[PowerSweep]) -> PowerSweep:
    """Each curve takes these columns from the nearest chart's, at the same output had there been no compression."""
    names = [
        each for name in names for each in (name, *_BORROWED[name]) if each in curves[0].columns.keys() - sweep.columns
    ]
    places = [chart.conditions | {"freq_hz": chart.freq_hz} for chart in charts]
    columns = {name: np.empty(len(sweep.pin_dbm)) for name in names}
    for rows in sweep.curve_rows():
        source = curves[nearest(places, {name: sweep.columns[name][rows[0]] for name in places[0]})]
        pin_dbm = sweep.pin_dbm[rows] + sweep.gain_db[rows[0]] - source.gain_db[0]
        for name in names:
            values = np.unwrap(source.columns[name], period=360) if name.endswith("_deg") else source.columns[name]
            columns[name][rows] = np.interp(pin_dbm, source.pin_dbm, values - values[0] * (name == "phase_deg"))
    return sweep.with_columns(**columns)


def _derived_note(charts: list[Chart], is_all: bool) -> str:
    away = max(float(abs(Region.around(chart.loads).nearest(0j))) for chart in charts)
    lack = (
        "There is no sweep at 50 ohm: it is"
        if is_all
        else "Where the load-pull lies beyond the sweep at 50 ohm, that is"
    )
    how = "interpolated between the loads."
    if not all(Region.around(chart.loads).contains(0j) for chart in charts):
        how = f"extrapolated from loads whose reflection is {away:.2f} or more. Trust the model only among those loads."
    return f"{lack} {how}"


def _joining_notes(data: Dataset, pull: LoadPull) -> Iterator[str]:
    assert data.sweep is not None
    units = {"temp_c": "C", BIAS.name: data.bias.unit if data.bias else ""}
    narrower = [
        f"{format_span(pull.columns[name])} {units[name]}"
        for name, values in data.conditions.items()
        if np.ptp(pull.columns[name]) < np.ptp(values)
    ]
    if np.ptp(pull.freq_hz) < np.ptp(data.freq_range_hz):
        narrower.append(format_band((pull.freq_hz.min(), pull.freq_hz.max())))
    if narrower:
        yield (
            f"Loads were pulled only at {', '.join(narrower)}. Elsewhere a load is assumed to change the compression "
            "as the same reflection does there, at the same drive past its onset. A real amplifier's best load moves, "
            "above all with frequency, so the error stated for loads holds only where they were pulled."
        )
