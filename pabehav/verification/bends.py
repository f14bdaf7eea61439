"""Values at scattered points of an export's data, and what their own bend leaves open between those points."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from pabehav.dataset import Array
from pabehav.verification.between import (
    MeasuredTrace,
    between_biases,
    between_frequencies,
    between_temperatures,
    known_trace,
)
from pabehav.verification.parts import Export, is_nearest


@dataclass(frozen=True, eq=False)
class Readings:
    """Errors are (temperatures, frequencies), in the values' own unit. Temperatures are the export's own."""

    export: Export
    temp_c: Array
    freq_hz: Array
    bias: Array  # 0 without that axis
    values: Array

    def by_bend(self, case_c: Array, freq_hz: Array) -> Array:
        """Between temperatures and between frequencies, at the nearest bias."""
        temps_c, biases = (np.array([getattr(trace, name) for trace in self._traces]) for name in ("temp_c", "bias"))
        traces = list(compress(self._traces, is_nearest(self.export, temps_c, biases)))
        return between_temperatures(_whole(traces), case_c, freq_hz, 0.0) + between_frequencies(traces, freq_hz)

    def by_bias(self, case_c: Array, freq_hz: Array, least: float) -> Array:
        return between_biases(_whole(self._traces), self.export.bias, case_c, freq_hz, least)

    @cached_property
    def _traces(self) -> list[MeasuredTrace]:
        traces = []
        for temp_c, bias in np.unique(np.column_stack([self.temp_c, self.bias]), axis=0):
            rows = np.flatnonzero((self.temp_c == temp_c) & (self.bias == bias))
            at_hz, firsts = np.unique(np.nan_to_num(self.freq_hz[rows]), return_index=True)
            traces += known_trace(temp_c, at_hz, self.values[rows[firsts]], bias)
        return traces


def _whole(traces: list[MeasuredTrace]) -> list[MeasuredTrace]:
    """A trace with far fewer frequencies would show a bend that is not there."""
    widest_hz = max((np.ptp(trace.freq_hz) for trace in traces), default=0.0)
    return [trace for trace in traces if np.ptp(trace.freq_hz) >= widest_hz / 2]
