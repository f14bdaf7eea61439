"""One thing that the data says of itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    topic: str  # such as "noise" or "stability"
    cause: str
    remedy: str = ""
    affects_export: bool = True

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()
