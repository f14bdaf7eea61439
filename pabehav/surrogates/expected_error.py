"""What a model says of its own error."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class ExpectedError:
    """The worst error to expect in band between the measured values; None where there are too few to tell."""

    gain_db: float | None = None  # between temperatures, as the next two
    phase_deg: float | None = None
    pout_db: float | None = None
    bias_gain_db: float | None = None
    bias_phase_deg: float | None = None
    bias_pout_db: float | None = None
    load_pout_db: float | None = None
    load_phase_deg: float | None = None

    def __str__(self) -> str:
        """The words that follow "Expected error at an unmeasured temperature:"."""
        parts = [_words(self.gain_db, self.phase_deg, self.pout_db) or _TOO_FEW]
        if biases := _words(self.bias_gain_db, self.bias_phase_deg, self.bias_pout_db):
            parts.append(f"at an unmeasured bias: {biases}")
        if loads := _words(None, None, self.load_pout_db):
            phase = "" if self.load_phase_deg is None else f" and phase within {self.load_phase_deg:.2g} deg"
            parts.append(f"between loads, where they were pulled: {loads}{phase}")
        return "; ".join(parts)

    def stored(self) -> dict[str, float | None]:
        return {name: value for name, value in asdict(self).items() if value is not None}


_TOO_FEW = "too few temperatures to tell (it takes four, well spread)"


def _words(gain_db: float | None, phase_deg: float | None, pout_db: float | None) -> str:
    parts = [] if gain_db is None else [f"S21 within {gain_db:.2g} dB and {phase_deg:.2g} deg"]
    return ", ".join(parts + ([] if pout_db is None else [f"Pout within {pout_db:.2g} dB"]))
