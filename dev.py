"""Sets up everything in .venv, then runs a job. Needs only Python 3.11 or later.

python dev.py example      export the reference amplifier into out/
python dev.py test [ARGS]  ruff, mypy and pytest; ARGS go to pytest
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
CONDA = VENV / "conda"
# Debian's packages, by the program that each provides. Tests that need a missing one skip, with the reason.
PROGRAMS = {
    "example": {"ngspice": "ngspice"},
    "test": {"ngspice": "ngspice", "admsXml": "adms", "chromium": "chromium"},
}


def succeeds(*command: str | Path) -> bool:
    print("+", *command, flush=True)
    return subprocess.run(command, cwd=ROOT).returncode == 0


def python(*arguments: str) -> bool:
    return succeeds(SCRIPTS / "python", "-m", *arguments)


def install_package(extras: str) -> None:
    stamp, wanted = VENV / f"installed-{extras}.toml", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    venv.create(VENV, with_pip=True)
    if not python("pip", "install", "--quiet", "--editable", f".[{extras}]" if extras else "."):
        sys.exit("pip could not install pabehav; its message is above.")
    # Apart, because VACASK has no build for some systems, and pabehav exports without it.
    if python("pip", "install", "--quiet", "--editable", ".[sim]"):
        stamp.write_bytes(wanted)


def install_programs(packages: dict[str, str]) -> None:
    missing = [package for program, package in packages.items() if not shutil.which(program)]
    if missing and shutil.which("apt-get"):
        apt = [*([] if os.geteuid() == 0 else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        if shutil.which(apt[0]) and succeeds(*apt, "update"):
            for package in missing:
                succeeds(*apt, "install", "--yes", "--no-install-recommends", package)
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if conda and not shutil.which("ngspice"):
        succeeds(conda, "create", "--yes", "--prefix", CONDA, "--override-channels", "-c", "conda-forge", "ngspice")


def main(job: str = "", *arguments: str) -> bool:
    if job not in PROGRAMS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], str(CONDA / "bin"), str(CONDA / "Library" / "bin")])
    install_package("dev" if job == "test" else "")
    install_programs(PROGRAMS[job])
    if job == "example":
        return python("pabehav", "export", "examples/reference-pa/train", "-o", "out", *arguments)
    checks = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["pytest", "-n", "auto", "--dist", "worksteal", *arguments],
    ]
    results = [python(*check) for check in checks]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
