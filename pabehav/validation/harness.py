"""Simulates a written circuit under the conditions of some data: bias as its parameter, or from its supply pin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pabehav.axes import BIAS, condition_columns
from pabehav.circuit.columns import COORDINATES, Sweep, coordinates
from pabehav.completion.conditions import places_of
from pabehav.dataset import Array, Dataset, LoadPull, Quiescent
from pabehav.simulators import Noise, SmallSignal, TwoPort, measure
from pabehav.simulators.analyses import AtPoints
from pabehav.surrogates import Model
from pabehav.validation.lookup import Block, blanked, model_quiescent, on_grid_of


@dataclass(frozen=True)
class Harness:
    part: TwoPort
    model: Model
    has_supply_pin: bool = False

    def over_frequency(self, wanted: Dataset, freq_hz: Array | None = None) -> Dataset:
        """S and noise at each block's own frequencies, and with a supply pin the current under each block of S.

        S is NaN at the frequencies that a given `freq_hz` leaves out.
        """
        sparams, idd_a = self._blocks(wanted.sparams, SmallSignal, freq_hz)
        data = Dataset(sparams, noise=self._blocks(wanted.noise, Noise, None)[0])
        if not (self.has_supply_pin and sparams):
            return data
        conditions = condition_columns([block.conditions for block in wanted.sparams])
        return replace(data, quiescent=Quiescent(**conditions, vdd_v=np.nan, idd_a=idd_a))

    def driven(self, wanted: Sweep, analysis: Callable[..., AtPoints]) -> Sweep:
        """The simulated columns at the coordinates of these rows."""
        found: dict[str, Array] = {}
        for rows, setting in self._settings(wanted.conditions):
            own = wanted.take(rows)
            if isinstance(own, LoadPull):
                setting["load"] = own.load
            result = measure(self.part, analysis(own.temp_c, own.freq_hz, own.pin_dbm, **setting))
            table = result.load_pull or result.sweep
            assert table
            for name in table.columns.keys() - COORDINATES:
                found.setdefault(name, np.empty(len(rows)))[rows] = table.columns[name]
        return type(wanted)(columns=coordinates(wanted) | found)

    def _blocks(
        self, wanted: Sequence[Block], analysis: type[SmallSignal | Noise], freq_hz: Array | None
    ) -> tuple[tuple[Block, ...], Array]:
        found, idd_a = [blanked(block, True) for block in wanted], np.full(len(wanted), np.nan)
        if not wanted:
            return (), idd_a
        if freq_hz is None:
            freq_hz = np.unique(np.concatenate([block.freq_hz for block in wanted]))
        conditions = condition_columns([block.conditions for block in wanted])
        for rows, setting in self._settings(conditions):
            result = measure(self.part, analysis(freq_hz, conditions["temp_c"][rows], **setting))
            simulated: Any = result.sparams or result.noise  # by rising temperature, as the blocks of one bias are
            for row, own in zip(np.flatnonzero(rows).tolist(), simulated, strict=True):
                found[row] = on_grid_of(wanted[row], own)
            if result.quiescent:
                idd_a[rows] = result.quiescent.idd_a
        return tuple(found), idd_a

    def _settings(self, conditions: Mapping[str, Array]) -> Iterator[tuple[Array, dict[str, Any]]]:
        """The rows that can share a run, as a mask, and the keywords that set that run's bias and supply."""
        values = {"any": np.zeros(len(conditions["temp_c"]))}
        if (bias := self.model.data.bias) and not (bias.is_supply and self.has_supply_pin):
            values[BIAS.name] = conditions[BIAS.name]
        if self.has_supply_pin:
            values["vdd_v"] = model_quiescent(self.model, conditions).vdd_v.round(6)
        places, which = places_of(values)
        for index, place in enumerate(places):
            parameters = {BIAS.name: place[BIAS.name]} if BIAS.name in place else {}
            yield which == index, {"parameters": parameters, "vdd_v": place.get("vdd_v")}
