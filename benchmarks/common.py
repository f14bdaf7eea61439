"""What the sections share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import TypeVar

ROOT = Path(__file__).parent.parent
REFERENCE_PA = ROOT / "examples" / "reference-pa"
MEASURED = ROOT.parent / "shared" / "data" / "measured"  # makers' files, which are not ours to ship
SUPPLIED_PA = MEASURED.parent / "reference-pa"  # has the reference amplifier's supply and load-pull sets
MEASURED_SETS = {
    "QPA2962": "QPA2962/*",
    "ZX60-V63+": "ZX60-V63+/*",
    "TAMP-72LN+": "TAMP-72LN+/*",
    "ERA-3SM+": "ERA-3SM+/*35mA*",
}

Value = TypeVar("Value")


@dataclass(frozen=True)
class Row:
    what: str
    baseline: str
    ours: str
    target: str = ""
    met: bool | None = None  # None where there is no target

    def __str__(self) -> str:
        verdict = "" if self.met is None else "met" if self.met else "**missed**"
        return f"| {' | '.join([self.what, self.baseline, self.ours, self.target, verdict])} |"


def measured_files() -> dict[str, list[Path]]:
    """The measured sets that are on this machine."""
    return {name: files for name, pattern in MEASURED_SETS.items() if (files := sorted(MEASURED.glob(pattern)))}


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """The result, and the processor seconds that it took."""
    start = process_time()
    return work(), process_time() - start
