"""Sweeps a transistor-level netlist over temperature into data that `export` reads."""

from pabehav.capturing.sweeping import Capture, capture

__all__ = ["Capture", "capture"]
