import shutil
import subprocess
import sys
import zipfile

from tests.conftest import ROOT


def test_a_wheel_holds_every_module_and_template(tmp_path):
    source = tmp_path / "source"
    for folder in ("pabehav", "templates"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name.replace("pabehav/templates/", "templates/") for name in wheel.namelist()} >= expected
