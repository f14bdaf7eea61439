"""Where a limit under drive is surveyed, and which of those points are worth a closer look."""

from collections.abc import Sequence

import numpy as np

from pabehav.dataset import Array
from pabehav.verification.design import with_midpoints
from pabehav.verification.known_figures import PowerData
from pabehav.verification.linear import Response
from pabehav.verification.spec import Condition, Limit
from pabehav.verification.survey import Survey

EVEN_POINTS = 5  # that are simulated along a range
SURVEY_FREQUENCIES = 21  # likewise surveyed, besides the data's own and those midway between them
MOST_STATED_POINTS = 15  # along an axis; of a longer table only the worst points are simulated


def survey_grid(
    limit: Limit, response: Response, data: Sequence[PowerData], also_hz: Array
) -> tuple[tuple[float, ...], ...]:
    """Through the data's points, midway between them, and where gain and loads are at their extremes."""
    gain, load = abs(response.s[..., 1, 0]), abs(response.loads).max(axis=-1)
    rows, columns = np.unravel_index([gain.argmin(), gain.argmax(), load.argmax()], gain.shape)
    temps_c, freq_hz = [response.temps_c[rows]], [response.freq_hz[columns], also_hz]
    for each in data:
        temps_c.append(each.export.ambient_c(with_midpoints(each.known.temp_c)))
        freq_hz.append(with_midpoints(each.known.freq_hz))
    return (
        tuple(limit.temp_c.points(EVEN_POINTS, np.concatenate(temps_c))),
        tuple(limit.freq_hz.points(SURVEY_FREQUENCIES, np.concatenate(freq_hz))),
    )


def _by_phase(survey: Survey, table: Array) -> Array:
    """(..., columns) as (..., frequencies, phases)."""
    return table.reshape(*table.shape[:-1], -1, survey.loads.size)


def worst_columns(survey: Survey) -> Array:
    """(sides, temperatures, frequencies): of the phase at which the figure is lowest, and highest."""
    values = _by_phase(survey, survey.modelled)
    return np.array([values.argmin(axis=-1), values.argmax(axis=-1)]) + survey.loads.size * np.arange(values.shape[1])


def over_phases(survey: Survey, error: Array, extremes: Array) -> Array:
    """From the figure's extremes to the furthest that it can lie at any phase.

    Between two phases a curve passes their line by up to an eighth of its second difference.
    """
    values, (below, above) = _by_phase(survey, survey.modelled), _by_phase(survey, error)
    bend = np.roll(values, 1, axis=-1) - 2 * values + np.roll(values, -1, axis=-1)
    lowest = (values - below - np.maximum(bend, 0) / 8).min(axis=-1)
    highest = (values + above - np.minimum(bend, 0) / 8).max(axis=-1)
    return np.array([extremes[0] - lowest, highest - extremes[1]])


def worth_simulating(survey: Survey, modelled: Array, error: Array) -> tuple[Array, Array]:
    """Temperatures and frequencies of the survey: even ones, a datasheet's own, and the worst with and without the
    error."""
    limit, response = survey.limit, survey.response
    lowest = {"min": (modelled[0], modelled[0] - error[0]), "max": (-modelled[1], -modelled[1] - error[1])}
    worst = [each.argmin() for side in limit.bounds for each in lowest[side]]
    rows, columns = np.unravel_index(worst, modelled.shape[1:])
    typical = [each.known for each in survey.data if each.known.typical]
    stated_c = np.concatenate([[], *(known.export.ambient_c(known.temp_c) for known in typical)])
    stated_hz = np.concatenate([[], *(known.freq_hz for known in typical)])
    return (
        np.union1d(rows, _places(limit.temp_c, response.temps_c, stated_c)),
        np.union1d(columns, _places(limit.freq_hz, response.freq_hz, stated_hz)),
    )


def _places(axis: Condition, surveyed: Array, stated: Array) -> Array:
    stated = np.unique(stated[axis.holds(stated)])
    wanted = axis.points(EVEN_POINTS, stated if stated.size <= MOST_STATED_POINTS else ())
    return abs(surveyed[:, None] - wanted).argmin(axis=0)
