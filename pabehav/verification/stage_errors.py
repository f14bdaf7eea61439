"""What each stage's data leaves open at the drive, load and temperature that the design gives it."""

from dataclasses import replace
from functools import partial

import numpy as np

from pabehav.dataset import Array, LoadPull
from pabehav.verification.between import around, at_each_point, beyond
from pabehav.verification.columns import column_error, load_error
from pabehav.verification.currents import assumed_share, is_current_measured, quiescent_error_a
from pabehav.verification.known_figures import PowerData
from pabehav.verification.parts import Export, bias_of
from pabehav.verification.spec import HARMONICS, Limit
from pabehav.verification.stages import FULL_MISMATCH, StageErrors, StageState

# Away from the nearest point of a load-pull, this share of the load counts as if it had not been pulled.
UNPULLED_PER_C, UNPULLED_PER_OCTAVE, UNPULLED_PER_BIAS = 0.002, 1.0, 2.0
# Between points that show a bend, the errors that grow with the distance from them count by this share.
SURROUNDED_SHARE = 0.25


def needs_current(export: Export, limit: Limit) -> bool:
    return export.model.has_current and (
        limit.figure.column == "idd_a" or limit.name == "droop_db" or export.sink_c_per_w > 0
    )


def stage_errors(data: PowerData, limit: Limit, state: StageState, freq_hz: Array, small_load: Array) -> StageErrors:
    """`state` is as modelled, and `small_load` is the stage's load without drive."""
    export, case_c, pin_dbm = data.export, state.case_c[0], state.pin_dbm[0]
    errors = StageErrors(knee_db=at_each_point(partial(data.knee_error_db, freq_hz=freq_hz), case_c))
    columns = ["phase_deg" if limit.name == "am_pm_deg" else "pout_dbm"]
    if limit.figure.column:  # any other figure is simulated, and that is held against the data
        errors = replace(errors, output_db=_output_error_db(data, case_c, freq_hz))
        if not data.known.typical and np.unique(data.known.temp_c).size > 2:
            errors = replace(errors, knee_db=SURROUNDED_SHARE * errors.knee_db)
    if needs_current(export, limit):
        columns.append("idd_a")
        if is_current_measured(export):
            current_a = column_error(export, "idd_a", case_c, freq_hz, pin_dbm)
        else:
            current_a = at_each_point(lambda own_c: quiescent_error_a(export, own_c)[:, None] + 0 * freq_hz, case_c)
        errors = replace(errors, current_a=current_a, assumed_share=assumed_share(export))
    if limit.name in HARMONICS:
        columns.append(limit.name)
        errors = replace(errors, harmonic=column_error(export, limit.name, case_c, freq_hz, pin_dbm))
    return _with_loads(errors, columns, state, freq_hz, small_load) if export.model.has_loads else errors


def _output_error_db(data: PowerData, case_c: Array, freq_hz: Array) -> Array:
    """The bend of Pout between the curves, and the model's misfit at those in the band."""
    error_db = at_each_point(partial(data.bend_error, freq_hz=freq_hz), case_c)
    if not data.references:
        return error_db
    rows = [(each.freq_hz, each.temp_c, each.pin_dbm, each.bias or 0.0, each.value) for each in data.references]
    at_hz, temp_c, pin_dbm, bias, pout_dbm = np.transpose(rows)
    found = data.export.model.evaluate(at_hz, temp_c, pin_dbm, bias=None if data.export.bias is None else bias)
    return error_db + abs(found["pout_dbm"] - pout_dbm)[around(at_hz, (freq_hz.min(), freq_hz.max()))].max()


def _with_loads(
    errors: StageErrors, columns: list[str], state: StageState, freq_hz: Array, small_load: Array
) -> StageErrors:
    """A load is known where the load-pull surrounds it, with and without drive, and has every column that counts."""
    export, pull, expected = state.export, state.export.data.load_pull, state.export.model.expected_error
    assert pull
    unswept_mag = export.source.unswept_mag
    known = np.all([np.isfinite(pull.columns.get(column, np.nan * pull.pin_dbm)) for column in columns], axis=0)
    if not known.any():
        return replace(errors, unswept_mag=unswept_mag)
    pull = pull.take(known)
    is_pulled = export.model.is_pulled(state.load[0], freq_hz) & export.model.is_pulled(small_load, freq_hz)
    among = {column: load_error(export, pull, column, state.pin_dbm) for column in columns[1:]}
    mismatched = is_pulled * np.minimum(abs(state.load[0]) / FULL_MISMATCH, 1)
    return replace(
        errors,
        harmonic=errors.harmonic + mismatched * sum(among.get(name, 0.0) for name in HARMONICS),
        is_pulled=is_pulled,
        unpulled_share=np.where(is_pulled, _unpulled_share(export, pull, state.case_c[0], freq_hz), 1),
        unswept_mag=np.where(is_pulled, 0, unswept_mag),
        top_pulled_dbm=float(pull.pin_dbm.max()),
        pulled_db=expected.load_pout_db or 0.0,
        pulled_deg=expected.load_phase_deg or 0.0,
        pulled_a=among.get("idd_a", 0.0),
    )


def _unpulled_share(export: Export, pull: LoadPull, case_c: Array, freq_hz: Array) -> Array:
    """By the distance from the nearest point of the load-pull, most of which counts only beyond all its points."""
    per_bias = UNPULLED_PER_BIAS / max(abs(bias_of(pull)).max(), 1e-30)
    scaled = [UNPULLED_PER_C * pull.temp_c, UNPULLED_PER_OCTAVE * np.log2(pull.freq_hz), per_bias * bias_of(pull)]
    wanted = [UNPULLED_PER_C * case_c, UNPULLED_PER_OCTAVE * np.log2(freq_hz), np.array(per_bias * (export.bias or 0))]
    nearest = np.full(case_c.shape, np.inf)
    for point in np.unique(np.column_stack(scaled), axis=0):
        nearest = np.minimum(nearest, sum(abs(own - at) for own, at in zip(wanted, point, strict=True)))
    past = sum(beyond(known, own) for known, own in zip(scaled, wanted, strict=True))
    return np.minimum(SURROUNDED_SHARE * nearest + (1 - SURROUNDED_SHARE) * past, 1)
