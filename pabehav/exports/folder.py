"""Which files of a folder a new export may replace."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pabehav.errors import InputError
from pabehav.exports.manifest import FILE_NAME, Manifest
from pabehav.output import ownership
from pabehav.output.staging import Stage, staging
from pabehav.storage.documents import checksum, to_plain
from pabehav.surrogates import Model, load

REPORTS = {"validation.json": ownership.VALIDATION_JSON, "report.html": ownership.VALIDATION_PAGE}
VERIFY_PAGE = "verify.html"


def check_reports(out_dir: Path) -> None:
    for name, purpose in REPORTS.items():
        ownership.check_replaceable(out_dir / name, purpose)


@contextmanager
def replacing(out_dir: Path, name: str, source: Model | None) -> Iterator[Stage]:
    """A stage for the export `name`. `source` is its model, if that is trained already."""
    model_file = Path(f"{name}.model.json")
    # A model that `fit` or the user put here can be exported where it lies, and stays theirs.
    model_was_there = (
        source is not None and _holds(out_dir / model_file, source) and not _is_recorded(out_dir, model_file)
    )
    with staging(out_dir, lambda: _earlier_files(out_dir, name, model_file, model_was_there)) as stage:
        yield stage
        if model_was_there:
            replace(Manifest.load(stage.folder), model_was_there=True).save(stage.folder)


def earlier_files(out_dir: Path, name: str) -> set[Path]:
    """Those that the export `name` of new data may replace. Refuses if another is in the way."""
    ownership.check_folder(out_dir)
    return _earlier_files(out_dir, name, Path(f"{name}.model.json"), model_was_there=False)


def _earlier_files(out_dir: Path, name: str, model_file: Path, model_was_there: bool) -> set[Path]:
    earlier_name, fingerprints = ownership.export_record(out_dir)
    if earlier_name not in (None, name):
        raise InputError(
            f"{out_dir} holds the export {earlier_name!a}, which {name!a} would replace. Give each name its own -o, "
            "or delete the earlier export."
        )
    ownership.check_replaceable(out_dir / FILE_NAME, ownership.MANIFEST)
    check_reports(out_dir)
    if model_was_there:
        fingerprints[model_file.name] = ""
    files = ownership.recorded_files(out_dir, fingerprints)
    if model_file not in files and ownership.holds_anything(out_dir / model_file):
        raise InputError(
            f"{out_dir / model_file} is in the way: no export in that folder wrote it. Export that model, move it, "
            "or give another -o."
        )
    proofs = {FILE_NAME: ownership.MANIFEST, **REPORTS}
    if earlier_name:  # its verdicts go with it
        proofs[VERIFY_PAGE] = ownership.VERIFY_PAGE
    return files | {Path(file) for file, purpose in proofs.items() if purpose.is_proved_by(out_dir / file)}


def _holds(path: Path, model: Model) -> bool:
    with suppress(InputError):
        return checksum(to_plain(load(path).stored())) == checksum(to_plain(model.stored()))
    return False


def _is_recorded(out_dir: Path, file: Path) -> bool:
    return ownership.export_record(out_dir)[1].get(file.name) in ("", ownership.fingerprint(out_dir / file))
