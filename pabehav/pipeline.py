"""The public functions, which join reading, training, export and validation."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pabehav import circuit, completion, exports, health, readers, report, surrogates, validation
from pabehav.causality.of_data import curing_delay_s
from pabehav.dataset import Dataset
from pabehav.errors import InputError
from pabehav.surrogates import Model
from pabehav.surrogates.supply import Heat
from pabehav.units import parse_band_hz

PortDelay = Literal["auto"] | float | tuple[float, float]
MAX_PORT_DELAY_S = 1e-6


def fit(
    data: Any,
    *,
    model: str = "auto",
    band_hz: tuple[float, float] | str | None = None,
    seed: int = 0,
    port_delay_s: PortDelay = 0.0,
    noise_figure_db: float | None = None,
    idq_a: float | None = None,
    pae_pct: float | None = None,
    vdd_v: float | None = None,
    rth_c_per_w: ArrayLike | None = None,
    tau_s: ArrayLike | None = None,
) -> Model:
    """Train a surrogate on a `Dataset`, or on anything that `read` takes."""
    band_hz = parse_band_hz(band_hz) if isinstance(band_hz, str) else band_hz
    if not isinstance(data, Dataset):  # a sweep's efficiency gives a current only with the voltage
        data, vdd_v = readers.read(data, vdd_v=vdd_v), None
    measured = _dataset(data)
    completed = completion.complete(measured, noise_figure_db, completion.StatedSupply(idq_a, pae_pct, vdd_v))
    heat = Heat.stated(rth_c_per_w, tau_s, has_current=completed.quiescent is not None)
    return _delayed(surrogates.train(measured, completed, model, seed, band_hz), port_delay_s).with_heat(heat)


def export(
    source: Any,
    out_dir: str | PathLike[str],
    *,
    name: str = "pa",
    formats: Sequence[str] | str = exports.FORMATS,
    temps_c: ArrayLike | None = None,
    pins_dbm: ArrayLike = (),
    extrapolate: bool = False,
    templates: str | Path | None = None,
    port_delay_s: PortDelay | None = None,
    rth_c_per_w: ArrayLike | None = None,
    tau_s: ArrayLike | None = None,
    strict: bool = False,
    full: bool = False,
    **training: Any,
) -> validation.Validation:
    """Write a model in every format and check the written files.

    `source` is a `Model`, or data to train one on with the keywords of `fit`. Earlier output in `out_dir` is replaced
    only once everything is done.
    """
    temps = None if temps_c is None else np.ravel(temps_c).tolist()
    options = exports.Options(
        name, np.ravel(formats).tolist(), temps, np.ravel(pins_dbm).tolist(), extrapolate, templates
    )
    if not isinstance(source, Model | Dataset):
        source = model_or_data(source, **({"vdd_v": training.pop("vdd_v")} if "vdd_v" in training else {}))
    if isinstance(source, Model) and training:
        raise InputError("The model is already trained, so no option of training can apply. Give the data instead.")
    with exports.replacing(Path(out_dir), name, source if isinstance(source, Model) else None) as stage:
        if isinstance(source, Model):
            model = source.with_heat(Heat.stated(rth_c_per_w, tau_s, source.has_current) or source.heat)
        else:
            model = fit(source, rth_c_per_w=rth_c_per_w, tau_s=tau_s, **training)
        if port_delay_s is not None:
            model = _delayed(model, port_delay_s)
        exports.write(model, circuit.synthesize(model) if options.needs_circuit else None, stage.folder, options)
        stage.check()  # every name is known now, and the simulators are slow
        return validate(stage.folder, strict=strict, full=full)


def validate(
    out_dir: str | PathLike[str], data: Any = None, *, strict: bool = False, full: bool = False
) -> validation.Validation:
    """Check the files of an export against the data that it was trained on, or against other data."""
    exports.check_reports(Path(out_dir))
    result = validation.validate(Path(out_dir), None if data is None else _dataset(data), strict=strict, full=full)
    report.write_validation(result, Path(out_dir) / "report.html")
    return result


def model_or_data(*sources: Any, **reading: Any) -> Model | Dataset:
    """A saved model if that is the one source, or else the data that `read` finds."""
    if not any(isinstance(source, str | PathLike) and str(source).lower().endswith(".json") for source in sources):
        return readers.read(*sources, **reading)
    if len(sources) > 1 or reading:
        raise InputError("A saved model holds its data already. Give it alone, without data or options for reading.")
    return surrogates.load(sources[0])


def _dataset(data: Any) -> Dataset:
    return health.mask_faults(data if isinstance(data, Dataset) else readers.read(data))


def _delayed(model: Model, port_delay_s: PortDelay) -> Model:
    if isinstance(port_delay_s, str):
        if port_delay_s != "auto":
            raise InputError(f"{port_delay_s!r} is not a port delay. Give 'auto', or seconds.")
        return model.with_port_delay(curing_delay_s(model.data, model.bands_hz))
    pair_s = (port_delay_s, port_delay_s) if isinstance(port_delay_s, int | float) else port_delay_s
    if not all(abs(delay_s) <= MAX_PORT_DELAY_S for delay_s in pair_s):
        raise InputError(f"A port delay of {max(pair_s, key=abs):g} s is over a microsecond. Write it like 80ps.")
    return model.with_port_delay(pair_s)
