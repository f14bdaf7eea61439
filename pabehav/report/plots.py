"""What a plot shows. How it looks is up to the scripts in templates/report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from pabehav.dataset import Array
from pabehav.units import HZ_PER_UNIT, format_freq

MOST_TEMPERATURES = 7  # in one plot: more colours cannot be told apart

CaptionedTable = tuple[str, list[str], list[list[str]]]  # the caption, the columns' titles, and the rows
Role = Literal["data", "model", "fitted", "export", "simulated", "worst"]
# A `mark` is one point that the key explains, and `flags` are points that are labelled with their x.
# A `cloud` is many small dots in no order, on a `plane`, whose two axes have one scale.
Shape = Literal["curve", "points", "mark", "flags", "contour", "outline", "cloud", "bars"]


@dataclass(frozen=True, eq=False)
class PlotTrace:
    role: Role
    name: str
    x: Array  # on a Smith chart, the frequency or the figure at each point
    y: Array  # NaN where there is no value; a complex reflection on a Smith chart
    temp_c: float | None = None
    shape: Shape = "curve"
    label: str = ""  # of a mark

    @property
    def is_drawn(self) -> bool:
        return bool(np.isfinite(self.y).any())


class LimitLine(NamedTuple):
    y: float
    marginal: float  # the width of the strip beside it
    sign: int  # 1 if the values must be above it, -1 if below


class Choice(NamedTuple):
    """An entry in one of the page's lists, such as that of frequencies."""

    value: float
    label: str


@dataclass(frozen=True)
class Plot:
    """The plots of a section that have one title share a place. The one whose `at` is nearest the choices is shown."""

    title: str
    x_title: str
    y_title: str
    traces: list[PlotTrace]
    # A map has a trace for each of its rows. Over `parts`, x is a whole number.
    kind: Literal["lines", "log", "smith", "loads", "map", "plane", "parts"] = "lines"
    limits: tuple[LimitLine, ...] = ()
    least_span: float = 0.5  # of y, so that a hundredth of a dB does not fill the frame
    band: tuple[float, ...] = ()  # the two edges of each pass band; x outside them is shaded
    at: Mapping[str, Choice] = field(default_factory=dict)  # by the name of each list
    remark: str = ""

    @property
    def heading(self) -> str:
        place = ", ".join(choice.label for choice in self.at.values())
        return self.title + f" at {place}" * bool(place) + f" ({self.remark})" * bool(self.remark)


@dataclass(frozen=True)
class PlotGroup:
    title: str
    caption: str
    plots: list[Plot]
    chosen: Mapping[str, Choice] = field(default_factory=dict)  # what its lists open with
    verdicts: list[tuple[str, str]] = field(default_factory=list)  # a verdict, and of what
    findings: list[str] = field(default_factory=list)  # sentences above the plots
    tables: list[CaptionedTable] = field(default_factory=list)  # below them


@dataclass(frozen=True)
class FrequencyScale:
    unit: str

    @classmethod
    def up_to(cls, freq_hz: float) -> "FrequencyScale":
        return cls(format_freq(freq_hz).split()[1])

    @property
    def title(self) -> str:
        return f"Frequency ({self.unit})"

    def __call__(self, freq_hz: Array | tuple[float, ...] | list[float]) -> Array:
        return np.asarray(freq_hz) / HZ_PER_UNIT[self.unit.lower()]


def spread(values: Array | tuple[float, ...], most: int, keep: list[float]) -> list[float]:
    """At most `most` of the values, ascending: both ends, those nearest to the first of `keep`, and an even spread."""
    every = np.unique(values)
    if len(every) <= most:
        return every.tolist()
    rows = list(dict.fromkeys([0, len(every) - 1, *(int(np.argmin(abs(every - value))) for value in keep)]))[:most]
    while len(rows) < most:
        rows.append(int(np.argmax(abs(np.arange(len(every))[:, None] - rows).min(axis=1))))
    return every[sorted(rows)].tolist()
