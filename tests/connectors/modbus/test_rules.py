"""The parts that need no device: byte orders, requests, settings and the register map."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.errors import InputError
from softgauge_connectors.modbus.connection import Span
from softgauge_connectors.modbus.register_map import ENTRIES, assign_blocks
from softgauge_connectors.modbus.requests import cover, group
from softgauge_connectors.modbus.settings import ModbusServerSettings, ModbusSourceSettings, Register
from softgauge_connectors.modbus.values import Order, Type, decoder, encode, width


@given(st.integers(0, 2048), st.sampled_from(get_args(Type)), st.sampled_from(get_args(Order)))
def test_a_number_reads_back_the_same_in_every_type_and_order(number, kind, order):
    assert decoder(kind, order)(encode(number, kind, order)) == number


@pytest.mark.parametrize("order", get_args(Order))
def test_an_order_is_named_for_how_its_bytes_arrive(order):
    assert encode(int.from_bytes(b"ABCD"), "uint32", order) == order.encode()


@given(
    st.lists(
        st.tuples(
            st.integers(1, 2), st.sampled_from(["holding", "input"]), st.integers(0, 400), st.integers(1, 4)
        ),
        min_size=30,
    ),
    st.integers(0, 200),
)
def test_each_span_is_whole_in_one_request_within_the_protocols_limit(drawn, max_gap):
    spans = {Span(unit, table, start, start + size) for unit, table, start, size in drawn}
    groups = group(spans, max_gap)
    assert sorted(span for each in groups for span in each) == sorted(spans)
    for each in groups:
        whole = cover(each)
        assert whole.end - whole.start <= 125
        assert all(span[:2] == whole[:2] and whole.start <= span.start for span in each)


@pytest.mark.parametrize(
    ("kind", "table", "words"),
    [
        (Register, {"address": 1, "table": "coil", "type": "float32"}, "one bit"),
        (Register, {"address": 1, "bit": 16}, "no bit 16"),
        (Register, {"address": 65535, "type": "float32"}, "past the last"),
        (ModbusSourceSettings, {"url": "meter:502"}, "tcp://host:502"),
        (ModbusServerSettings, {"url": "tcp://0.0.0.0:502"}, "list the clients"),
        (ModbusServerSettings, {"addresses": {"a": 20, "b": 20}}, "of its own"),
        (ModbusServerSettings, {"addresses": {"a": 30}}, "multiple of 20"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(kind, table, words):
    with pytest.raises(ValueError, match=words):
        kind.model_validate(table)


def test_a_blocks_entries_lie_end_to_end():
    ends = [entry.offset + width(entry.type) for entry in ENTRIES]
    assert [entry.offset for entry in ENTRIES] == [0, *ends[:-1]]


def test_no_address_changes_hands_when_sensors_are_added_dropped_or_placed(tmp_path):
    assert assign_blocks(tmp_path, ["m", "z"], {}) == {0: "m", 20: "z"}
    assert assign_blocks(tmp_path, ["a", "z", "m"], {}) == {0: "m", 20: "z", 40: "a"}
    assert assign_blocks(tmp_path, ["b", "z"], {"z": 100}) == {0: "m", 20: "z", 40: "a", 60: "b", 100: "z"}
    with pytest.raises(InputError, match="b has Modbus address 60"):
        assign_blocks(tmp_path, ["b", "c"], {"c": 60})
    assert assign_blocks(tmp_path, ["renamed"], {"renamed": 0})[0] == "renamed"
    assert assign_blocks(tmp_path, ["m", "z"], {"m": 20, "z": 0})[0] == "z"
    assert assign_blocks(tmp_path, ["m", "z"], {})[0] == "m"
