"""A model's circuit: its fitted parts, their primitives, and their values worked out in Python."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from pabehav.circuit import netlist
from pabehav.circuit.compression import CompressionCircuit
from pabehav.circuit.compression_fit import fit_compression
from pabehav.circuit.linear import LinearCircuit, fit_linear
from pabehav.circuit.noise import NoiseCircuit, fit_noise
from pabehav.circuit.primitives import Primitive
from pabehav.circuit.record import CircuitRecord, make_record
from pabehav.dataset import Array
from pabehav.metrics import peak_volts
from pabehav.surrogates import Model


@dataclass(frozen=True)
class Circuit:
    linear: LinearCircuit
    compression: CompressionCircuit | None
    noise: NoiseCircuit | None
    model: Model

    @cached_property
    def primitives(self) -> tuple[Primitive, ...]:
        return netlist.primitives(self.linear, self.compression, self.noise)

    @cached_property
    def record(self) -> CircuitRecord:
        return make_record(self)

    @property
    def compresses(self) -> bool:
        return self.compression is not None

    @property
    def noisy(self) -> bool:
        return self.noise is not None

    @property
    def notes(self) -> tuple[str, ...]:
        """How far the circuit is from the model, and what it does that no data showed."""
        errors = self.record.errors
        fit = f"S21 within {errors['s21_db']:.2g} dB and {errors['s21_deg']:.2g} deg"
        if self.compresses:
            fit += f", Pout within {errors['pout_db']:.2g} dB and {errors['pout_deg']:.2g} deg"
        fit = f"The circuit follows the model with {fit}; that adds to the expected error."
        outside = "Beyond the data's frequencies the circuit is made passive and quiet, and says nothing of the part."
        compression = (
            "Compression holds between 50 ohm ends. Even harmonics are absent and odd ones only plausible; "
            "S11 and S22 keep their small-signal values; there is no thermal or bias memory."
        )
        return (fit, outside, compression) if self.compresses else (fit, outside)

    def s(self, freq_hz: ArrayLike, temp_c: ArrayLike) -> Array:
        return self.linear.s(freq_hz, temp_c)

    def gain(self, freq_hz: ArrayLike, temp_c: ArrayLike, pin_dbm: ArrayLike) -> Array:
        """S21 under one tone, between 50 ohm ends."""
        freq_hz, temp_c, pin_dbm = np.broadcast_arrays(freq_hz, temp_c, pin_dbm)
        small = self.s(freq_hz, temp_c)[..., 1, 0]
        if self.compression is None:
            return small
        return small * self.compression.ratio(freq_hz, temp_c, abs(small) * peak_volts(pin_dbm))


def synthesize(model: Model) -> Circuit:
    with threadpool_limits(1):  # the matrices are small, so more threads only wait on each other
        linear = fit_linear(model)
        compression = None if model.linear_only else fit_compression(model, linear.temps)
        return Circuit(linear, compression, fit_noise(model) if model.has_noise else None, model)
