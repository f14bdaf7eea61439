"""One thing that the data says of itself."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

MOST_LISTED = 8


@dataclass(frozen=True)
class Finding:
    topic: str  # such as "noise" or "stability"
    cause: str
    remedy: str = ""
    affects_export: bool = True

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def listed(places: Collection[str]) -> str:
    more = f"; and {len(places) - MOST_LISTED} more" if len(places) > MOST_LISTED else ""
    return "; ".join(islice(places, MOST_LISTED)) + more
