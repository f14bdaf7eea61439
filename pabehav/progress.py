"""Progress bars for long work."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Iterate with a bar on standard error, shown only on a terminal and only once the work proves slow."""
    return tqdm(items, desc=label, total=total, disable=None, leave=False, delay=0.5)
