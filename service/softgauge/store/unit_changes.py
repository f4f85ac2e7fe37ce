"""Notice when a tag's unit or scaling changes, since its stored readings are then in another scale."""

import logging
from collections.abc import Mapping

from softgauge.config import Config
from softgauge.maintenance import MaintenanceEvent
from softgauge.store import Store

log = logging.getLogger(__name__)


def note_scales(config: Config, store: Store) -> None:
    """Mask such a tag's readings so far, and its lab results."""
    known = store.metadata("scales") or {}
    scales = {
        name: {
            "unit": tag.unit,
            "range": tag.range and list(tag.range),
            "scaling": tag.source and [tag.scale, tag.offset],
        }
        for name, tag in config.tags.items()
    }
    if known | scales == known:
        return
    with store.transaction():
        for name in scales.keys() & known.keys():
            if _rescaled(known[name], scales[name]) and (span := store.readings.span(name)):
                log.warning(
                    "tag %s has a new unit or scaling, so its readings so far are masked; if they are still "
                    "right, withdraw its marks with DELETE /v1/maintenance/<id>",
                    name,
                )
                store.add_event(MaintenanceEvent("outage", name, *span))
                store.add_event(MaintenanceEvent("recalibration", name, span[1], span[1]))
        store.set_metadata("scales", known | scales)


def _rescaled(old: Mapping[str, object], new: Mapping[str, object]) -> bool:
    """A first unit or a first source is no change, and nor is a unit spelled anew beside the same range."""
    changed = {key for key in new if old[key] and new[key] and old[key] != new[key]}
    return "scaling" in changed or ("unit" in changed and not (old["range"] and old["range"] == new["range"]))
