"""How far an export's supply current can lie from its model's, by where that current came from."""

import numpy as np

from pabehav.completion.supply import STATED_PAE
from pabehav.dataset import Array, Quiescent
from pabehav.verification.bends import Readings
from pabehav.verification.between import beyond, relative_distance
from pabehav.verification.columns import SHARE_PER_BIAS, column_error
from pabehav.verification.parts import UNSTATED_TEMP_C, Export, bias_of

# Each is a fraction of the current.
HEADER_SHARE = 0.05  # a header may hold the setting, not a reading
STATED_SHARE = 0.15  # a datasheet's typical value, at 25 C and the default bias
SHARE_PER_C = 0.003  # past the temperatures at which it is known
PAST_BIAS_SHARE = 2.0  # likewise past the biases, for a change as large as the bias itself
# Of a current under drive that was not measured, at full output. Without a stated PAE, a drain efficiency of 25 % is
# as likely as the 50 % that is assumed.
WITH_PAE_SHARE, WITHOUT_PAE_SHARE = 0.35, 1.0
NO_DRIVE_DBM = -200.0


def is_current_measured(export: Export) -> bool:
    return bool(export.source.power_tables("idd_a"))


def header_currents(export: Export) -> Quiescent | None:
    """Those that the model follows: none if a sweep's current or a stated one took their place."""
    table = export.data.quiescent
    if table is None or is_current_measured(export) or not np.isfinite(table.idd_a).any():
        return None
    table = table.take(np.isfinite(table.idd_a))
    modelled_a = export.model.evaluate(export.model.band_hz[0], **table.conditions)["idd_a"]
    return table if np.allclose(modelled_a, table.idd_a, rtol=HEADER_SHARE) else None


def quiescent_error_a(export: Export, case_c: Array) -> Array:
    """(temperatures,)."""
    if curves := export.source.curves("idd_a") if is_current_measured(export) else []:
        known_c, biases = np.transpose([(curve.temp_c[0], bias_of(curve)[0]) for curve in curves])
        freq_hz, no_drive_dbm = np.unique([curve.freq_hz[0] for curve in curves]), np.array(NO_DRIVE_DBM)
        own_c, pin_dbm, _ = np.broadcast_arrays(case_c[:, None], no_drive_dbm, freq_hz)
        share, error_a = 0.0, np.median(column_error(export, "idd_a", own_c, freq_hz, pin_dbm), axis=1)
    elif table := header_currents(export):
        known_c, biases, any_hz = table.temp_c, bias_of(table), np.zeros(1)
        readings = Readings(export, known_c, 0 * known_c, biases, table.idd_a)
        least_a = SHARE_PER_BIAS * float(np.median(table.idd_a))
        share = HEADER_SHARE
        error_a = (readings.by_bend(case_c, any_hz) + readings.by_bias(case_c, any_hz, least_a))[:, 0]
    else:
        axis = export.model.bias_axis
        known_c, biases = np.array([UNSTATED_TEMP_C]), np.array([axis.default if axis else 0.0])
        share, error_a = STATED_SHARE, np.zeros(1)
    past = SHARE_PER_C * beyond(known_c, case_c) + PAST_BIAS_SHARE * relative_distance(biases, export.bias)
    return error_a + (share + past) * export.quiescent(case_c)["idd_a"]


def quiescent_case_span_c(export: Export, temps_c: Array) -> Array:
    """(2, temperatures): the case with the least and the most current. More heat acts as a warmer ambient does."""
    case_c = export.case_c(temps_c)
    error_c = export.sink_c_per_w * abs(export.quiescent(case_c)["vdd_v"]) * quiescent_error_a(export, case_c)
    return export.case_c([temps_c - error_c, temps_c + error_c])


def assumed_share(export: Export) -> float:
    """Of the current at full output."""
    if is_current_measured(export):
        return 0.0
    # The model keeps its data as it was read, so only its notes tell of a PAE that was stated beside that.
    return WITH_PAE_SHARE if any(STATED_PAE in note for note in export.model.notes) else WITHOUT_PAE_SHARE
