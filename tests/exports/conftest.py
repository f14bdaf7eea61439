import pytest

from pabehav import exports
from tests.exports import samples


@pytest.fixture(scope="session")
def full_export(tmp_path_factory):
    """Every format, with noise and compression, in a path with a space. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("full export")
    exports.write(*samples.full(), folder, exports.Options(pins_dbm=[10]))
    return folder


@pytest.fixture(scope="session")
def linear_export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear export")
    exports.write(*samples.linear(), folder)
    return folder
