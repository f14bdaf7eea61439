"""A model's whole circuit: its primitives, its record, and what it says of itself."""

from functools import cached_property

from threadpoolctl import threadpool_limits

from pabehav.circuit import netlist
from pabehav.circuit.compression_fit import fit_compression
from pabehav.circuit.drift import DriftBasis
from pabehav.circuit.linear_fit import fit_linear
from pabehav.circuit.noise import fit_noise
from pabehav.circuit.parts import FittedParts
from pabehav.circuit.record import CircuitRecord, delay_note
from pabehav.circuit.recording import make_record
from pabehav.primitives import Primitive
from pabehav.surrogates import Model


class Circuit(FittedParts):
    @cached_property
    def primitives(self) -> tuple[Primitive, ...]:
        return netlist.primitives(self.linear, self.compression, self.noise)

    @property
    def dc_primitives(self) -> tuple[Primitive, ...] | None:
        """Those of the circuit with a supply pin; None without a current."""
        return None

    @cached_property
    def record(self) -> CircuitRecord:
        return make_record(self)

    @property
    def notes(self) -> tuple[str, ...]:
        """How far the circuit is from the model, and what it does that no data showed."""
        errors = self.record.errors
        fit = f"S21 within {errors['s21_db']:.2g} dB and {errors['s21_deg']:.2g} deg"
        if self.compression:
            fit += f", Pout within {errors['pout_db']:.2g} dB and {errors['pout_deg']:.2g} deg"
        fit = f"The circuit follows the model with {fit}; that adds to the expected error."
        outside = "Beyond the data's frequencies the circuit is made passive and quiet, and says nothing of the part."
        compression = (
            "Compression holds between 50 ohm ends. Even harmonics are absent and odd ones only plausible; "
            "S11 and S22 keep their small-signal values; there is no thermal or bias memory."
        )
        delay = [delay_note(self.linear.delay_s, self.record)] if any(self.linear.delay_s) else []
        return (fit, *delay, outside, *([compression] if self.compression else []))


def synthesize(model: Model) -> Circuit:
    with threadpool_limits(1):  # the matrices are small, so more threads only wait on each other
        linear = fit_linear(model)
        compression = None if model.linear_only else fit_compression(model, DriftBasis.over(model.temp_axis))
        return Circuit(linear, compression, fit_noise(model) if model.has_noise else None, model)
