"""Writes an export."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from pabehav.circuit.synthesis import Circuit
from pabehav.exports import grids, netlists
from pabehav.exports.folder import replacing
from pabehav.exports.formats import OUTPUTS, Job, Output
from pabehav.exports.manifest import NETLIST_KINDS, File, Manifest, ranges_of
from pabehav.exports.options import Options
from pabehav.exports.rendering import Templates
from pabehav.exports.statements import coefficients, statements
from pabehav.output.ownership import fingerprint
from pabehav.progress import track
from pabehav.surrogates import Model

WEAK_POINTS = 12  # of the circuit under drive, which the validator's few simulated points must include
PLACES = ("temp_c", "freq_hz", "pin_dbm", "bias")


def write(model: Model, circuit: Circuit | None, out_dir: Path | str, options: Options | None = None) -> Manifest:
    """Write the model file, the chosen formats and their manifest, in place of any earlier export in `out_dir`."""
    options = options or Options()
    job = Job(model, circuit, options, grids.choose(model, options))
    templates = Templates(options.templates)
    outputs = [output for name, plan in OUTPUTS.items() if name in options.formats for output in plan(job)]
    model_path = f"{options.name}.model.json"
    with replacing(Path(out_dir), options.name, model) as stage:
        folder = stage.folder
        model.save(folder / model_path)
        files = {model_path: _recorded(File("model"), folder / model_path)}
        for output in track([*outputs, *_added(job, templates)], "Writing"):
            path = folder / output.path
            path.parent.mkdir(parents=True, exist_ok=True)
            contexts = (job.context | own for own in (output.context, *output.further))
            path.write_text("".join(templates.render(output.template, each) for each in contexts), encoding="ascii")
            files[output.path] = _recorded(output.file, path)
        record = circuit.record if circuit else None
        sweep = record and record.at_data and record.at_data.sweep  # its worst points come first
        places = [sweep.columns[name] for name in PLACES if name in sweep.columns] if sweep else []
        weakest = np.column_stack(places)[:WEAK_POINTS] if places else np.empty(0)
        delay_s = circuit.linear.delay_s if circuit else (0.0, 0.0)
        manifest = Manifest(options.name, model.band_hz, model.port_delay_s, files, job.grids, record, weakest, delay_s)
        is_fed = bool(circuit and circuit.dc_primitives)
        manifest = replace(manifest, bias=model.data.bias, ranges=ranges_of(model), has_supply_pin=is_fed)
        manifest.save(folder)
    return manifest


def _recorded(file: File, path: Path) -> File:
    file = replace(file, sha256=fingerprint(path))
    if file.kind in NETLIST_KINDS:
        return replace(file, coefficients=coefficients(path))
    return replace(file, statements=statements(path)) if file.kind in ("script", "dscr") else file


def _added(job: Job, templates: Templates) -> Iterator[Output]:
    """The user's own formats. A template whose name starts with an underscore is only there to be imported."""
    for template in templates.added:
        if not PurePosixPath(template).name.startswith(("_", ".")):
            circuit = netlists.spice_context(job.circuit.primitives, "ngspice") if job.circuit else {}
            yield Output(f"custom/{template.removesuffix('.j2')}", template, context=job.table_context | circuit)
