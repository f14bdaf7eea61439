"""Figures under drive. The models are surveyed closely, and the simulator goes where they are worst."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from pabehav import metrics
from pabehav.bands import in_band
from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.simulators.running import in_parallel
from pabehav.units import format_freq
from pabehav.verification.between import LEAST_ERROR_DB
from pabehav.verification.curves import DrivenDesign
from pabehav.verification.design import Design
from pabehav.verification.envelope import Envelope
from pabehav.verification.known_figures import CurveFigure, KnownFigure, PowerData
from pabehav.verification.linear import Response, simulate
from pabehav.verification.parts import Export
from pabehav.verification.results import Sweep
from pabehav.verification.spec import Condition, Limit

EVEN_POINTS = 5  # that are simulated along a range
SURVEY_FREQUENCIES = 21  # likewise surveyed, besides the data's own and those midway between them
MOST_STATED_POINTS = 15  # along an axis; of a longer table only the worst points are simulated
TWO_TONE_PEAK_DB = 6.0
PAST_THE_DATA_DB = 0.05
OIP3_ERROR_DB = 1.5  # no model is trained on two tones; see docs/verify.md
LEAST_ERRORS = {"oip3_dbm": OIP3_ERROR_DB, "am_pm_deg": 0.1}
CLOSE_TONES = 0.01  # of the frequency: the widest spacing for which that allowance holds
OIP3_BACK_OFF_DB = 35.0  # of each tone under a stated OIP3, to compare with it
NOTED_VSWR = 1.2


class LargeSignal:
    """Holds the curves of one design, which its limits share."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._curve: Callable[[Export | None, float, float], DrivenDesign] = cache(self._new_curve)
        self._survey = cache(
            lambda temps_c, freq_hz: Envelope.as_simulated(
                design, simulate(design, np.array(temps_c), np.array(freq_hz))
            )
        )

    def sweep(self, limit: Limit, response: Response) -> Sweep:
        """The figure at the points worth simulating. Its error is what the data leaves open, by the survey, plus each
        circuit's distance from its data."""
        design = self._design
        first = None if design.netlist else design.parts[0]
        data = [PowerData(e, limit, e is first) for e in design.exports if not e.model.linear_only]
        envelope = self._survey(*_survey_grid(limit, response, data))
        temps_c, freq_hz = envelope.response.temps_c, envelope.response.freq_hz
        _check_reach(envelope, limit)

        modelled = _modelled(envelope, limit)[0]
        possible = _modelled(envelope.possible([each.knee_error_db(temps_c, freq_hz) for each in data]), limit)
        error = np.maximum([modelled - possible.min(axis=0), possible.max(axis=0) - modelled], 0)
        bend = sum(each.bend_error(temps_c, freq_hz) for each in data)
        # The gain around a stage moves its output too. The bend of Pout already holds that of the gain.
        follows_gain = limit.name == "pout_dbm" or not (design.alone or limit.name == "am_pm_deg")
        error += np.maximum(bend, envelope.response.gain_error_db * follows_gain)

        rows, columns = _worth_simulating(limit, envelope.response, modelled, error, data)
        chosen = np.ix_(rows, columns)
        curves = [self._curve(None, *point) for point in product(temps_c[rows].tolist(), freq_hz[columns].tolist())]
        runs = list(zip(curves, _drive_dbm(envelope, limit)[chosen].ravel().tolist(), strict=True))
        found = in_parallel(lambda run: _figure(run[0], limit, run[1]), runs, limit.figure.title)
        values = np.reshape(found, (rows.size, columns.size))
        worst = [curves[int(values.argmin() if side == "min" else values.argmax())] for side in limit.bounds]
        own_error = np.full(values.shape, sum(self._circuit_error(each, worst) for each in data))
        if design.netlist is None:  # between the curves that were compared, the models stand for the data
            own_error = np.maximum(own_error, abs(values - modelled[chosen]))
        if limit.spacing_hz:
            own_error += _memory_db(limit.spacing_hz, freq_hz[columns])
        rising = [limit.name == "psat_dbm" and curve.still_rises(top_dbm) for curve, top_dbm in runs]
        notes = (*_saturation_notes(rising, limit), *_load_notes(design, envelope))
        measured = data[0].measured() if design.alone else np.empty(0)
        return Sweep(
            temps_c[rows], freq_hz[columns], values, values, error[:, rows][..., columns] + own_error, measured, notes
        )

    def _new_curve(self, export: Export | None, temp_c: float, freq_hz: float) -> DrivenDesign:
        """Of the whole design, or of one export alone with `temp_c` as its own temperature."""
        if export is None:
            return DrivenDesign(self._design, temp_c, freq_hz)
        if self._design.alone:
            return self._curve(None, temp_c - export.trise_c, freq_hz)
        return DrivenDesign(Design((replace(export, trise_c=0.0),), self._design.simulator), temp_c, freq_hz)

    def _circuit_error(self, data: PowerData, worst: Sequence[DrivenDesign]) -> float:
        """The export's worst distance from its data when it is driven alone: at the corners of the conditions, and
        where the data or the design is worst."""
        export, limit, model = data.export, data.limit, data.export.model
        references = _stated_oip3(data.known) if limit.name == "oip3_dbm" else data.references

        def distance(reference: CurveFigure) -> float:
            pin_dbm = reference.pin_dbm
            if not limit.figure.at_drive:
                pin_dbm = _own_drive_dbm(export, reference, limit.name)
            curve = self._curve(export, reference.temp_c, reference.freq_hz)
            return abs(_figure(curve, limit, pin_dbm) - reference.value)

        inside = [r for r in references if in_band(r.freq_hz, model.freq_range_hz)]
        distances = in_parallel(distance, _worth_comparing(inside, export, limit, worst), "Comparing with the data")
        return max([LEAST_ERRORS.get(limit.name, LEAST_ERROR_DB), *distances])


def _survey_grid(limit: Limit, response: Response, data: Sequence[PowerData]) -> tuple[tuple[float, ...], ...]:
    """Through the data's points, midway between them, and where gain and loads are at their extremes."""
    gain, load = abs(response.s[..., 1, 0]), abs(response.loads).max(axis=-1)
    rows, columns = np.unravel_index([gain.argmin(), gain.argmax(), load.argmax()], gain.shape)
    temps_c, freq_hz = [response.temps_c[rows]], [response.freq_hz[columns]]
    for each in data:
        temps_c.append(_with_midpoints(each.known.temp_c) - each.export.trise_c)
        freq_hz.append(_with_midpoints(each.known.freq_hz))
    return (
        tuple(limit.temp_c.points(EVEN_POINTS, np.concatenate(temps_c))),
        tuple(limit.freq_hz.points(SURVEY_FREQUENCIES, np.concatenate(freq_hz))),
    )


def _with_midpoints(values: Array) -> Array:
    values = np.unique(values)
    return np.r_[values, (values[1:] + values[:-1]) / 2]


def _check_reach(envelope: Envelope, limit: Limit) -> None:
    """Past its data a model only assumes that the output saturates."""
    top_dbm, deepest_db = envelope.top_dbm[0], envelope.deepest_db[0]
    peak_dbm = limit.pin_dbm + TWO_TONE_PEAK_DB * (limit.name == "oip3_dbm")
    if limit.figure.at_drive and peak_dbm > top_dbm.min() + PAST_THE_DATA_DB:
        at = np.unravel_index(top_dbm.argmin(), top_dbm.shape)
        fault = (
            f"a drive of {peak_dbm:g} dBm is past the power data, which ends near {top_dbm[at]:.1f} dBm in, "
            f"{deepest_db[at]:.1f} dB compressed. Lower pin_dbm; two tones peak 6 dB over it."
        )
    elif limit.name == "p1db_dbm" and deepest_db.min() < 1:
        at = np.unravel_index(deepest_db.argmin(), deepest_db.shape)
        fault = f"the data ends at {deepest_db[at]:.1f} dB of compression. Sweep further."
    else:
        return
    response = envelope.response
    raise InputError(f"at {response.temps_c[at[0]]:g} C and {format_freq(response.freq_hz[at[1]])} {fault}")


def _modelled(envelope: Envelope, limit: Limit) -> Array:
    figure: Callable[..., Array] = getattr(envelope, limit.name)
    return figure(limit.pin_dbm) if limit.figure.at_drive else figure()


def _drive_dbm(envelope: Envelope, limit: Limit) -> Array:
    """(temperatures, frequencies): as `_figure` takes it."""
    if limit.figure.at_drive:
        return np.full(envelope.top_dbm[0].shape, limit.pin_dbm)
    return (envelope.one_db_drive_dbm if limit.name == "p1db_dbm" else envelope.top_dbm)[0]


def _own_drive_dbm(export: Export, reference: CurveFigure, name: str) -> float:
    """Likewise for an export alone."""
    conditions = reference.freq_hz, reference.temp_c
    if name == "psat_dbm":
        return float(export.model.top_pin_dbm(*conditions))
    return reference.value + 1 - float(metrics.db(export.model.s(*conditions)[1, 0]))


def _figure(curve: DrivenDesign, limit: Limit, pin_dbm: float) -> float:
    """As simulated. P1dB is looked for near the drive, and Psat up to it."""
    if limit.name == "oip3_dbm":
        return curve.oip3_dbm(pin_dbm, limit.spacing_hz)
    return getattr(curve, limit.name)(pin_dbm)


def _worth_simulating(
    limit: Limit, response: Response, modelled: Array, error: Array, data: Sequence[PowerData]
) -> tuple[Array, Array]:
    """Rows and columns of the survey: even ones, a datasheet's own, and the worst with and without the error."""
    lowest = {"min": (modelled, modelled - error[0]), "max": (-modelled, -modelled - error[1])}
    rows, columns = np.unravel_index([each.argmin() for side in limit.bounds for each in lowest[side]], modelled.shape)
    typical = [each.known for each in data if each.known.typical]
    stated_c = np.concatenate([[], *(known.temp_c - known.export.trise_c for known in typical)])
    stated_hz = np.concatenate([[], *(known.freq_hz for known in typical)])
    return (
        np.union1d(rows, _places(limit.temp_c, response.temps_c, stated_c)),
        np.union1d(columns, _places(limit.freq_hz, response.freq_hz, stated_hz)),
    )


def _places(axis: Condition, surveyed: Array, stated: Array) -> Array:
    stated = np.unique(stated[axis.holds(stated)])
    wanted = axis.points(EVEN_POINTS, stated if stated.size <= MOST_STATED_POINTS else ())
    return abs(surveyed[:, None] - wanted).argmin(axis=0)


def _stated_oip3(known: KnownFigure) -> list[CurveFigure]:
    """Each with a drive that is low enough for an intercept. One without a frequency stands in mid-band."""
    model, references = known.export.model, []
    freq_hz = np.nan_to_num(known.freq_hz, nan=float(np.mean(model.sweep_range_hz or model.band_hz)))
    for temp_c, at_hz, oip3_dbm in zip(np.clip(known.temp_c, *model.temp_range_c), freq_hz, known.values, strict=True):
        pin_dbm = oip3_dbm - OIP3_BACK_OFF_DB - metrics.db(model.s(at_hz, temp_c)[1, 0])
        references.append(CurveFigure(float(temp_c), float(at_hz), float(pin_dbm), float(oip3_dbm)))
    return references if known.typical else []


def _worth_comparing(
    references: list[CurveFigure], export: Export, limit: Limit, curves: Sequence[DrivenDesign]
) -> list[CurveFigure]:
    """Of those among the conditions or next to them: the corners, the worst for each side, and the nearest to
    each curve."""
    if not references:
        return []
    temps_c, freq_hz = np.transpose([(r.temp_c - export.trise_c, r.freq_hz) for r in references])
    is_near = _near(freq_hz, limit.freq_hz.span)
    is_near[is_near] = _near(temps_c[is_near], limit.temp_c.span)
    near = [reference for reference, keep in zip(references, is_near, strict=True) if keep]
    corners = [max(near, key=lambda r: (hot * r.temp_c, high * r.freq_hz)) for hot, high in product((1, -1), repeat=2)]
    inside = [reference for reference in near if limit.freq_hz.holds(np.array(reference.freq_hz))]
    worst = [{"min": min, "max": max}[side](inside or near, key=lambda r: r.value) for side in limit.bounds]
    nearest = [
        min(near, key=lambda r: (abs(r.freq_hz - curve.freq_hz), abs(r.temp_c - export.trise_c - curve.temp_c)))
        for curve in curves
    ]
    return list(dict.fromkeys(corners + worst + nearest))


def _near(values: Array, span: tuple[float, float]) -> Array:
    """Those within the span, and the next beyond an end that none falls on."""
    low = values[values <= span[0]].max(initial=-np.inf)
    return (values >= low) & (values <= values[values >= span[1]].min(initial=np.inf))


def _memory_db(spacing_hz: float, freq_hz: Array) -> Array:
    """The beat of two tones ripples the supply through the bias feed, whose impedance rises with the spacing. The
    IM3 that this makes rises in proportion, and OIP3 moves by half of that in dB."""
    return 10 * np.log10(np.maximum(spacing_hz / (CLOSE_TONES * freq_hz), 1))


def _saturation_notes(rising: Sequence[bool], limit: Limit) -> tuple[str, ...]:
    fact = f"the output still rises where the power data ends, at {sum(rising)} of {len(rising)} points"
    if any(rising) and "max" in limit.bounds:
        raise InputError(f"{fact}, so no max can be confirmed. Sweep further, or limit pout_dbm instead.")
    return (f"Psat is a lower bound: {fact}.",) if any(rising) else ()


def _load_notes(design: Design, envelope: Envelope) -> Iterator[str]:
    for stage in envelope.stages:
        load = abs(envelope.response.loads[..., stage.index]).max()
        vswr = (1 + load) / max(1 - load, 1e-3)
        if vswr > NOTED_VSWR:
            yield (
                f"{design.parts[stage.index].label} drives a load of up to {vswr:.1f}:1. Its compression is known into "
                "50 ohm only, so the model error includes what that load can do."
            )
