"""The docs' examples and tables agree with the product."""

import re

import pytest

from softgauge.config import load_config
from softgauge.config.sensor import SensorSettings
from softgauge.config.service import ServiceSettings, TrainingSettings
from softgauge.config.tag import TagSettings
from softgauge.reasons import WORDS, Reason
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_example_config_loads(tmp_path):
    (tmp_path / "plant.toml").write_text(re.search(r"```toml\n(.*?)```", page("config.md"), re.DOTALL)[1])
    assert load_config(tmp_path / "plant.toml").sensors["ash"].steps == 16


@pytest.mark.parametrize("table", [ServiceSettings, TrainingSettings, TagSettings, SensorSettings])
def test_every_key_is_documented(table):
    assert [key for key in table.model_fields if f"{key}`" not in page("config.md")] == []


def test_every_reason_has_words_and_is_documented():
    assert set(WORDS) == set(Reason)
    assert [reason for reason in Reason if f"`{reason.format()}`" not in page("forecasts.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_member_that_is_shown_is_the_one_that_is_tested():
    shown = re.search(r"```python\n(.*?)```", page("extending.md"), re.DOTALL)[1]
    assert shown in (ROOT / "tests/member_package/drift_member.py").read_text(encoding="utf-8")
