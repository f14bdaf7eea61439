"""A block of a Model: one learnt quantity, which evaluates itself and saves itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from pabehav.dataset import Array
from pabehav.storage import schema
from pabehav.surrogates.surface import Surface

# Arrays by name, which broadcast: `freq_hz`, the conditions, `pin_dbm` under drive, and what earlier blocks gave.
Point = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """A frozen dataclass of surfaces and numbers, which the model file keeps under the names of its fields.

    A field may be added with a default. Any other change takes a higher `VERSION`, and a `restored` that still reads
    the lower ones.
    """

    TAG: ClassVar[str]
    VERSION: ClassVar[int] = 1
    COLUMNS: ClassVar[tuple[str, ...]] = ()  # those of its results that `predict` adds after its usual columns

    @abstractmethod
    def evaluate(self, point: Point) -> Point:
        """Its own results, and new values for any earlier ones that it changes."""

    def stored(self) -> schema.Block:
        members = {each.name: member for each in fields(self) if (member := getattr(self, each.name)) is not None}
        surfaces = {name: member.stored() for name, member in members.items() if isinstance(member, Surface)}
        numbers = {name: member for name, member in members.items() if name not in surfaces}
        return schema.Block(self.TAG, self.VERSION, surfaces, numbers)

    @classmethod
    def restored(cls, block: schema.Block) -> Self:
        members: dict[str, Any] = {name: Surface.restored(surface) for name, surface in block.surfaces.items()}
        return cls(**members, **block.numbers)


def evaluated(point: Point, blocks: Iterable[Block]) -> Point:
    for block in blocks:
        point = point | block.evaluate(point)
    return point
