"""Imports follow the flow in docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import pabehav

PACKAGE = Path(pabehav.__file__).parent
FOUNDATION = {
    *("errors", "interpolation", "keywords", "units", "limits", "progress", "storage", "output", "__version__"),
    *(
        "dataset",
        "display",
        "bands",
        "metrics",
        "scatter",
        "sweep_start",
        "tolerances",
        "axes",
        "basis",
        "load_plane",
        "primitives",
    ),
}
MAY_IMPORT = {
    "display": "notebook",  # only when something is shown
    "notebook": "capturing report serials signals surrogates validation verification",
    "rational": "",
    "readers": "",
    "simulators": "",
    "completion": "",
    "causality": "rational",
    "health": "causality",
    "surrogates": "signals",  # only `Model.apply`, when it is called
    "signals": "readers surrogates",
    "comparison": "completion surrogates",
    "circuit": "causality rational surrogates",
    "exports": "circuit signals surrogates",
    "capturing": "exports simulators",
    "validation": "causality circuit completion exports health readers signals simulators surrogates",
    "verification": "causality completion exports readers serials signals simulators surrogates validation",
    "report": "exports health signals surrogates validation verification",
    "serials": "exports validation",
    "pipeline": "causality circuit completion exports health readers report serials surrogates validation",
}
OWNERS = {"click": "cli", "plotly": "report", "sklearn": "comparison", "pickle": None, "intelelm": None}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}))
def test_a_part_imports_only_what_lies_before_it(part):
    name = part.removesuffix(".py")
    names = [each for path in [*(PACKAGE / part).glob("*.py"), *PACKAGE.glob(f"{name}.py")] for each in imports(path)]
    assert {each[0] for each in names if OWNERS.get(each[0], name) != name} == set()
    if name not in ("cli", "__init__", "__main__"):
        allowed = FOUNDATION | {name} | set(MAY_IMPORT.get(name, "").split())
        assert {each[1] for each in names if each[0] == "pabehav"} - allowed == set()
