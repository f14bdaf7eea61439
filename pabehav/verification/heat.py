"""Tells when a stage on a heat sink runs away, or settles where its model does not reach."""

import numpy as np

from pabehav.dataset import Array
from pabehav.errors import InputError
from pabehav.units import format_span
from pabehav.verification.parts import Export

EDGE_C = 0.01
STEP_C = 1.0


def check_case(export: Export, temps_c: Array, case_c: Array, **drive: Array) -> None:
    """`case_c` is (temperatures, points), and `drive` has what `Export.evaluate` takes there; none for quiescent.

    Where no balance lies within the model's range, a stage runs away if at the range's end each degree that it gains
    brings another: sink dPdiss/dT >= 1.
    """
    low_c, high_c = export.model.temp_range_c
    outside_c = np.maximum(low_c - case_c, case_c - high_c)
    if not export.sink_c_per_w or outside_c.max() <= EDGE_C:
        return
    at = np.unravel_index(outside_c.argmax(), case_c.shape)
    point = {"freq_hz": export.model.band_hz[0]} | {
        name: np.broadcast_to(values, case_c.shape)[at] for name, values in drive.items()
    }
    pdiss_w = export.evaluate(case_c=[high_c - STEP_C, high_c], **point)["pdiss_w"]
    loop_gain = export.sink_c_per_w * float(np.diff(pdiss_w)[0]) / STEP_C
    where = f"on {export.sink_c_per_w:g} C/W at an ambient of {temps_c[at[0]]:.4g} C" + " without drive" * (not drive)
    if case_c[at] > high_c and loop_gain >= 1:
        raise InputError(
            f"{export.label} is in thermal runaway {where}: at {high_c:g} C, where its data ends, each degree of its "
            f"case brings {loop_gain:.2g} more. Use a sink under {export.sink_c_per_w / loop_gain:.3g} C/W."
        )
    remedy = "Use a better heat sink, narrow temp_c," if case_c[at] > high_c else "Narrow temp_c,"
    raise InputError(
        f"{export.label} leaves its model's range of {format_span((low_c, high_c))} C {where}: its case would be near "
        f"{case_c[at]:.0f} C. {remedy} or give data that covers it."
    )
