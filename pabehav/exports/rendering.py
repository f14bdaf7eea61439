"""Turns templates into plain ASCII text."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, FileSystemLoader, PackageLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment


def number(value: float) -> str:
    """Every digit that tells this double from its neighbours, and never an integer literal."""
    return repr(float(value))


def comment(lines: Iterable[str], mark: str) -> str:
    return "\n".join(f"{mark} {line}".rstrip() for line in lines)


@cache
def environment(own_templates: Path | None = None) -> ImmutableSandboxedEnvironment:
    loaders: list[BaseLoader] = [FileSystemLoader(own_templates, encoding="utf-8-sig")] if own_templates else []
    jinja = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([*loaders, PackageLoader("pabehav.templates", ".")]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(number=number, comment=comment)
    return jinja


def render(template: str, **context: Any) -> str:
    return environment().get_template(template).render(context)
