"""What is kept of a fitted circuit, so that its netlists can be checked later without fitting it again."""

from dataclasses import dataclass

from pabehav.dataset import Array, Dataset


@dataclass(frozen=True)
class CircuitRecord:
    probes: Dataset  # the circuit's own values, worked out in Python, in and beyond its band and temperatures
    # The worst against the model, by the validator's names, and as `pulled_db` and `pulled_deg` at the measured loads.
    errors: dict[str, float]
    at_data: Dataset | None = None  # its values where it is furthest from the data, with no delay of its own
    # By quantity, rows of frequency and error: what a stable fit of high order leaves of the model. `stable_s12` is
    # what it leaves of S12 once the whole must be as stable as the data.
    out_of_reach: dict[str, Array] | None = None
    # For the report, since few points are simulated: by table and column, its values at every row of the model's data.
    as_fitted: dict[str, dict[str, Array]] | None = None


def delay_note(delay_s: tuple[float, float], record: CircuitRecord) -> str:
    delays = [f"{own_s * 1e12:.4g} ps to {name}" for name, own_s in zip(("S21", "S12"), delay_s, strict=True) if own_s]
    return (
        f"The measured transmission is not causal, so the circuits add a delay of {' and '.join(delays)}; the tables "
        f"do not. Phase is judged without it. It moves the gain between 2:1 ends by up to "
        f"{record.errors['mismatch_db']:.2g} dB. --port-delay auto moves the reference planes instead."
    )
