"""The config examples in the docs are valid."""

import re
import tomllib

import pytest

from softgauge_connectors.fields import FIELDS
from softgauge_connectors.kinds import OUTPUTS, SOURCES
from softgauge_connectors.modbus.register_map import ENTRIES
from softgauge_connectors.modbus.settings import Heartbeat, Status
from tests.support import ROOT


@pytest.mark.parametrize("name", SOURCES | OUTPUTS)
def test_each_kind_of_link_has_a_valid_example_and_every_key_is_described(name):
    kind, page = (SOURCES | OUTPUTS)[name].settings, name.replace("sparkplug", "mqtt").partition("-")[0]
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    examples = map(tomllib.loads, re.findall(r"```toml\n(.*?)```", text, re.S))
    tables = [
        table
        for each in examples
        for group in ("sources", "outputs")
        for table in each.get(group, {}).values()
    ]
    (table,) = (table for table in tables if table["kind"] == name)
    kind.model_validate(table)
    assert {key for key in kind.model_fields if f"`{key}`" not in text} <= {"kind", "sensors"}


def test_every_node_of_our_server_is_described():
    text = (ROOT / "docs" / "opcua.md").read_text("utf-8")
    assert [field.name for field in FIELDS if f"`{field.name}`" not in text] == []


def test_every_key_of_a_register_and_every_entry_of_a_block_is_described():
    text = (ROOT / "docs" / "modbus.md").read_text("utf-8")
    names = (*Status.model_fields, *Heartbeat.model_fields, *(entry.name for entry in ENTRIES))
    assert [name for name in names if f"`{name}`" not in text] == []
