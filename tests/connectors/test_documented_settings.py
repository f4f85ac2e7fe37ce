"""The config examples in the docs are valid."""

import re
import tomllib

import pytest

from softgauge_connectors.fields import FIELDS
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.opcua.settings import ServerSettings, SourceSettings, WriteSettings
from tests.support import ROOT


@pytest.mark.parametrize(
    ("page", "kind"),
    [("opcua", SourceSettings), ("opcua", ServerSettings), ("opcua", WriteSettings), ("mqtt", MqttSettings)],
)
def test_each_kind_of_link_has_a_valid_example_and_every_key_is_described(page, kind):
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    examples = map(tomllib.loads, re.findall(r"```toml\n(.*?)```", text, re.S))
    tables = [
        table
        for each in examples
        for group in ("sources", "outputs")
        for table in each.get(group, {}).values()
    ]
    (table,) = (table for table in tables if table["kind"] == kind.model_fields["kind"].default)
    kind.model_validate(table)
    assert {key for key in kind.model_fields if f"`{key}`" not in text} <= {"kind", "sensors"}


def test_every_node_of_our_server_is_described():
    text = (ROOT / "docs" / "opcua.md").read_text("utf-8")
    assert [field.name for field in FIELDS if f"`{field.name}`" not in text] == []
