import pytest

from softgauge.api.tokens import Tokens
from softgauge.config import load_config
from softgauge_connectors.errors import InputError
from tests.service.harness import write_config


@pytest.fixture
def exposed(tmp_path, monkeypatch):
    """Gives configs that name an address which other machines could reach. Nothing listens on it."""
    monkeypatch.delenv("SOFTGAUGE_READ_TOKEN", raising=False)
    monkeypatch.setenv("SOFTGAUGE_TOKEN", "secret")

    def exposed(service=""):
        path = write_config(tmp_path, service=service)
        path.write_text(path.read_text().replace("127.0.0.1", "0.0.0.0"))
        return load_config(path)

    return exposed


def test_reads_off_loopback_must_be_guarded_or_opened_on_purpose(exposed, monkeypatch):
    with pytest.raises(InputError, match="set SOFTGAUGE_READ_TOKEN"):
        Tokens(exposed())
    assert Tokens(exposed("open_reads = true")).open_reads
    monkeypatch.setenv("SOFTGAUGE_READ_TOKEN", "other")
    assert not Tokens(exposed()).open_reads


def test_one_secret_cannot_serve_two_tokens(exposed, monkeypatch):
    monkeypatch.setenv("SOFTGAUGE_READ_TOKEN", "secret")
    with pytest.raises(InputError, match="are the same"):
        Tokens(exposed())
