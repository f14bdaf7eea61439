"""Runs simulators as processes, each in a temporary folder of its own."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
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
POLL_S = 0.1  # how soon a thread learns that it is to stop
COMPILER_GRACE_S = 30  # killing VACASK would leave its compiler running
MAX_COMPLAINT_LINES = 8
_FLAGS = {"ngspice": "-b", "vacask": "-qp"}
_VACASK_BANNER = re.compile(r"This is vacask(?s:.*?)\n\n(.*CPUs.*\n)*")
_compiled_modules: dict[str, bytes] = {}
_compiling = threading.Lock()
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())  # of the pools that a thread serves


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
    """One thread a core, each waiting on a simulator. An error or an interruption stops all the other jobs."""
    if len(jobs) == 1:
        return [work(jobs[0])]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    stop = threading.Event()
    with ThreadPoolExecutor(cores, initializer=_stops.set, initargs=((*_stops.get(), stop),)) as pool:
        try:
            return list(track(pool.map(work, jobs), label, len(jobs)))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _wait(process: subprocess.Popen[str], simulator: Simulator) -> tuple[str, str]:
    """What the process printed, and its errors."""
    deadline_s = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline_s:
        if any(stop.is_set() for stop in _stops.get()):
            raise CancelledError
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL_S)
    raise SimulationError(f"{TITLES[simulator]} was stopped after {TIMEOUT_S} s on one run.")


def _execute(simulator: Simulator, deck: str, folder: Path, grace_s: float = 0.0) -> Run:
    """If the run is cut short, the process gets `grace_s` to end by itself, and is then killed."""
    (folder / "deck").write_text(deck, encoding="utf-8", newline="\n")
    with subprocess.Popen(
        [require(simulator), _FLAGS[simulator], "deck"],
        cwd=folder,
        env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, errors = _wait(process, simulator)
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace_s)
            process.kill()
            process.wait()  # Windows cannot delete the folder before that
    results = {path.stem: parse_raw(path.read_bytes()) for path in folder.glob("*.raw")}
    # VACASK complains on standard output, after its banner.
    printed = _VACASK_BANNER.sub("", output) if simulator == "vacask" else ""
    return Run(simulator, results, printed + errors, process.returncode == 0)


def _compiled(source: Path) -> bytes:
    """The compiled module, made once for each content. VACASK is asked to do it, as it knows where its compiler is."""
    text = verilog_a_text(source)
    with _compiling:
        if text not in _compiled_modules:
            with TemporaryDirectory(prefix="pabehav-") as folder:
                run = _execute("vacask", f'compile\nload "{source.as_posix()}"\n', Path(folder), COMPILER_GRACE_S)
                module = next(Path(folder).glob("*.osdi"), None)
                if module is None:
                    raise run.failure(f"could not compile {source.name}")
                _compiled_modules[text] = module.read_bytes()
        return _compiled_modules[text]
