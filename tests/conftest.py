from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import pabehav

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Makers' files, which are not ours to ship."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data files in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def reference_pa():
    return ROOT / "examples" / "reference-pa"


@pytest.fixture(scope="session")
def reference_export(reference_pa, tmp_path_factory):
    """The main job on the reference amplifier, power sweep included: its folder and its validation."""
    folder = tmp_path_factory.mktemp("reference") / "the pa"
    return folder, pabehav.export(reference_pa / "train", folder)
