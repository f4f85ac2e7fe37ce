"""The scale that each tag's stored readings are in. Those in another than the config's are masked.

The note `scales` has an entry for each tag: its `unit`, `range` and `scaling`; its `basis`; and its `eras`,
the earlier scales, each with the time it lasted `until` and the `marks` that mask it.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from softgauge.config import Config
from softgauge.config.tag import TagSettings
from softgauge.maintenance import MaintenanceEvent
from softgauge.store.store import Store
from softgauge_connectors.times import EARLIEST

Scale = dict[str, Any]
Bases = Mapping[str, list[Any]]
"""What models know each tag by: its first name, and its unit, scale and offset as they were first written.

A rename or a respelling leaves it as it is, and so costs no model.
"""


def stored_scales(store: Store) -> dict[str, Scale]:
    """Format 1 has no basis, and its models know a tag by its settings."""
    return {
        name: {"basis": [name, scale["unit"], *(scale["scaling"] or (1.0, 0.0))], "eras": []} | scale
        for name, scale in (store.metadata("scales") or {}).items()
    }


def next_scales(config: Config, known: Mapping[str, Scale]) -> dict[str, Scale]:
    """Give the scales under a config. An era that it ends has no `until` yet."""
    scales, taken = dict(known), {scale["basis"][0] for scale in known.values()}
    for name, tag in config.tags.items():
        old, new = known.get(name), _describe(tag)
        if old is None:
            first_name = name
            while first_name in taken:  # by a tag that has been renamed
                first_name += "+"
            scales[name] = new | {"basis": [first_name, tag.unit, tag.scale, tag.offset], "eras": []}
        elif _rescaled(old, new):
            bases = (era["basis"] for era in old["eras"] if not _rescaled(era, new))
            ended = {key: value for key, value in old.items() if key != "eras"}
            basis = next(bases, [old["basis"][0], tag.unit, tag.scale, tag.offset])
            scales[name] = new | {"basis": basis, "eras": [*old["eras"], ended]}
        else:
            scales[name] = old | {key: value for key, value in new.items() if value or key == "range"}
    return scales


def changes_scale(scale: Scale) -> bool:
    return bool(scale["eras"]) and "until" not in scale["eras"][-1]


def comes_back(scale: Scale) -> bool:
    """Say whether the tag has been in this scale before."""
    return any(era["basis"] == scale["basis"] for era in scale["eras"])


def mask_other_eras(store: Store, tag: str, scale: Scale) -> None:
    """End the last era, and mask the readings and lab results of those that are not in the new scale."""
    span, after = store.readings.span(tag), EARLIEST
    sampled = [result.sampled_at for result in store.lab_results(tag)]
    for era in scale["eras"]:
        until = era.setdefault("until", max(after, *(span or ()), *sampled, EARLIEST))
        if era["basis"] == scale["basis"]:
            for number in era.pop("marks", ()):
                store.remove_event(number)
        elif "marks" not in era:
            marks = []
            if span and (start := max(after + 1, span[0])) <= until:
                marks.append(MaintenanceEvent("outage", tag, start, until))
            if any(after < time <= until for time in sampled):
                marks.append(MaintenanceEvent("recalibration", tag, until + 1, until + 1))
            era["marks"] = [store.add_event(mark) for mark in marks]
        after = until


def _describe(tag: TagSettings) -> Scale:
    return {
        "unit": tag.unit,
        "range": tag.range and list(tag.range),
        "scaling": tag.source and [tag.scale, tag.offset],
    }


def _rescaled(old: Scale, new: Scale) -> bool:
    """A first unit or a first source is no change, and nor is another unit beside the same range."""
    if old["scaling"] and new["scaling"] and old["scaling"] != new["scaling"]:
        return True
    same_range = old["range"] and old["range"] == new["range"]
    return bool(old["unit"] and new["unit"] and not same_range and _plain(old["unit"]) != _plain(new["unit"]))


def _plain(unit: str) -> str:
    """Spell `wt %` as `%`, and `g/cm³` as `g/cm3`."""
    return re.sub(r"\s|\^|wt\.?", "", unicodedata.normalize("NFKC", unit))
