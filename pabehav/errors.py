"""The errors that pabehav raises on purpose. The command prints them without a traceback."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the line and the remedy, as far as they apply."""


class SimulationError(RuntimeError):
    """A simulator rejected a circuit or did not converge."""


class SimulatorMissingError(SimulationError):
    """The simulator is not installed. The message says how to get it."""


class ExtrapolationWarning(UserWarning):
    """A model was asked for a temperature, bias, load or driven frequency that its data does not cover."""


# What reading raises on a file of ours that is no longer as it was written.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
