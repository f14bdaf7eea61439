"""The records of several specimens of one part, by serial number."""

import re

from pabehav.readers.groups import serial_titles
from pabehav.readers.labels import NONE, serial_number
from pabehav.readers.records import DataRecord

_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # Windows has no folder of such a name
_MAX_CHARS = 40


def by_unit(records: list[DataRecord]) -> dict[str, list[DataRecord]]:
    """A record that names no unit goes to all. With one unit or none there is a single entry, under ""."""
    titles = sorted(serial_titles(records), key=lambda title: title == "serial")  # a header counts last
    serials = {record: _serial(record, titles) for record in records}
    units: dict[str, list[DataRecord]] = {}
    for serial in sorted(set(serials.values()) - {""}, key=lambda serial: (len(serial), serial)):
        name = re.sub(r"[^A-Za-z0-9]+", "_", serial).strip("_")[:_MAX_CHARS] or "unit"
        while _RESERVED.fullmatch(name) or name.lower() in map(str.lower, units):
            name += "_"
        units[name] = [record for record in records if serials[record] in (serial, "")]
    return units if len(units) > 1 else {"": records}


def _serial(record: DataRecord, titles: list[str]) -> str:
    return serial_number(next((text for title in titles if (text := record.labels.get(title, NONE)) != NONE), ""))
