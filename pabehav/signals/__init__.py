"""Modulated signals through amplifiers: waveforms, the stages that they pass, and their ACLR, EVM and droop."""

from pabehav.signals.applying import apply, as_waveform
from pabehav.signals.built_in import built_in
from pabehav.signals.spectra import Channel, Spectrum
from pabehav.signals.stage import Curve, Stage, stage_of
from pabehav.signals.transmission import Transmission, transmit
from pabehav.signals.waveform import Waveform

__all__ = [
    "Channel",
    "Curve",
    "Spectrum",
    "Stage",
    "Transmission",
    "Waveform",
    "apply",
    "as_waveform",
    "built_in",
    "stage_of",
    "transmit",
]
