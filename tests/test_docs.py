"""The examples run as they are printed, and the manual's links lead somewhere."""

import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

from pabehav.cli import main
from tests.conftest import ROOT
from tests.simulators_available import needs_ngspice

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "a clone" / "examples")
    monkeypatch.chdir(tmp_path / "a clone")


@needs_ngspice
def test_every_command_of_the_examples(in_a_clone):
    commands = re.findall(r"^pabehav (.+)", (ROOT / "examples" / "README.md").read_text(encoding="utf-8"), re.M)
    assert {"inspect", "export", "capture", "verify"} <= {command.split()[0] for command in commands}
    for command in commands:
        result = CliRunner().invoke(main, shlex.split(command, comments=True), catch_exceptions=False)
        assert result.exit_code == int(command.endswith("# fails")), f"{command}\n{result.output}"


def test_the_python_example(in_a_clone, capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.S)[1], {})
    assert "Touchstone pass" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
