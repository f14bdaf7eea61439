"""What a file's name and header say of the part, the unit, the bias, the drive and the frequency that it holds."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from pabehav.readers import temperature
from pabehav.readers.input_file import InputFile
from pabehav.readers.settings import without_keyed
from pabehav.readers.spellings import MODEL_WORDS, OUTPUT_WORDS, RUN_WORDS, UNIT_WORDS, any_of
from pabehav.readers.tokens import Token, header_lines, tokenise, without
from pabehav.units import HZ_PER_UNIT, parse_freq_hz

PATH_LABELS = ("drive", "folder", "name", "run", "file")  # these say where data lies, and not what was measured
FILE_LABELS = ("model", "serial", "unit", "bias", *PATH_LABELS)
NONE = "none"

_BIAS_UNITS = {"v": (1, "V"), "ma": (1, "mA"), "a": (1000, "mA"), "mv": (1e-3, "V"), "ua": (1e-3, "mA")}
_UNIT = re.compile(rf"(?<![a-z]){any_of(UNIT_WORDS)}[ _#:=-]*0*(\d+|(?<=[ _#])[a-z])(?![a-z\d])", re.IGNORECASE)
_MODEL = re.compile(rf"(?:^|\s){any_of(MODEL_WORDS)} *[:=] *(\S+)", re.IGNORECASE)


def file_labels(file: InputFile, comments: Sequence[tuple[int, str]]) -> dict[str, str]:
    """A value for each of FILE_LABELS. The name counts before the folders, and they before the header."""
    name, folders = f"{file.stem}_{file.sheet}", "_".join(PurePosixPath(file.name).parent.parts)
    name_words, folder_words = (
        _other_words(name),
        _words(without(folders, [*temperature.in_name(folders), *_drives(folders)])),
    )
    drive = drive_token(file)
    rest = {
        "drive": drive and f"{drive.values()[0]:g}dBm",
        "folder": "_".join(word for word in folder_words if not _is_run_word(word)),
        "name": "_".join(word for word in name_words if not _is_run_word(word)),
        "run": "_".join(filter(_is_run_word, folder_words + name_words)),
        "file": file.name,
    }
    stated = header_labels(comments) | name_labels(folders or file.folders[0]) | name_labels(name) | rest
    return {label: stated.get(label) or NONE for label in FILE_LABELS} | file.labels


def name_labels(name: str) -> dict[str, str]:
    name, unitless = without_keyed(without(name, temperature.in_name(name)))
    return _stated(unit=_UNIT.findall(name)[:1], bias=_biases(tokenise(name)) + unitless)


def serial_number(text: str) -> str:
    """In one spelling, so that a column's SN007 is a name's unit7."""
    return match[1] if (match := _UNIT.fullmatch(text)) else text


def header_labels(comments: Sequence[tuple[int, str]]) -> dict[str, str]:
    lines = header_lines(comments).values()
    supplies = [token for line in lines for token in tokenise(line) if token.key == "supply" and token.sign != "-"]
    supplies = [token for token in supplies if not token.after.lower().startswith("db")]  # the titles Vdd (V),P1dB
    text = "\n".join(lines)
    return _stated(model=_MODEL.findall(text)[:1], serial=_UNIT.findall(text)[:1], bias=_biases(supplies)[:2])


def drive_token(file: InputFile) -> Token | None:
    """From the innermost name that states a drive."""
    return next((token for name in file.names for token in _drives(name)), None)


def frequencies(text: str) -> dict[Token, float]:
    """In hertz. The 4GHz of 2-4GHz or 2_4GHz is not one."""
    return {
        token: parse_freq_hz(f"{token.size}{token.unit}")
        for token in tokenise(text)
        if token.unit in HZ_PER_UNIT
        and not token.is_in_a_word
        and not re.search(r"\d-$|(?<![a-zA-Z\d])\d_$" if token.unit == "ghz" else r"\d-$", token.before)
    }


def frequency_in_header(comments: Sequence[tuple[int, str]]) -> float | None:
    """From the first line that holds nothing else, such as `Frequency = 2.4 GHz` or `Freq (MHz),2400`."""
    found = (pair for line in header_lines(comments).values() for pair in frequencies(line).items())
    alone = (hz for token, hz in found if token.key == "freq" and not any(_words(without(token.match.string, [token]))))
    return next(alone, None)


def _stated(**values: list[str]) -> dict[str, str]:
    return {label: "_".join(dict.fromkeys(texts)) for label, texts in values.items() if texts}


def _biases(tokens: Iterable[Token]) -> list[str]:
    """In one spelling: 3.3V, 60mA."""
    return [f"{token.size * scale[0]:g}{scale[1]}" for token in tokens if (scale := _BIAS_UNITS.get(token.unit))]


def _drives(name: str) -> list[Token]:
    powers = [token for token in tokenise(name) if token.unit == "dbm" and not token.is_in_a_word]
    return [token for token in powers if not re.search(rf"(?i){any_of(OUTPUT_WORDS)}[\W_]*[mnp]?$", token.before)]


def _other_words(name: str) -> list[str]:
    """What is left of a name without its conditions and its unit."""
    name = without_keyed(name)[0]
    name = re.sub(r"(?i)(?<![a-z])(v[a-z]{1,4})[-+mnp](?=[\d.p]+v)", r"\1_", name)  # the sign in Vg-2V and Vg+1V
    biases = [token for token in tokenise(name) if token.unit in _BIAS_UNITS]
    return _words(
        _UNIT.sub("_", without(name, [*temperature.in_name(name), *_drives(name), *biases, *frequencies(name)]))
    )


def _words(text: str) -> list[str]:
    return [word.strip("-") for word in re.split(r"[_ .()]+", text) if re.search(r"[^\W_]", word)]


def _is_run_word(word: str) -> bool:
    """Such as cold, run2, 2024-01-02 or 10h15."""
    return bool(re.fullmatch(f"{any_of(RUN_WORDS)}?", re.sub(r"[\d-]", "", word), re.IGNORECASE))
