"""Simulates the written Verilog-A and SPICE files, at a spread of the data's points if all would take too long."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pabehav import tolerances
from pabehav.axes import TEMPERATURE
from pabehav.bands import Bands, in_band, into_band
from pabehav.causality.delay import transmission_factor
from pabehav.circuit.record import CircuitRecord, delay_note
from pabehav.dataset import Array, Dataset, PowerSweep, SParameters
from pabehav.errors import InputError, SimulatorMissingError
from pabehav.exports import Manifest
from pabehav.interpolation import thinned
from pabehav.metrics import complex_gain, wrap_deg
from pabehav.simulators import Baseband, Drive, Noise, SmallSignal, TwoPort, measure
from pabehav.surrogates import Model
from pabehav.validation.against_data import compared, knee_points, mid_band_curves
from pabehav.validation.differences import LIMITS, differences, judge, points, relative_differences
from pabehav.validation.reference import Block, Reference, at_points, model_at, model_sweep, on_grid_of, prepare
from pabehav.validation.results import Check, Row, worst

# Against the circuit's own Python values. `s` is relative to the value plus the peak of its trace.
EXACT = {"s": 1e-6, "pout_db": 0.02, "pout_deg": 0.2, "nf_db": 0.002}
BASEBAND_EXACT = {"pout_db": 1e-5, "pout_deg": 1e-4}
# The recorded errors were found at other points, and harmonic balance adds some of its own.
RECORD_MARGIN, RECORD_SLACK = 1.5, 0.3
MOST_FREQUENCIES = 2000
BASEBAND_RUNS = 48  # each carrier and temperature is a run of its own
QUICK_STEPS = 32  # a period, which is within 0.01 dB and 0.2 degrees of a fine transient
WEAK_DBM = -150.0
COLDEST_C = -273.0  # that a simulator takes
WORST_CURVES = 4
GOLDEN = (5**0.5 - 1) / 2  # steps by this fraction never line up with a grid


@dataclass(frozen=True)
class Effort:
    mid_band_curves: int  # one a temperature
    other_curves: int
    per_curve: int


BALANCE_EFFORT = Effort(mid_band_curves=7, other_curves=26, per_curve=8)
TRANSIENT_EFFORT = Effort(mid_band_curves=0, other_curves=16, per_curve=1)


def check_circuit(row: Row, part: TwoPort, manifest: Manifest, reference: Reference, full: bool) -> Row:
    """Simulates it against its own Python values, then against the model, then against the data."""
    if (record := manifest.circuit) is None:
        raise InputError("the manifest has no record of the circuit.")
    try:
        row = replace(row, checks=_against_probes(part, record.probes))
    except SimulatorMissingError as error:
        return _as_worked_out(replace(row, best="not run", remark=str(error)), record, manifest, reference.model)
    if row.verdict == "fail":  # a damaged circuit may oscillate, which a transient is slow to give up on
        return row
    data = reference.data
    freq_hz = None if full else spread_hz(data.sparams, reference.model.bands_hz, MOST_FREQUENCIES)
    measured = Dataset(
        _at_blocks(data.sparams, lambda *at: measure(part, SmallSignal(*at)).sparams, freq_hz),
        _at_sweep(part, partial(Drive, steps_per_period=QUICK_STEPS), manifest, reference, full),
        _at_blocks(data.noise, lambda *at: measure(part, Noise(*at)).noise),
    )
    delay_s = manifest.transmission_delay_s
    measured = _undelayed(measured, delay_s)
    row = replace(row, checks=row.checks + _against_model(part, record, manifest, reference, measured))
    return _with_delay_stated(compared(row, measured, reference, reference.causes.of_circuit(record)), record, delay_s)


def _as_worked_out(row: Row, record: CircuitRecord, manifest: Manifest, model: Model) -> Row:
    """Without a simulator, the errors that Python found against the model's own data still count."""
    if record.at_data is None:
        return row
    reference = prepare(model, None)
    worked_out = compared(
        row, at_points(record.at_data, reference.data), reference, reference.causes.of_circuit(record)
    )
    checks = _with_delay_stated(worked_out, record, manifest.transmission_delay_s).checks
    return replace(row, checks=tuple(check for check in checks if check.verdict != "pass"))


def _undelayed(measured: Dataset, delay_s: tuple[float, float]) -> Dataset:
    sparams = [replace(block, s=block.s / transmission_factor(block.freq_hz, delay_s)) for block in measured.sparams]
    if (sweep := measured.sweep) and sweep.phase_deg is not None:
        sweep = sweep.with_columns(phase_deg=wrap_deg(sweep.phase_deg + 360 * sweep.freq_hz * delay_s[0]))
    return replace(measured, sparams=tuple(sparams), sweep=sweep)


def _with_delay_stated(row: Row, record: CircuitRecord, delay_s: tuple[float, float]) -> Row:
    """A circuit with a delay of its own is `limited` at best, and the checks that leave the delay out say why."""
    if not any(delay_s):
        return row
    affected = ("s21_deg", "pout_deg") * bool(delay_s[0]) + ("s12",) * bool(delay_s[1])
    note = delay_note(delay_s, record)
    checks = [
        replace(check, verdict="limited", cause=f"{note}\n{check.cause}".strip())
        if check.against == "data" and check.quantity in affected and check.verdict != "fail"
        else check
        for check in row.checks
    ]
    return replace(row, best=worst([row.best, "limited"]), checks=tuple(checks))


def check_baseband(row: Row, part: TwoPort, manifest: Manifest, reference: Reference, full: bool) -> Row:
    """Simulates it against the model, beyond its temperatures and drives too, and then against the data."""
    model = reference.model
    low_c, high_c = model.temp_range_c
    held_c, sloping_c = max(low_c - 2 * TEMPERATURE.reach, -270), high_c + TEMPERATURE.reach / 2
    temps_c = np.array([held_c, 0.3 * low_c + 0.7 * high_c, sloping_c])
    freq_hz = np.unique(np.linspace(*model.band_hz, 4).clip(min=1.0))
    pins_dbm = (model.pin_range_dbm or (0.0, 0.0))[1] + np.array([-60.0, -25, -15, -10, -5, 0, 10, 40])
    wanted = model_sweep(model, temps_c[:, None, None], freq_hz[:, None], pins_dbm)
    own = measure(part, Baseband(wanted.temp_c, wanted.freq_hz, wanted.pin_dbm))
    row = replace(row, checks=judge("model", differences(own, Dataset(sweep=wanted)), BASEBAND_EXACT))

    def gains(freq_hz: Array, temps_c: Array) -> list[SParameters]:
        sweep = measure(part, Baseband(temps_c[:, None], freq_hz.clip(min=1.0), WEAK_DBM)).sweep
        s = np.full((len(temps_c), len(freq_hz), 2, 2), np.nan, dtype=complex)
        s[..., 1, 0] = complex_gain(sweep).reshape(s.shape[:2])
        return [SParameters(temp_c, freq_hz, block) for temp_c, block in zip(temps_c, s, strict=True)]

    blocks = reference.data.sparams
    most = max(3, BASEBAND_RUNS // max(len(blocks), 1))
    measured = Dataset(
        _at_blocks(blocks, gains, None if full else spread_hz(blocks, model.bands_hz, most)),
        _at_sweep(part, Baseband, manifest, reference, full),
    )
    return compared(row, measured, reference, reference.causes.of_table)


def _against_probes(part: TwoPort, probes: Dataset) -> tuple[Check, ...]:
    physical = tuple(block for block in probes.sparams if block.temp_c > COLDEST_C)
    linear = Dataset(_at_blocks(physical, lambda *at: measure(part, SmallSignal(*at)).sparams))
    checks = judge("circuit", relative_differences(linear, Dataset(physical), fraction_of_peak=1), EXACT)
    if checks[0].verdict == "fail":
        return checks
    sweep = probes.sweep  # run as transients, which have none of harmonic balance's aliasing
    own = Dataset(
        sweep=sweep and measure(part, Drive(sweep.temp_c, sweep.freq_hz, sweep.pin_dbm, harmonics=None)).sweep,
        noise=_at_blocks(probes.noise, lambda *at: measure(part, Noise(*at)).noise),
    )
    return checks + judge("circuit", differences(own, probes), EXACT)


def _against_model(
    part: TwoPort, record: CircuitRecord, manifest: Manifest, reference: Reference, measured: Dataset
) -> tuple[Check, ...]:
    """At every temperature of the tables, and at the simulated points of the sweep, as far as the fit reached."""
    model = reference.model
    low_c, high_c = model.temp_range_c
    trained_hz = np.concatenate([[], *(block.freq_hz for block in model.data.sparams)])
    freq_hz = np.unique(into_band(trained_hz if trained_hz.size else model.band_hz, model.bands_hz))
    own = measure(part, SmallSignal(thinned(freq_hz, 200), manifest.grids.temps_c.clip(low_c, high_c)))
    own = _undelayed(own, manifest.transmission_delay_s)
    if (sweep := measured.sweep) and model.sweep_range_hz:
        fitted = (sweep.temp_c >= low_c) & (sweep.temp_c <= high_c) & np.isfinite(sweep.pout_dbm)
        fitted &= in_band(sweep.freq_hz, model.sweep_range_hz)
        fitted &= sweep.pin_dbm <= model.top_pin_dbm(sweep.freq_hz, sweep.temp_c) + 0.1
        own = replace(own, sweep=sweep.take(fitted) if fitted.any() else None)
    errors = differences(own, model_at(model, own))
    limits = {name: RECORD_MARGIN * record.errors.get(name, 0.0) + RECORD_SLACK * LIMITS[name] for name in errors}
    return judge("model", errors, limits)


def _at_blocks(
    blocks: Sequence[Block], simulate: Callable[[Array, Array], Sequence[Block]], freq_hz: Array | None = None
) -> tuple[Block, ...]:
    """The simulated values at each block's own frequencies; NaN at those that a given `freq_hz` leaves out."""
    if not blocks:
        return ()
    if freq_hz is None:
        freq_hz = np.unique(np.concatenate([block.freq_hz for block in blocks]))
    simulated = simulate(freq_hz, np.array([block.temp_c for block in blocks]))
    return tuple(on_grid_of(block, own) for own, block in zip(simulated, blocks, strict=True))


def _at_sweep(
    part: TwoPort, analysis: type[Baseband] | partial[Drive], manifest: Manifest, reference: Reference, full: bool
) -> PowerSweep | None:
    sweep, modelled = reference.data.sweep, reference.modelled.sweep
    if sweep is None or modelled is None:
        return None
    effort = BALANCE_EFFORT if part.program.has_harmonic_balance else TRANSIENT_EFFORT
    if sweep.from_datasheet:  # little of it is judged
        effort = replace(effort, other_curves=2)
    chosen = sweep if full else sweep.take(driven_rows(sweep, modelled, manifest.weak_points, effort))
    return at_points(measure(part, analysis(chosen.temp_c, chosen.freq_hz, chosen.pin_dbm)), Dataset(sweep=sweep)).sweep


def spread_hz(blocks: Sequence[SParameters], bands_hz: Bands, most: int) -> Array:
    """Up to `most` of their frequencies in band, and a quarter as many outside it."""
    every_hz = np.unique(np.concatenate([[], *(block.freq_hz for block in blocks)]))
    inside = in_band(every_hz, bands_hz)
    return np.union1d(thinned(every_hz[inside], most), thinned(every_hz[~inside], max(most // 4, 1)))


def driven_rows(sweep: PowerSweep, modelled: PowerSweep, weak_points: Array, effort: Effort) -> Array:
    """The four corners, the worst points of the model and the circuit, those for P1dB and Psat, and a spread."""
    curves = sweep.curve_rows()
    chosen = [
        _worst_rows(sweep, modelled, curves),
        _nearest_rows(sweep, weak_points),
        *(rows[knee_points(sweep.take(rows))] for rows in mid_band_curves(sweep)),
    ]
    whole = mid_band_curves(sweep, effort.mid_band_curves)
    for temp_c in (sweep.temp_c.min(), sweep.temp_c.max()):
        at_temp = [rows for rows in curves if sweep.temp_c[rows[0]] == temp_c]
        whole += [at_temp[0], at_temp[-1]]
    chosen += [thinned(rows[::-1], effort.per_curve) for rows in whole]
    for step in range(1, effort.other_curves + 1):
        rows = curves[int(step * GOLDEN % 1 * len(curves))]
        fractions = (np.arange(effort.per_curve) + step * 2**0.5 % 1) / effort.per_curve
        chosen.append(rows[(np.sqrt(fractions) * len(rows)).astype(int)])  # denser towards the top
    return np.unique(np.concatenate(chosen))


def _worst_rows(sweep: PowerSweep, modelled: PowerSweep, curves: list[Array]) -> Array:
    miss = abs(modelled.pout_dbm - sweep.pout_dbm) / tolerances.POUT_DB
    if sweep.phase_deg is not None and modelled.phase_deg is not None:
        miss = np.maximum(miss, abs(wrap_deg(modelled.phase_deg - sweep.phase_deg)) / tolerances.POUT_DEG)
    worst = np.array([rows[np.argmax(miss[rows])] for rows in curves])
    return worst[np.argsort(-miss[worst])[:WORST_CURVES]]


def _nearest_rows(sweep: PowerSweep, wanted: Array) -> Array:
    own = points(sweep)
    spans = np.ptp(own, axis=0) + 1e-9
    return np.array([np.argmin((abs(own - point) / spans).sum(axis=1)) for point in wanted], dtype=int)
