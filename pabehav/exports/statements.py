"""What a text file says once its comments, spacing and line ends are set aside."""

import re
from pathlib import Path, PurePath

_SLASHES = r"//.*|/\*[\s\S]*?\*/"
_SPICE = r"^[ \t]*\*.*|;.*|[ \t]\$[ \t].*"
COMMENTS = {
    ".va": _SLASHES,
    ".ael": _SLASHES,
    ".lib": _SPICE,
    ".cir": _SPICE,
    ".net": r";.*",
    ".defs": r"#.*",
    ".cfg": r"#.*",
    ".py": r"#.*",
    ".oalib": r"<!--[\s\S]*?-->",
}


def syntax(path: PurePath) -> str:
    return "." + path.name.rpartition(".")[2]


def statements(path: Path) -> tuple[str, ...]:
    """One entry a statement, continuation lines joined. A file of unknown syntax is taken line by line."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if comment := COMMENTS.get(syntax(path)):
        text = re.sub(comment, "", text, flags=re.MULTILINE)
        text = re.sub(r"\n\s*\+" if comment == _SPICE else r"\\[ \t]*\n", " ", text)
    return tuple(" ".join(line.split()) for line in text.split("\n") if line.strip())
