"""What a verification finds besides its verdicts: the line-up of a chain, and what becomes of a signal."""

from dataclasses import dataclass

from pabehav.dataset import Array
from pabehav.signals import Channel, Spectrum
from pabehav.signals.evm import Constellation


@dataclass(frozen=True)
class BudgetRow:
    """One part in its place in the chain, or the whole chain. What is not known is NaN."""

    number: int  # from 1 at the input; 0 for the whole
    label: str
    gain_db: float  # at its level. The parts' gains add up to the whole's.
    pout_dbm: float  # that the next part takes
    back_off_db: float  # from its own P1dB down to that output
    pdiss_w: float
    case_temp_c: float
    noise_figure_db: float
    noise_pct: float  # its share of the noise that the chain adds
    oip3_dbm: float
    im3_pct: float  # its share of the IM3 voltage at the output


@dataclass(frozen=True)
class LineUp:
    """A chain at one temperature, frequency and drive."""

    name: str  # "cold", "nominal" or "hot"
    temp_c: float
    freq_hz: float
    pin_dbm: float  # NaN without drive
    rows: tuple[BudgetRow, ...]
    total: BudgetRow


@dataclass(frozen=True, eq=False)
class SignalCurves:
    """A limit's signal at rising drive. Tables are (temperatures, drives), and NaN for a figure that it lacks."""

    temps_c: Array
    freq_hz: Array  # for each temperature, the carrier at which the limit is worst
    pout_dbm: Array  # mean
    aclr_dbc: Array
    evm_pct: Array
    droop_db: Array
    # For each temperature: up to this mean output the limit is met at every carrier, and with the model's error and
    # the guard. NaN if it is not met at any drive.
    highest_pout_dbm: Array
    assured_pout_dbm: Array
    # At the limit's own level, where it is worst:
    temp_c: float
    spectrum: Spectrum
    input_spectrum: Spectrum
    channel: Channel | None
    constellation: Constellation | None  # of the built-in `qam` and `ofdm`
