import pytest

from softgauge_connectors.history.options import Options
from softgauge_connectors.history.reader import read_exports


@pytest.fixture
def read(tmp_path):
    """Save each text or bytes as a file, and read them all as one history."""

    def read(*contents, wanted=None, **options):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_exports(paths, Options(**{"timezone": "UTC"} | options), wanted)

    return read
