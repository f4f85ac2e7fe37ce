"""A server's tags, found by walking its folders."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from asyncua import ua

from softgauge_connectors.errors import InputError
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.faults import is_good, status_name
from softgauge_connectors.opcua.node_id import parse_node
from softgauge_connectors.opcua.session import Session, visit
from softgauge_connectors.opcua.settings import ClientSettings

MOST_NODES = 200_000
_PAGE = 1000


@dataclass(frozen=True)
class ServerTag:
    node: str
    """The id, ready to paste into a config."""
    path: tuple[str, ...]
    """The folders above it, then its own name."""
    description: str
    unit: str
    range: tuple[float, float] | None
    value: float | None
    """None where the server gave no number."""
    type: str
    status: str


@dataclass
class _Found:
    node: ua.NodeId
    path: tuple[str, ...]
    is_variable: bool
    properties: dict[str, ua.NodeId] = field(default_factory=dict)


def list_tags(
    settings: ClientSettings, certificates: Certificates, words: Sequence[str] = (), under: str | None = None
) -> list[ServerTag]:
    """List the variables that hold one number or Boolean, in order of path.

    Each of `words` must be in the path, id or description, in any letter case. `under` is the id of the
    folder to start from.
    """
    try:
        parse_node(under := under or f"i={ua.ObjectIds.ObjectsFolder}")
    except ValueError as error:
        raise InputError(str(error)) from None

    async def search() -> list[ServerTag]:
        async with visit(settings.url, settings, certificates) as session:
            top = session.resolve(under)
            (kind,) = await session.read([top], ua.AttributeIds.NodeClass)
            if not is_good(kind.StatusCode):
                raise InputError(f"{under}: {session.explain(under, kind.StatusCode)}")
            return await _describe(session, await _walk(session, top), [word.casefold() for word in words])

    return sorted(asyncio.run(search()), key=lambda tag: tag.path)


async def _walk(session: Session, top: ua.NodeId) -> list[_Found]:
    seen = {top: _Found(top, (), False)}
    waiting = [top]
    while waiting:
        batch, waiting = waiting[:_PAGE], waiting[_PAGE:]
        listings = await session.batched("MaxNodesPerBrowse", partial(_children, session), batch)
        for parent, children in zip(map(seen.__getitem__, batch), listings, strict=True):
            for child in children:
                node = ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex)
                if parent.is_variable and child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasProperty):
                    parent.properties[child.BrowseName.Name] = node
                elif child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasHistoricalConfiguration):
                    continue
                elif node.NamespaceIndex and node not in seen:  # namespace 0 is the server's own workings
                    path = (*parent.path, child.DisplayName.Text or child.BrowseName.Name)
                    seen[node] = _Found(node, path, child.NodeClass == ua.NodeClass.Variable)
                    waiting.append(node)
        if len(seen) > MOST_NODES:
            raise InputError(f"the server has over {MOST_NODES} nodes; give a folder's id with --under")
    return [found for found in seen.values() if found.is_variable]


async def _children(session: Session, nodes: Sequence[ua.NodeId]) -> list[list[ua.ReferenceDescription]]:
    wanted = [
        ua.BrowseDescription(
            NodeId=node,
            BrowseDirection=ua.BrowseDirection.Forward,
            ReferenceTypeId=ua.NodeId(ua.ObjectIds.HierarchicalReferences),
            IncludeSubtypes=True,
            NodeClassMask=ua.NodeClass.Object | ua.NodeClass.Variable,
            ResultMask=ua.BrowseResultMask.All,
        )
        for node in nodes
    ]
    children = []
    asked = ua.BrowseParameters(RequestedMaxReferencesPerNode=_PAGE, NodesToBrowse=wanted)
    for result in await session.services.browse(asked):
        references = list(result.References or [])
        while result.ContinuationPoint:
            more = ua.BrowseNextParameters(
                ReleaseContinuationPoints=False, ContinuationPoints=[result.ContinuationPoint]
            )
            (result,) = await session.services.browse_next(more)
            references += result.References or []
        children.append(None if result.StatusCode.name == "BadNoContinuationPoints" else references)
    if len(nodes) == 1:
        return [children[0] or []]
    # A server has few continuation points, so the large folders that got none are asked for one at a time.
    return [
        (await _children(session, [node]))[0] if found is None else found
        for node, found in zip(nodes, children, strict=True)
    ]


async def _describe(session: Session, variables: list[_Found], words: list[str]) -> list[ServerTag]:
    async def values(nodes: list[ua.NodeId | None], attribute: ua.AttributeIds) -> list[Any]:
        return [sample.Value.Value for sample in await session.read(nodes, attribute)]

    notes = await values([found.node for found in variables], ua.AttributeIds.Description)
    matches = []
    for found, note in zip(variables, notes, strict=True):
        text, description = session.format(found.node), getattr(note, "Text", None) or ""
        haystack = f"{'/'.join(found.path)} {text} {description}".casefold()
        if all(word in haystack for word in words):
            matches.append((found, text, description))
    samples = await session.read([found.node for found, _, _ in matches])
    units, ranges = [
        await values([found.properties.get(name) for found, _, _ in matches], ua.AttributeIds.Value)
        for name in ("EngineeringUnits", "EURange")
    ]
    return [
        ServerTag(
            text,
            found.path,
            description,
            unit=(unit.DisplayName.Text or "") if isinstance(unit, ua.EUInformation) else "",
            range=(span.Low, span.High) if isinstance(span, ua.Range) and span.Low < span.High else None,
            value=None if sample.Value.Value is None else float(sample.Value.Value),
            type=sample.Value.VariantType.name,
            status=status_name(sample.StatusCode),
        )
        for (found, text, description), sample, unit, span in zip(
            matches, samples, units, ranges, strict=True
        )
        if isinstance(sample.Value.Value, int | float | None)
    ]
