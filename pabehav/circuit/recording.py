"""Works out the record of a fitted circuit."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from pabehav import bands, tolerances
from pabehav.causality.delay import transmission_factor
from pabehav.circuit.columns import Sweep, coordinates, evaluated, results_at
from pabehav.circuit.parts import FittedParts
from pabehav.circuit.record import CircuitRecord
from pabehav.circuit.sampling import each_point, overlap, small_signal_grid, widened
from pabehav.dataset import Array, Dataset, NoiseParameters, PowerSweep, SParameters
from pabehav.interpolation import thinned
from pabehav.metrics import db, noise_figure_db
from pabehav.rational.nearest import MUCH, Nearest
from pabehav.surrogates import Model

MOST_KEPT = 200  # points of one S-parameter at one temperature, or of the sweep
DEEPEST_PROBED_DB = 9.0  # of compression, that the probes are backed off from
MOST_SEARCHED = 20_000  # points of the sweep
DRIVEN_CURVES = 730  # over frequency and conditions, on which the errors under drive are found
DRIVE_LIMITS = {
    "pout_db": tolerances.POUT_DB,
    "pout_deg": tolerances.POUT_DEG,
    "driven_s11": tolerances.REFLECTION,
    "idd_pct": tolerances.CURRENT_PCT,
    "h2_db": tolerances.HARMONIC_DB,
    "h3_db": tolerances.HARMONIC_DB,
}
MOST_AS_FITTED = 50_000  # rows of a table
AS_FITTED_DIGITS = {"pout_dbm": 3, "idd_a": 6, "s11_db": 2, "h2_dbc": 2, "h3_dbc": 2}
NEIGHBOURS = 5  # frequencies over which an error that is out of reach may shift
MISMATCH = np.exp(2j * np.pi * np.arange(12) / 12) / 3  # reflections of 2:1


def make_record(circuit: FittedParts) -> CircuitRecord:
    model = circuit.model
    top_hz = model.freq_range_hz[1]
    freq_hz = np.union1d(top_hz * np.geomspace(1e-4, 10, 16), np.linspace(*widened(model.band_hz), 41))
    sparams = tuple(
        SParameters.of({"freq_hz": freq_hz, "s": circuit.s(freq_hz, **point), **point}) for point in _probed(model)
    )
    sweep, errors = None, _small_signal_errors(circuit)
    if circuit.compression:
        sweep, errors = _drive_probes(circuit), errors | _drive_errors(circuit)
    if circuit.supply:
        errors["idq_pct"] = _idle_error_pct(circuit)
    noise: tuple[NoiseParameters, ...] = ()
    if circuit.noise and model.noise_range_hz:
        noise_hz = np.unique(np.linspace(*overlap(model.band_hz, model.noise_range_hz), 41))
        noise = tuple(
            circuit.noise.parameters(noise_hz, **point) for point in each_point(circuit.noise.drift.samples(2))
        )
        misses_db = [noise_figure_db(own) - noise_figure_db(model.noise(noise_hz, **own.conditions)) for own in noise]
        errors["nf_db"] = float(np.abs(misses_db).max())
    if any(circuit.linear.delay_s):
        errors["mismatch_db"] = _mismatch_error_db(circuit)
    probes = Dataset(sparams, sweep, noise)
    return CircuitRecord(probes, errors, _at_data(circuit), _out_of_reach(circuit), _as_fitted(circuit))


def _probed(model: Model) -> list[dict[str, float]]:
    """Each axis where its value holds, at an edge, inside and on the slope beyond; no two axes in step."""
    columns = {}
    for shift, axis in enumerate(model.axes):
        low, high = axis.range
        columns[axis.name] = np.roll([low - 2 * axis.reach, low, 0.3 * low + 0.7 * high, high + axis.reach / 2], shift)
    return list({tuple(point.values()): point for point in each_point(columns)}.values())


def _at_data(circuit: FittedParts) -> Dataset:
    """Where each quantity is worst and where it is over its limit, so that the errors count without a simulator."""
    model = circuit.model
    data = model.data.delayed(model.port_delay_s)

    sparams = []
    for block in data.sparams:
        if (block := block.take(bands.in_band(block.freq_hz, model.bands_hz))).freq_hz.size:
            own = circuit.undelayed_s(block.freq_hz, **block.conditions)
            misses = tolerances.in_limits(own if block.has_phase else abs(own), block.s)
            sparams.append(replace(block, s=own).take(np.unique(_worst_rows(*misses.values()))))
    noise = [circuit.noise.parameters(block.freq_hz, **block.conditions) for block in data.noise if circuit.noise]
    sweep, load_pull = (
        data.sweep and _at_table(circuit, data.sweep),
        data.load_pull and _at_table(circuit, data.load_pull),
    )
    return Dataset(tuple(sparams), sweep, tuple(noise), load_pull=load_pull)


def _at_table(circuit: FittedParts, table: Sweep) -> Sweep | None:
    """The worst rows come first. Pout is held against the data, and the rest against the model."""
    is_judged = bands.in_band(table.freq_hz, circuit.model.bands_hz)
    is_judged &= table.columns.get("load_mag", 0) <= tolerances.FAR_LOAD_MAG
    if not (rows := thinned(np.flatnonzero(is_judged), MOST_SEARCHED)).size:
        return None
    table = table.take(rows)
    own = evaluated(partial(_undelayed, circuit), type(table), coordinates(table))
    misses = _drive_misses(circuit, coordinates(table)) | {"pout_db": abs(own.pout_dbm - table.pout_dbm)}
    return own.take(_worst_rows(*(miss / DRIVE_LIMITS[name] for name, miss in misses.items())))


def _as_fitted(circuit: FittedParts) -> dict[str, dict[str, Array]] | None:
    """Only for data with loads, a current or harmonics."""
    data = circuit.model.data.delayed(circuit.model.port_delay_s)
    if not (data.load_pull or (data.sweep and data.sweep.columns.keys() & {"idd_a", "h2_dbc", "h3_dbc"})):
        return None
    found = {}
    for name, table in {"sweep": data.sweep, "load_pull": data.load_pull}.items():
        if table and len(table.pin_dbm) <= MOST_AS_FITTED:
            own = evaluated(circuit.evaluate, type(table), coordinates(table)).columns
            shown = [column for column in AS_FITTED_DIGITS if column in own and column in table.columns]
            found[name] = {column: own[column].round(AS_FITTED_DIGITS[column]) for column in shown}
    return found or None


def _undelayed(circuit: FittedParts, freq_hz: Array, **point: Array) -> dict[str, Array]:
    results = circuit.evaluate(freq_hz, **point)
    return results | {"gain": results["gain"] / transmission_factor(freq_hz, circuit.linear.delay_s)[..., 1, 0]}


def _drive_misses(circuit: FittedParts, at: dict[str, Array]) -> dict[str, Array]:
    """From the model at each point, by the names of `DRIVE_LIMITS`."""
    own, wanted = results_at(partial(_undelayed, circuit), at), results_at(circuit.model.evaluate, at)
    ratio = own["gain"] / wanted["gain"]
    misses = {"pout_db": db(ratio), "pout_deg": np.angle(ratio, deg=True)}
    misses["driven_s11"] = own["gamma_in"] - wanted["gamma_in"]
    if "idd_a" in own:
        misses["idd_pct"] = tolerances.current_error_pct(own["idd_a"], wanted["idd_a"])
    for name in (f"h{order}" for order in circuit.model.harmonics if "load_mag" not in at):
        misses[f"{name}_db"] = tolerances.harmonic_error_db(db(own[name]), db(wanted[name]))
    return {name: abs(miss) for name, miss in misses.items()}


def _worst_rows(*misses: Array) -> Array:
    """The two worst of each quantity, and then a spread of those over its limit of 1."""
    worst = [np.argsort(-np.nan_to_num(miss))[:2] for miss in misses]
    rows = np.concatenate([*worst, *(thinned(np.flatnonzero(miss > 1), MOST_KEPT) for miss in misses)])
    return np.array(list(dict.fromkeys(rows)))


def _out_of_reach(circuit: FittedParts) -> dict[str, Array]:
    """In the validator's units. A fit that misses much for want of poles, or much of the gain, explains nothing."""
    responses = circuit.linear_fit.nearest | {"stable_s12": circuit.linear_fit.stable_s12}
    freq_hz = responses["s21"].wanted.target.freq_hz
    gain = abs(circuit.model.s(freq_hz[:, None], **circuit.linear.drift.samples())[..., 1, 0])
    found = {}
    for name, response in responses.items():
        wanted = response.wanted.target.values
        if not _explains(response, responses[name.removeprefix("stable_")]):
            continue
        if name == "s21":
            found["s21_db"] = db(response.values) - db(wanted)
            found["s21_deg"] = np.angle(response.values * wanted.conj(), deg=True)
        else:
            found[name] = (response.values - wanted) * (gain if name.endswith("s12") else 1)
    worst = {name: maximum_filter1d(abs(errors).max(axis=1), NEIGHBOURS).round(4) for name, errors in found.items()}
    return {name: np.column_stack([freq_hz, errors]) for name, errors in worst.items()}


def _explains(response: Nearest, alone: Nearest) -> bool:
    in_band = response.wanted.target.in_band
    misses_gain = response.wanted.is_gain and np.mean(response.errors_that_matter[in_band] > 1) > MUCH
    return not (response.is_negligible or misses_gain or alone.is_beyond_reach)


def _mismatch_error_db(circuit: FittedParts) -> float:
    """How far the circuit's own S12 S21 moves the gain between 2:1 ends, at the worst of their phases.

    gain = S21 / ((1 - S11 Gs)(1 - S22 Gl) - S12 S21 Gs Gl), but for the ends' own factors
    """
    at = _band_points(circuit)
    s, own = circuit.model.s(**at), circuit.s(**at)
    source, load = MISMATCH[:, None, None, None], MISMATCH[:, None, None]
    one_way = (1 - s[..., 0, 0] * source) * (1 - s[..., 1, 1] * load)
    true, turned = (one_way - each[..., 0, 1] * each[..., 1, 0] * source * load for each in (s, own))
    return float(abs(db(turned / true)).max())


def _band_points(circuit: FittedParts) -> dict[str, Array]:
    """Frequency down the rows, and across them the conditions of the fit and of the data."""
    model, samples = circuit.model, circuit.linear.drift.samples()
    freq_hz = small_signal_grid(model)[0]
    measured = np.meshgrid(*(model.data.conditions.get(axis.name, axis.default) for axis in model.axes))
    conditions = {axis.name: np.append(samples[axis.name], own) for axis, own in zip(model.axes, measured, strict=True)}
    return {"freq_hz": freq_hz[bands.in_band(freq_hz, model.bands_hz), None], **conditions}


def _polar_errors(name: str, ratio: Array) -> dict[str, float]:
    return {f"{name}_db": float(abs(db(ratio)).max()), f"{name}_deg": float(abs(np.angle(ratio, deg=True)).max())}


def _small_signal_errors(circuit: FittedParts) -> dict[str, float]:
    points = _band_points(circuit)
    own, wanted = circuit.undelayed_s(**points), circuit.model.s(**points)
    errors = tolerances.in_limits(own, wanted)
    differences = {name: float(errors[name].max() * tolerances.S_LIMITS[name]) for name in ("s11", "s22", "s12")}
    return _polar_errors("s21", own[..., 1, 0] / wanted[..., 1, 0]) | differences


def _driven_hz(circuit: FittedParts, count: int) -> Array:
    model = circuit.model
    assert model.sweep_range_hz is not None
    swept_hz = np.linspace(*overlap(model.band_hz, model.sweep_range_hz), count)
    return np.clip(bands.into_band(swept_hz, model.bands_hz), *swept_hz[[0, -1]])


def _drive_probes(circuit: FittedParts) -> PowerSweep:
    """Few, because each costs a transient, and short of deep compression, where a simulator is least exact."""
    at = {"freq_hz": _driven_hz(circuit, 4)}
    for shift, axis in enumerate(circuit.model.axes):
        at[axis.name] = np.linspace(*axis.range, 4)[np.roll([0, 3, 1, 2], shift)]
    top_dbm = circuit.model.top_pin_dbm(**at)
    compression_db = db(circuit.s(**at)[:, 1, 0] / circuit.evaluate(**at, pin_dbm=top_dbm)["gain"])
    at["pin_dbm"] = top_dbm - np.maximum(compression_db - DEEPEST_PROBED_DB, 0) - np.array([8.0, 5.0, 11.0, 6.0])
    return evaluated(circuit.evaluate, PowerSweep, at)


def _drive_errors(circuit: FittedParts) -> dict[str, float]:
    model, samples = circuit.model, circuit.linear.drift.samples()
    count = DRIVEN_CURVES // len(samples["temp_c"])
    at = {"freq_hz": _driven_hz(circuit, min(count, 81))[:, None, None]}
    at |= {name: own[:, None] for name, own in samples.items()}
    at["pin_dbm"] = model.top_pin_dbm(**at) - np.arange(30.0)
    errors = {name: float(miss.max()) for name, miss in _drive_misses(circuit, at).items()}
    pull = model.data.delayed(model.port_delay_s).load_pull
    if pull and (rows := np.flatnonzero(bands.in_band(pull.freq_hz, model.bands_hz))).size:
        misses = _drive_misses(circuit, coordinates(pull.take(thinned(rows, MOST_SEARCHED))))
        errors |= {"pulled_db": float(misses["pout_db"].max()), "pulled_deg": float(misses["pout_deg"].max())}
    return errors


def _idle_error_pct(circuit: FittedParts) -> float:
    model, samples = circuit.model, circuit.linear.drift.samples()
    assert circuit.supply
    wanted_a = model.evaluate(model.band_hz[0], **samples)["idd_a"]
    return float(abs(tolerances.current_error_pct(circuit.supply.idle_a(samples), wanted_a)).max())
