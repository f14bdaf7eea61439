"""What a file's name and header say of the part, the unit and the bias that it holds."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from pabehav.readers.input_file import InputFile
from pabehav.readers.temperature import hyphen_signs, in_name
from pabehav.units import parse_freq_hz

FILE_LABELS = ("model", "serial", "unit", "bias", "drive", "folder", "name", "run", "file")
NONE = "none"

_BIAS = re.compile(r"(?<![\d.])(\d+(?:[.p]\d+)?) ?(?:(v)(\d(?![\d.]*m?a))?|(ma|a))(?![a-z])", re.IGNORECASE)
_UNIT = re.compile(
    r"(?<![a-z])(?:s/?n|serial|unit|dut|sample|die|board)[ _#:=-]*(\d+|(?<=[ _#])[a-z])(?![a-z\d])", re.I
)
_HEADER_BIAS = re.compile(
    r"(?<!\w)(?:v_?(?:dd|cc|ds?|ce?|supply)|i_?(?:dq|dd|cc|ds?|cq?))\b *[=:]? *\+?(\d+\.?\d* ?(?:v|ma|a))\b", re.I
)
_HEADER_MODEL = re.compile(r"(?:^|\s)(?:model|part(?: no\.?| number)?) *[:=] *(\S+)", re.IGNORECASE)
# Words that change from one temperature to the next in the files of one part.
_INCIDENTAL = re.compile(
    r"cold|hot|room|ambient|amb|[lrh]t|temp|at|copy|(run|(re)?(meas|test)|step|trace|data|file)?\d*"
    r"|[\d-]+(t|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)?[\d-]*|\d+h\d+(m\d*s?)?",
    re.IGNORECASE,
)
_DRIVE = re.compile(
    r"(?<![a-z\d.])(?<!pout_)(?<!psat_)(?<!p1db_)(?:(?:pin|drive|power|pwr)[_ =]?)?"
    r"(?P<value>(?P<sign>minus|plus|neg|[-+mnp])?(?P<number>\d+(?:[.p]\d+)?)[_ ]?dbm)",
    re.IGNORECASE,
)
_FREQUENCY = re.compile(r"(?<![a-z\d.,])(?<!\d-)(\d+(?:[.p]\d+)?)[ _]?([kmg]hz)(?![a-z])", re.IGNORECASE)
_HEADER_FREQUENCY = re.compile(
    r"\W*(?:(?:cw|rf|test|carrier)[ _])?freq(?:uency)?[ _(\[]*([kmg]?hz)?[ )\]=:]*([\d.]+(?:e\+?\d+)?) ?([kmg]?hz)?\W*",
    re.IGNORECASE,
)


def file_labels(file: InputFile, comments: Sequence[tuple[int, str]]) -> dict[str, str]:
    folder = _without_temperature(str(PurePosixPath(file.name).parent))
    name = _without_temperature(f"{file.stem}_{file.sheet}")
    path = f"{_without_temperature(file.folders[0]) if not folder.strip('.') else folder}/{name}"
    labels = dict.fromkeys(FILE_LABELS, NONE) | header_labels(comments)
    if biases := [_bias(match) for match in _BIAS.finditer(name)] or [_bias(match) for match in _BIAS.finditer(path)]:
        labels["bias"] = "_".join(biases)
    if unit := _UNIT.search(name) or _UNIT.search(path):
        labels["unit"] = unit[1].lstrip("0") or "0"
    if drive := _drive(file):
        labels["drive"] = drive["value"]
    name, folder = _DRIVE.sub("_", name), _DRIVE.sub("_", folder)
    name = _FREQUENCY.sub("_", _UNIT.sub("_", _BIAS.sub("_", name)))
    words = {"folder": _words(folder), "name": _words(name), "run": _words(f"{folder}/{name}", incidental=True)}
    return labels | words | {"file": file.name} | file.labels


def header_labels(comments: Sequence[tuple[int, str]]) -> dict[str, str]:
    text = "\n".join(comment[:300] for _, comment in comments[:300])
    found = {
        "model": _HEADER_MODEL.findall(text)[:1],
        "serial": [unit.lstrip("0") or "0" for unit in _UNIT.findall(text)[:1]],
        "bias": [_bias(match) for value in _HEADER_BIAS.findall(text) if (match := _BIAS.match(value))][:2],
    }
    return {label: "_".join(dict.fromkeys(values)) for label, values in found.items() if values}


def frequency_in_name(file: InputFile) -> str | None:
    """Such as 2.4GHz, if there is just one."""
    found = _FREQUENCY.findall(file.sheet) or _FREQUENCY.findall(file.stem)
    is_split = re.search(r"(?<![a-z\d])\d_\d+ ?ghz", f"{file.sheet} {file.stem}".lower())  # 2_4GHz
    return found[0][0].lower().replace("p", ".") + found[0][1] if len(found) == 1 and not is_split else None


def frequency_in_header(comments: Sequence[tuple[int, str]]) -> str | None:
    """From the first line that holds nothing else, such as `Frequency = 2.4 GHz` or `Freq (MHz),2400`."""
    matches = (_HEADER_FREQUENCY.fullmatch(comment[:100]) for _, comment in comments[:300])
    return next((match[2] + (match[3] or match[1]) for match in matches if match and (match[3] or match[1])), None)


def split_frequency(title: str) -> tuple[str, float | None]:
    match = _FREQUENCY.search(title)
    freq_hz = match and parse_freq_hz(match[1].lower().replace("p", ".") + match[2])
    return _FREQUENCY.sub("", title).strip(" _@"), freq_hz


def _drive(file: InputFile) -> re.Match[str] | None:
    return next(filter(None, map(_DRIVE.search, (file.sheet, file.stem, *file.folders))), None)


def drive_dbm(file: InputFile, others: Sequence[InputFile]) -> float:
    match = _drive(file)
    assert match
    before, size = match.string[: match.start("number")], float(match["number"].lower().replace("p", "."))
    if size and re.search(r"[^_ =(\[@,-]-$", before):
        signs = hyphen_signs(before[:-1], [other.stem for other in others], is_keyed=True)
        if len(signs) > 1:
            raise file.error(f"its drive may be {size:g} or -{size:g} dBm. Name it like amp_-10dBm or amp_+10dBm.")
        return signs[0] * size
    return -size if (match["sign"] or "+").lower()[0] in "-mn" else size


def as_label(typed: str) -> set[str]:
    """What a unit or a bias, typed as in a file's name, is called in the labels."""
    unit, bias = _UNIT.fullmatch(typed), _BIAS.fullmatch(typed)
    return {typed, *([unit[1]] if unit else []), *([_bias(bias)] if bias else [])}


def _bias(match: re.Match[str]) -> str:
    value = float(match[1].lower().replace("p", ".")) + int(match[3] or 0) / 10  # 3V3
    return f"{value:g}V" if match[2] else f"{value * (1 if match[4].lower() == 'ma' else 1000):g}mA"


def _without_temperature(name: str) -> str:
    for mention in reversed(in_name(name)):
        name = f"{name[: mention.start]}_{name[mention.start + len(mention.text) :]}"
    return name


def _words(name: str, incidental: bool = False) -> str:
    words = [word.strip("-") for word in re.split(r"[_ ./()]+", name)]
    return "_".join(w for w in words if w.strip("+") and bool(_INCIDENTAL.fullmatch(w)) == incidental) or NONE
