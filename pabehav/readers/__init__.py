"""Files as RF engineers have them, read into a Dataset.

Each format's module gives `RawTable`s of titled columns. `quantities` finds what the columns hold, `records` adds the
temperature and the conditions, `groups` picks a data set and refuses a mixture, and `assembly` joins what is left.
Names and headers are read by `tokens`, with the words in `spellings`.
"""

from pabehav.readers.reading import read

__all__ = ["read"]
