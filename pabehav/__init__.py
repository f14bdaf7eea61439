"""Simulator-checked behavioural models of RF power amplifiers over temperature."""

__version__ = "0.1.0"
