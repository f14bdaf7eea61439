"""The public functions, which join reading, training, export and validation."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pabehav import circuit, completion, exports, health, readers, report, serials, surrogates, validation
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
    """Train a model.

    Args:
        data: A `Dataset`, or one source or list for `read`.
        model: The kind of network: "auto", "elm", "pso-elm", "pso-lm" or "bpnn".
        band_hz: Where accuracy counts, like (2e9, 3e9) or "2GHz:3GHz". By default, where the part has gain.
        seed: The same seed and data give the same model.
        port_delay_s: A matched line to add at both ports, a pair for input and output, or "auto" for causality.
        noise_figure_db: For data without noise parameters.
        idq_a: The current without drive, for data that has none.
        pae_pct: The power-added efficiency at Psat, for such data.
        vdd_v: The supply voltage, for data that states none.
        rth_c_per_w: The thermal resistance from channel to case. A list gives a Foster network.
        tau_s: The time constant of each thermal resistance.

    Example:
        >>> model = pabehav.fit("examples/reference-pa/train", band_hz="2GHz:3GHz")
    """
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
    biases: ArrayLike | None = None,
    pins_dbm: ArrayLike = (),
    extrapolate: bool = False,
    templates: str | Path | None = None,
    port_delay_s: PortDelay | None = None,
    rth_c_per_w: ArrayLike | None = None,
    tau_s: ArrayLike | None = None,
    strict: bool = False,
    full: bool = False,
    **training: Any,
) -> validation.Validation | serials.Lot:
    """Write a model in every format and check the written files.

    Args:
        source: A `Model` or its file, or data to train one on. A dict of those by serial number is several units.
        out_dir: Earlier output there is replaced only once everything is done.
        name: Of the files and the subcircuit.
        formats: Any of "touchstone", "veriloga", "spice" and "ads".
        temps_c: The temperatures of the tables, in degrees Celsius.
        biases: The biases of the tables, in the data's unit.
        pins_dbm: Drives at which to write large-signal Touchstone files too.
        extrapolate: Allow tables beyond the measured range.
        templates: A folder of templates that replace the built-in ones.
        port_delay_s: As in `fit`, like `rth_c_per_w` and `tau_s`. They also apply to a trained model.
        strict: Fail also if a check is limited by the data, or was not run.
        full: Simulate every point of the data, and not a spread.
        **training: The other keywords of `fit`.

    Returns:
        The validation: a failed check does not raise, so look at `ok`. Several units give a `Lot`, and a folder each.

    Example:
        >>> pabehav.export(model, "out", formats=["touchstone", "spice"]).ok
    """
    temps, listed = (None if values is None else np.ravel(values).tolist() for values in (temps_c, biases))
    options = exports.Options(
        name, np.ravel(formats).tolist(), temps, np.ravel(pins_dbm).tolist(), extrapolate, templates, listed
    )
    if not (isinstance(source, Model | Dataset) or _is_lot(source)):
        source = model_or_data(source, **({"vdd_v": training.pop("vdd_v")} if "vdd_v" in training else {}))
    heat = {"rth_c_per_w": rth_c_per_w, "tau_s": tau_s}
    one = partial(_export_one, options, port_delay_s, heat, training, {"strict": strict, "full": full})
    if not _is_lot(source):
        return one(source, Path(out_dir))
    inspect.signature(fit).bind(None, **training)  # a misspelt keyword is no fault of a unit
    return one(source[""], Path(out_dir)) if "" in source else serials.export_each(one, source, Path(out_dir), name)


def _export_one(
    options: exports.Options,
    port_delay_s: PortDelay | None,
    heat: dict[str, Any],
    training: dict[str, Any],
    judging: dict[str, bool],
    source: Model | Dataset,
    out_dir: Path,
) -> validation.Validation:
    if isinstance(source, Model) and training:
        raise InputError("The model is already trained, so no option of training can apply. Give the data instead.")
    with exports.replacing(out_dir, options.name, source if isinstance(source, Model) else None) as stage:
        if isinstance(source, Model):
            model = source.with_heat(Heat.stated(**heat, has_current=source.has_current) or source.heat)
        else:
            model = fit(source, **heat, **training)
        if port_delay_s is not None:
            model = _delayed(model, port_delay_s)
        exports.check_reach(model, options)  # before the circuit, which is slow to fit
        exports.write(model, circuit.synthesize(model) if options.needs_circuit else None, stage.folder, options)
        stage.check()  # every name is known now, and the simulators are slow
        return _validate_one(None, stage.folder, **judging)


def validate(
    out_dir: str | PathLike[str], data: Any = None, *, strict: bool = False, full: bool = False
) -> validation.Validation | serials.Lot:
    """Check the files of an export, and write its report again.

    Args:
        out_dir: The export. In a folder of several units, each is checked against its own part of the data.
        data: A `Dataset` or what `read` takes. By default, the data that the model was trained on.
        strict: As in `export`, like `full`.

    Returns:
        The validation, with `ok` and a row for each export; or a `Lot` of them.

    Example:
        >>> pabehav.validate("out", "examples/reference-pa/check").to_pandas()
    """
    one = partial(_validate_one, strict=strict, full=full)
    if not (names := [folder.name for folder in serials.unit_folders(Path(out_dir))]):
        return one(data, Path(out_dir))
    if data is None:
        return serials.on_all_cores(one, dict.fromkeys(names), Path(out_dir))
    units = data if _is_lot(data) else {} if isinstance(data, Dataset) else readers.units_or_errors(data)
    if not units.keys() & set(names):
        raise InputError(
            f"{out_dir} holds the units {', '.join(names)}, and the data does not tell them apart. Give the data of "
            f"them all, or one unit's folder, like {Path(out_dir, names[0])}."
        )
    lacking = InputError("the data has nothing of this unit.")
    return serials.on_all_cores(one, {name: units.get(name, lacking) for name in names}, Path(out_dir))


def _validate_one(data: Any, out_dir: Path, *, strict: bool, full: bool) -> validation.Validation:
    exports.check_reports(out_dir)
    result = validation.validate(out_dir, None if data is None else _dataset(data), strict=strict, full=full)
    report.write_validation(result, out_dir / "report.html")
    return result


def _is_lot(source: Any) -> bool:
    """By serial number, as `read_units` gives it. A dict of files has temperatures for keys."""
    items = source.items() if isinstance(source, Mapping) else ()
    return {isinstance(key, str) and isinstance(own, Model | Dataset | InputError) for key, own in items} == {True}


def model_or_data(*sources: Any, **reading: Any) -> Model | dict[str, Dataset | InputError]:
    """A saved model if that is the one source, or else the data of each unit."""
    if not any(isinstance(source, str | PathLike) and str(source).lower().endswith(".json") for source in sources):
        return readers.units_or_errors(*sources, **reading)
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
