"""Notice when a tag's unit or scaling changes, since its stored readings are then in another scale."""

import logging

from softgauge.config import Config
from softgauge.marks import Mark
from softgauge.store import Store

log = logging.getLogger(__name__)


def note_scales(config: Config, store: Store) -> None:
    """Mask such a tag's readings so far, and its lab results. A first unit or a first source is no change."""
    known = store.note("scales") or {}
    scales = {name: [tag.unit, tag.source and [tag.scale, tag.offset]] for name, tag in config.tags.items()}
    changed = {name: scale for name, scale in scales.items() if known.get(name) != scale}
    if not changed:
        return
    with store.transaction():
        for name in changed.keys() & known.keys():
            differs = any(
                old and new and old != new for old, new in zip(known[name], changed[name], strict=True)
            )
            if differs and (span := store.readings.span(name)):
                log.warning(
                    "tag %s has a new unit or scaling, so its readings so far are not used again", name
                )
                store.add_mark(Mark("outage", name, *span))
                store.add_mark(Mark("recalibration", name, span[1], span[1]))
        store.set_note("scales", known | changed)
