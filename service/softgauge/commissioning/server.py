"""Brings an OPC UA server's tags into a draft config."""

from collections import Counter
from collections.abc import Sequence

from softgauge.commissioning.draft import DraftTag
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.opcua.browse import ServerTag


def label_tags(tags: Sequence[ServerTag]) -> dict[str, DraftTag]:
    """Call each tag by as much of the end of its path as sets it apart, or else by its id."""
    endings = Counter(ending for tag in tags for ending in _endings(tag))
    return {
        next((ending for ending in _endings(tag) if endings[ending] == 1), tag.node): _draft(tag)
        for tag in tags
    }


def attach_nodes(drafts: dict[str, DraftTag], tags: Sequence[ServerTag]) -> None:
    """Give a column the node of the one server tag that has its name, and that tag's own unit and range."""
    named: dict[str, list[ServerTag]] = {}
    for tag in tags:
        for name in {fold(name) for name in (*_endings(tag), tag.node, tag.node.partition(";s=")[2])}:
            named.setdefault(name, []).append(tag)
    for label, draft in drafts.items():
        if len(found := named.get(fold(label), [])) == 1:
            tag = found[0]
            draft.node, draft.unit, draft.range = tag.node, tag.unit or draft.unit, tag.range or draft.range


def _endings(tag: ServerTag) -> list[str]:
    return [".".join(tag.path[start:]) for start in reversed(range(len(tag.path)))]


def _draft(tag: ServerTag) -> DraftTag:
    return DraftTag(tag.description, node=tag.node, unit=tag.unit, range=tag.range)
