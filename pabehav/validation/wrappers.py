"""Holds each wrapper of the ADS kit against the model, over temperature, trise, bias, frequency, load and drive."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pabehav.axes import AXES, BIAS, TEMPERATURE
from pabehav.bands import in_band
from pabehav.dataset import Array, NoiseParameters
from pabehav.exports import Manifest
from pabehav.exports.grids import TABLE_ERROR_DB, Grids, tabulated_s
from pabehav.exports.manifest import dc_name
from pabehav.interpolation import Law, decibel, interpolate, polar
from pabehav.metrics import KELVIN_AT_0C, db, delivered_db, from_db, noise_figure_db
from pabehav.surrogates import Model
from pabehav.validation.ads_data import DataFiles
from pabehav.validation.ads_kit import SMALL_SIGNAL_DBM, Kit, WrapperResponse
from pabehav.validation.ads_parts import model_noise, saturated
from pabehav.validation.differences import NOISE_SOURCES
from pabehav.validation.results import Check, Row

SMALL_SIGNAL_PARTS = ("table", "s2pmdif", "dscr")
POWER_PARTS = ("power", "p2d", "s2d")
LIMITS = {  # by quantity: its name, its limit and the unit of that
    "s21_db": ("S21", TABLE_ERROR_DB, " dB"),
    "s21_deg": ("the phase of S21", 0.2, " deg"),
    "s11": ("S11", 0.002, ""),
    "s22": ("S22", 0.002, ""),
    "s12": ("S12, times the size of S21,", 0.002, ""),
    "nf_db": ("the noise figure", 0.01, " dB"),
}
POINTS_A_TEMPERATURE = 16
BETWEEN_ROWS = np.array([[0.3], [0.7]])  # either side of the middle, where the nearest row changes
BEYOND_C = TEMPERATURE.reach * np.array([0.5, 1.0, 2.0])
TRISE_RANGE_C = (-20.0, 60.0)
OVERDRIVE_DB = 3.0
OFF_ROW, AT_ENDS = 0.4, 0.2  # how far past its row a point lies, in steps; and the fraction of points at the ends


@dataclass(frozen=True)
class Points:
    temp_c: Array  # of the amplifier, trise included
    freq_hz: Array
    pin_dbm: Array
    on_row: Array  # True where the part's table has this very point
    is_valid: Array  # True within the model's band, temperatures and drives
    others: dict[str, Array]  # the part's parameters `bias`, `load_mag` and `load_deg`, as far as it has them

    @property
    def conditions(self) -> dict[str, Array]:
        return {"temp_c": self.temp_c} | {name: values for name, values in self.others.items() if name in AXES}


def check_wrappers(row: Row, kit_folder: Path, manifest: Manifest, model: Model, files: DataFiles) -> Row:
    """The row with the worst check of each quantity, or else with the first fault of each wrapper."""
    kit = Kit(kit_folder, manifest.name, model, files)
    checks, problems = [], []
    if manifest.has_supply_pin and (module := f"{dc_name(manifest.name)}.va") not in kit.netlist.modules:
        problems.append(f'{kit.title} needs the line #load "veriloga", "{module}".')
    for part in ("circuit", *SMALL_SIGNAL_PARTS, *(() if model.linear_only else POWER_PARTS)):
        cell, at = f"{manifest.name.lower()}_{part}", _points(part, model, manifest.grids)
        wanted = _Wanted.of(part, model, manifest.grids, at)
        for how, response in _responses(kit, cell, part, at):
            own = list(wanted.checks(response))
            checks += own
            if fault := next(_faults(own, response, wanted), None):
                problems.append(f"{cell} in {kit.title}, {how}: {fault}.")
                break
    worst = {check.quantity: check for check in sorted(checks, key=lambda check: check.error)}
    return replace(row, problems=tuple(problems)) if problems else replace(row, checks=tuple(worst.values()))


def _points(part: str, model: Model, grids: Grids) -> Points:
    """Every temperature of the part's table, two in each gap and some beyond, each at a few frequencies and drives."""
    is_driven = part in POWER_PARTS or (part == "circuit" and not model.linear_only)
    rows_c = grids.power_temps_c if is_driven else grids.touchstone_temps_c if part == "dscr" else grids.temps_c
    low_c, high_c = model.temp_range_c
    gaps_c = grids.temps_c[:-1] + BETWEEN_ROWS * np.diff(grids.temps_c)
    temps_c = np.concatenate([rows_c, *gaps_c, np.maximum(low_c - BEYOND_C, -KELVIN_AT_0C), high_c + BEYOND_C])
    temp_c = np.repeat(temps_c, POINTS_A_TEMPERATURE)
    random = np.random.default_rng(0)

    def along(axis: Array, *outside: float) -> Array:
        """Half on rows, and half between them, with the ends and what is outside them more often than by chance."""
        positions = random.integers(len(axis), size=len(temp_c)) + random.choice([0, OFF_ROW], len(temp_c))
        values = np.interp(positions, np.arange(len(axis)), axis)
        return np.where(
            random.random(len(temp_c)) < AT_ENDS, random.choice([*axis[[0, -1]], *outside], len(temp_c)), values
        )

    if is_driven:
        rows_hz, pin_dbm = grids.power_freq_hz, along(grids.pins_dbm, grids.pins_dbm[-1] + OVERDRIVE_DB)
        freq_hz = random.choice(rows_hz, len(temp_c)) if part in ("p2d", "s2d") else along(rows_hz)
    else:
        rows_hz, pin_dbm = grids.freq_hz, np.full(len(temp_c), SMALL_SIGNAL_DBM)
        freq_hz = along(rows_hz, rows_hz[0] / 2, rows_hz[-1] * 2)
    on_row = np.isin(temp_c, np.intersect1d(rows_c, grids.temps_c)) & (temp_c == _within_reach(model, grids, temp_c))
    on_row &= np.isin(freq_hz, rows_hz) & np.isin(pin_dbm, [SMALL_SIGNAL_DBM, *grids.pins_dbm])
    is_valid = in_band(freq_hz, model.bands_hz) & (low_c <= temp_c) & (temp_c <= high_c)
    is_valid &= pin_dbm <= grids.pins_dbm.max(initial=SMALL_SIGNAL_DBM)
    others = {}
    if axis := model.bias_axis:
        rows = grids.power_biases if is_driven else grids.touchstone_biases if part == "dscr" else grids.biases
        others[BIAS.name] = bias = along(rows, axis.range[0] - 2 * axis.reach, axis.range[1] + axis.reach / 2)
        on_row &= np.isin(bias, rows) & (bias == _bias_within_reach(model, bias))
        on_row &= np.isin(bias, grids.biases) | (part != "power")  # which takes S12 from the small-signal table
        is_valid &= bias == bias.clip(*axis.range)
    if part == "power" and grids.load_mags.size:
        others |= {"load_mag": along(grids.load_mags), "load_deg": along(grids.load_degs)}
        on_row &= np.isin(others["load_mag"], grids.load_mags) & np.isin(others["load_deg"], grids.load_degs)
    return Points(temp_c, freq_hz, pin_dbm, on_row, is_valid, others)


def _bias_within_reach(model: Model, bias: Array) -> Array:
    axis = model.bias_axis
    assert axis
    return bias.clip(axis.range[0] - axis.reach, axis.range[1] + axis.reach)


def _within_reach(model: Model, grids: Grids, temp_c: Array) -> Array:
    reach_c = TEMPERATURE.reach if len(grids.temps_c) > 1 else 0.0
    return np.clip(temp_c, model.temp_range_c[0] - reach_c, model.temp_range_c[1] + reach_c)


def _responses(kit: Kit, cell: str, part: str, at: Points) -> Iterator[tuple[str, WrapperResponse]]:
    """The same points twice: with trise left at its default, and with part of the temperature given as trise."""
    given, freq_hz, drive_dbm = dict(at.others), at.freq_hz, at.pin_dbm
    if part in POWER_PARTS:
        given["carrier"] = at.freq_hz
    if part == "power":  # which must follow its parameters, whatever signal it is given
        given["pin_dbm"], freq_hz, drive_dbm = at.pin_dbm, at.freq_hz[::-1], np.full_like(at.pin_dbm, SMALL_SIGNAL_DBM)
    yield "without trise", kit.run(cell, at.temp_c, freq_hz, drive_dbm, **given)
    trise_c = np.repeat(
        np.linspace(*TRISE_RANGE_C, len(at.temp_c) // POINTS_A_TEMPERATURE).round(), POINTS_A_TEMPERATURE
    )
    yield "with trise", kit.run(cell, at.temp_c - trise_c, freq_hz, drive_dbm, trise=trise_c, **given)


@dataclass(frozen=True)
class _Wanted:
    """The model at the points, and the best S21 that the part's table can give there."""

    at: Points
    s: Array
    tabulated_s21: Array
    noise: Array | None  # NaN outside the frequencies that have noise data
    out_of_range_c: Array
    bias_out_of_range: Array | None

    @staticmethod
    def of(part: str, model: Model, grids: Grids, at: Points) -> "_Wanted":
        freq_hz = at.freq_hz if part == "circuit" else at.freq_hz.clip(*grids.freq_hz[[0, -1]])
        s = tabulated_s(model, {"freq_hz": freq_hz, "temp_c": at.temp_c, "pin_dbm": at.pin_dbm, **at.others})
        if part == "s2d":  # whose match does not change with drive
            s[:, (0, 1), (0, 1)] = model.s(freq_hz, **at.conditions)[:, (0, 1), (0, 1)]
        noise = None
        if model.noise_range_hz and part != "power":
            has_data = in_band(freq_hz, model.noise_range_hz)
            noise = np.where(has_data[:, None], model_noise(model, freq_hz, at.conditions), np.nan)
        with np.errstate(all="ignore"):
            tabulated = s[:, 1, 0] if part == "circuit" else _tabulated(part, model, grids, at)
        if "load_mag" in at.others:  # the two-port that gives those values into that load
            load = from_db(0, at.others["load_deg"]) * at.others["load_mag"]
            per_delivered = 1 / from_db(delivered_db(load))
            s[:, 0, 0] -= s[:, 0, 1] * load * s[:, 1, 0] * per_delivered
            s[:, 1, 0] *= per_delivered * (1 - s[:, 1, 1] * load)
            tabulated = tabulated * per_delivered * (1 - _tabulated(part, model, grids, at, (1, 1)) * load)
        outside = {
            axis.name: abs(own - own.clip(*axis.range)) for axis in model.axes for own in [at.conditions[axis.name]]
        }
        return _Wanted(at, s, tabulated, noise, outside["temp_c"], outside.get(BIAS.name))

    def checks(self, response: WrapperResponse) -> Iterator[Check]:
        """S21 everywhere, with the limit widened by what the table itself loses there. The rest only on its rows."""
        at, gain = self.at, self.s[:, 1, 0]
        ratio, table_ratio = response.s[:, 1, 0] / gain, self.tabulated_s21 / gain
        everywhere, miss = np.ones_like(at.on_row), abs(response.s - self.s)
        yield self._check("s21_db", db(ratio), everywhere, db(table_ratio))
        yield self._check("s21_deg", np.angle(ratio, deg=True), everywhere, np.angle(table_ratio, deg=True))
        if not at.on_row.any():
            return
        yield self._check("s11", miss[:, 0, 0], at.on_row)
        yield self._check("s22", miss[:, 1, 1], at.on_row)
        yield self._check("s12", miss[:, 0, 1] * abs(gain), at.on_row)
        if self.noise is not None and response.noise is not None:
            with np.errstate(all="ignore"):
                miss_db = abs(_noise_figures_db(response.noise) - _noise_figures_db(self.noise)).max(axis=0)
            if (compared := at.on_row & np.isfinite(self.noise[:, 0])).any():
                yield self._check("nf_db", miss_db, compared)

    def _check(self, quantity: str, misses: Array, compared: Array, table_misses: Array | float = 0.0) -> Check:
        """At the point furthest over its limit, or else at the largest error where the model is valid."""
        errors = np.where(compared, np.nan_to_num(abs(misses), nan=np.inf), -1.0)
        limits = np.broadcast_to(LIMITS[quantity][1] + np.abs(table_misses), errors.shape)
        fails = bool((errors > limits).any())
        point = int(np.argmax(errors - limits if fails else np.where(self.at.is_valid, errors, -1.0)))
        at = self.at
        columns = {"temp_c": at.temp_c, "freq_hz": at.freq_hz, "pin_dbm": at.pin_dbm, **at.others}
        place: dict[str, Any] = {name: float(values[point]) for name, values in columns.items()}
        if place["pin_dbm"] <= SMALL_SIGNAL_DBM:
            del place["pin_dbm"]
        error, limit = float(errors[point]), float(limits[point])
        return Check("model", quantity, error, limit, "fail" if fails else "pass", int(compared.sum()), **place)


def _noise_figures_db(noise: Array) -> Array:
    """Shape (sources, points)."""
    nfmin_db, gamma_opt, rn_ohm = noise.T
    return noise_figure_db(
        NoiseParameters(0.0, np.zeros(len(noise)), nfmin_db.real, gamma_opt, rn_ohm.real), NOISE_SOURCES
    )


def _tabulated(part: str, model: Model, grids: Grids, at: Points, entry: tuple[int, int] = (1, 0)) -> Array:
    """S21 as docs/ads.md describes each part, from the model's values on the grids and without reading any file."""
    place = {**at.others, "temp_c": _within_reach(model, grids, at.temp_c), "freq_hz": at.freq_hz}
    if BIAS.name in place:
        place[BIAS.name] = _bias_within_reach(model, place[BIAS.name])

    def interpolated(axes: dict[str, Array], place: dict[str, Array], law: Law) -> Array:
        def values(*rows: Array) -> Array:
            on_rows = {name: axis[own] for (name, axis), own in zip(axes.items(), rows, strict=True)}
            return tabulated_s(model, on_rows)[:, *entry]

        return interpolate(list(axes.values()), values, [place[name] for name in axes], law, extend=True)

    if part in SMALL_SIGNAL_PARTS:
        place["freq_hz"] = at.freq_hz.clip(*grids.freq_hz[[0, -1]])
        return interpolated(grids.table_axes | {"freq_hz": grids.freq_hz}, place, polar)

    def driven(place: dict[str, Array], pin_dbm: Array) -> Array:
        axes = grids.power_axes if part == "power" else grids.matched_axes
        values = interpolated(axes, place | {"pin_dbm": pin_dbm.clip(*grids.pins_dbm[[0, -1]])}, decibel)
        return values * saturated(grids.pins_dbm, pin_dbm) if entry == (1, 0) else values

    if part == "power":
        return driven(place, at.pin_dbm)
    # The curve of the nearest conditions, moved so that it has the true gain at the weakest and the strongest drive.
    rows = grids.power_conditions
    nearest = place | {name: axis[abs(place[name][:, None] - axis).argmin(axis=1)] for name, axis in rows.items()}
    ends_dbm = (np.full_like(at.temp_c, pin_dbm) for pin_dbm in grids.pins_dbm[[0, -1]])
    weak, strong = (driven(place, pin_dbm) / driven(nearest, pin_dbm) for pin_dbm in ends_dbm)
    return weak * driven(nearest, at.pin_dbm + db(weak / strong))


def _faults(checks: list[Check], response: WrapperResponse, wanted: _Wanted) -> Iterator[str]:
    for check in checks:
        if check.verdict == "fail":
            name, _, unit = LIMITS[check.quantity]
            yield check.failure(name, unit)
    if wanted.noise is not None and response.noise is None:
        yield "it needs the model's noise parameters, on one of its parts"
    outside_c = response.out_of_range_c
    if outside_c is not None and not np.isclose(outside_c, wanted.out_of_range_c, atol=1e-6).all():
        yield "out_of_range is not the number of degrees outside the measured temperatures"
    outside, true = response.bias_out_of_range, wanted.bias_out_of_range
    if outside is not None and true is not None and not np.isclose(outside, true, atol=1e-6).all():
        yield "bias_out_of_range is not how far the bias lies outside the measured range"
