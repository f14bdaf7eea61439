"""Runs simulators as processes, each in a temporary folder of its own."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from pabehav.errors import SimulationError
from pabehav.progress import track
from pabehav.simulators.programs import TITLES, Simulator, require
from pabehav.simulators.rawfile import Vectors, parse_raw
from pabehav.simulators.two_port import LOADED_VERILOG_A, verilog_a_text

Job = TypeVar("Job")
Result = TypeVar("Result")

TIMEOUT_S = 900
MAX_COMPLAINT_LINES = 8
_FLAGS = {"ngspice": "-b", "vacask": "-qp"}
_VACASK_BANNER = re.compile(r"This is vacask(?s:.*?)\n\n(.*CPUs.*\n)*")
_compiled_modules: dict[str, bytes] = {}
_compiling = threading.Lock()


@dataclass(frozen=True)
class Run:
    """What a simulator left behind, whether or not it finished."""

    simulator: Simulator
    results: dict[str, Vectors]  # by the stem of each raw file
    errors: str
    succeeded: bool

    def failure(self, what: str) -> SimulationError:
        """An error that quotes the simulator, from its first mention of an error on."""
        text = re.sub(r"\x1b\[[\d;]*m", "", self.errors).encode("ascii", "replace").decode()
        text = re.sub(r"^(Note:|Trying gmin).*", "", text, flags=re.M)  # ngspice's account of its progress
        lines = list(dict.fromkeys(line.rstrip()[:200] for line in text.splitlines() if line.strip()))
        first = next((index for index, line in enumerate(lines) if re.match(r"\s*error", line, re.I)), 0)
        quoted = "".join(f"\n  {line}" for line in lines[max(first - 1, 0) :][:MAX_COMPLAINT_LINES])
        return SimulationError(f"{TITLES[self.simulator]} {what}{':' if quoted else '.'}{quoted}")


def run_deck(simulator: Simulator, deck: str) -> dict[str, Vectors]:
    """The vectors of every raw file that a deck writes, by the file's stem. Paths in the deck must be absolute."""
    run = attempt(simulator, deck)
    if not (run.succeeded and run.results):
        raise run.failure("could not run the deck")
    return run.results


def attempt(simulator: Simulator, deck: str) -> Run:
    with TemporaryDirectory(prefix="pabehav-") as folder:
        for index, source in enumerate(dict.fromkeys(LOADED_VERILOG_A.findall(deck))):
            Path(folder, f"module{index}.osdi").write_bytes(_compiled(Path(source)))
            deck = deck.replace(f'"{source}"', f'"module{index}.osdi"')
        return _execute(simulator, deck, Path(folder))


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> list[Result]:
    """One thread a core, each waiting on a simulator. The first error cancels the jobs not yet begun."""
    if len(jobs) == 1:
        return [work(jobs[0])]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        try:
            return list(track(pool.map(work, jobs), label, len(jobs)))
        finally:
            pool.shutdown(cancel_futures=True)


def _execute(simulator: Simulator, deck: str, folder: Path) -> Run:
    (folder / "deck").write_text(deck, encoding="utf-8", newline="\n")
    try:
        process = subprocess.run(
            [require(simulator), _FLAGS[simulator], "deck"],
            cwd=folder,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise SimulationError(f"{TITLES[simulator]} was stopped after {TIMEOUT_S} s on one run.") from None
    results = {path.stem: parse_raw(path.read_bytes()) for path in folder.glob("*.raw")}
    # VACASK complains on standard output, after its banner.
    printed = _VACASK_BANNER.sub("", process.stdout) if simulator == "vacask" else ""
    return Run(simulator, results, printed + process.stderr, process.returncode == 0)


def _compiled(source: Path) -> bytes:
    """The compiled module, made once for each content. VACASK is asked to do it, as it knows where its compiler is."""
    text = verilog_a_text(source)
    with _compiling:
        if text not in _compiled_modules:
            with TemporaryDirectory(prefix="pabehav-") as folder:
                run = _execute("vacask", f'compile\nload "{source.as_posix()}"\n', Path(folder))
                module = next(Path(folder).glob("*.osdi"), None)
                if module is None:
                    raise run.failure(f"could not compile {source.name}")
                _compiled_modules[text] = module.read_bytes()
        return _compiled_modules[text]
