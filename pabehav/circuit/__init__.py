"""Turns a model into a true two-port circuit: right in AC, transient and harmonic balance, with any source and load."""

from pabehav.circuit.record import CircuitRecord
from pabehav.circuit.synthesis import Circuit, synthesize

__all__ = ["Circuit", "CircuitRecord", "synthesize"]
