"""Files as RF engineers have them, read into a Dataset.

Each format's module gives `RawTable`s of titled columns. `quantities` finds what the columns hold, and `loads` refers
load-pull to 50 ohm. `records` adds the temperature and the conditions, `groups` picks a data set and refuses a mixture,
and `bias` makes an axis of sets that differ in one of their `settings`. `assembly` joins what is left.
Names and headers are read by `tokens`, with the words in `spellings`.
"""

from pabehav.readers.reading import read, read_units, units_or_errors

__all__ = ["read", "read_units", "units_or_errors"]
