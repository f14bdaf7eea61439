"""The largest inputs that are accepted. All lie far above real use, and docs/input-formats.md lists them."""

from pabehav.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_ARCHIVE_BYTES = 500_000_000  # of a ZIP or XLSX, unpacked
MAX_FILES = 10_000  # in one folder tree or archive
MAX_FOLDER_DEPTH = 20
MAX_LINE_CHARS = 100_000
MAX_ROWS = 5_000_000  # in one file
MAX_COLUMNS = 1000
MAX_FREQUENCIES = 200_000  # of S-parameters at one temperature
MAX_TEMPERATURES = 500
MAX_GRID_POINTS = 20_000_000  # of a requested frequency x temperature x power grid


def check(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count past its limit. `what` reads like "sweep.csv: the number of rows"."""
    if count > limit:
        raise InputError(f"{what} is {count:,}, over the limit of {limit:,}. {remedy}")
