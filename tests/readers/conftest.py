import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file under a folder whose own name says nothing."""

    def write_file(name, content):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file
