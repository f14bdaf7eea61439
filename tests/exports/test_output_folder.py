import json
from pathlib import Path

import pytest

from pabehav import exports
from pabehav.errors import InputError
from tests.exports import samples


def write(folder, **options):
    options = {"formats": ["touchstone"], "temps_c": [0, 25]} | options
    return exports.write(*samples.linear(), folder, exports.Options(**options))


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_manifest_lists_every_file_and_all_are_ascii(full_export):
    files = {name: content for name, content in snapshot(full_export).items() if content}
    assert files.keys() - {"manifest.json", "validation.json"} == exports.Manifest.load(full_export).files.keys()
    assert all(content.isascii() and b"pabehav" in content[:1000] for content in files.values())


def test_a_second_export_leaves_nothing_stale_and_keeps_the_users_files(tmp_path):
    write(tmp_path, formats=["touchstone", "ads"])
    (tmp_path / "validation.json").write_text('{"format": "pabehav validation 1"}')
    for name in ("notes.txt", "touchstone/mine.s2p", "verify.html"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, temps_c=[10])
    assert sorted(snapshot(tmp_path)) == [
        *("manifest.json", "notes.txt", "pa.model.json"),
        *("touchstone", "touchstone/mine.s2p", "touchstone/pa_p10C.s2p", "verify.html"),
    ]


@pytest.mark.parametrize("text", ["mine", "! measured, to compare with pabehav", '{"note": "for pabehav"}'])
@pytest.mark.parametrize(
    "name", ["touchstone/pa_p25C.s2p", "manifest.json", "touchstone", "pa.model.json", "report.html", "validation.json"]
)
def test_a_users_file_in_the_way_is_never_overwritten(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="in the way"):
        write(tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("moves_before", [0, 2, 5, 7])
def test_an_interruption_leaves_the_earlier_export_whole(tmp_path, monkeypatch, moves_before):
    write(tmp_path)
    before, moves, replace = snapshot(tmp_path), [], Path.replace

    def interrupted(source, target):
        if ".pabehav-swap" in f"{source} {target}":
            moves.append(source)
            if len(moves) == moves_before + 1:
                raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, temps_c=[10, 20])
    assert snapshot(tmp_path) == before


def test_a_changed_manifest_cannot_reach_outside_the_folder(tmp_path):
    out, precious = tmp_path / "out", tmp_path / "precious.txt"
    write(out)
    precious.write_text("pabehav did not write this")
    record = json.loads((out / "manifest.json").read_text())
    for name in ("../precious.txt", str(precious), "touchstone/../../precious.txt", "..\\precious.txt"):
        record["files"][name] = record["files"]["pa.model.json"]
    (out / "manifest.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        exports.Manifest.load(out)
    write(out)
    assert precious.exists()


def test_without_a_manifest_only_files_that_stay_the_same_are_replaced(tmp_path):
    write(tmp_path, formats=exports.FORMATS)
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(InputError, match="in the way"):
        write(tmp_path, formats=exports.FORMATS, temps_c=[0, 30])
    assert write(tmp_path, formats=exports.FORMATS).files


@pytest.mark.parametrize(
    "name", ["", "../pa", "a b", "1pa", "pa\n", "pa;x", "p\u00e4", "x" * 41, "module", "NUL", "com1"]
)
def test_a_name_that_is_no_identifier_is_refused(name):
    with pytest.raises(InputError, match="--name"):
        exports.Options(name)


@pytest.mark.parametrize(
    "options",
    [
        {"formats": ["pdf"]},
        {"formats": []},
        {"temps_c": []},
        {"temps_c": range(201)},
        {"temps_c": [-300]},
        {"temps_c": [float("nan")]},
        {"pins_dbm": range(21)},
        {"pins_dbm": [0], "formats": ["spice"]},
        {"templates": "no such folder"},
    ],
)
def test_impossible_options_are_refused_before_any_work(options):
    with pytest.raises(InputError):
        exports.Options(**options)
