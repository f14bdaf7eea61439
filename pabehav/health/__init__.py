"""What the data alone says of its noise, its causality and its faults."""

from pabehav.health.faults import mask_faults

__all__ = ["mask_faults"]
