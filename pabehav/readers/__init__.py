"""Files as RF engineers have them, read into a Dataset.

Each format's module gives `Table`s of titled columns. `quantities` finds what the columns hold, `records` adds the
temperature and the conditions, `groups` keeps data sets apart, and `assembly` joins what is left.
"""

from pabehav.readers.reading import read

__all__ = ["read"]
