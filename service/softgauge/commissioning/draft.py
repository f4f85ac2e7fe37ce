"""A config in the making, and its text with comments."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from softgauge_connectors.times import format_duration

SOURCE = "dcs"
_MOST_SPARE = 100


@dataclass
class DraftTag:
    remark: str = ""
    column: str | None = None
    node: str | None = None
    unit: str = ""
    range: tuple[float, float] | None = None
    max_age: int | None = None


@dataclass
class Draft:
    """One sensor. Tags go by the names that the files or the server give them."""

    tags: dict[str, DraftTag]
    target: str
    inputs: dict[str, str] = field(default_factory=dict)
    """Each with the reason for it."""
    period: int = 60_000
    running: tuple[str, float] | None = None
    """A tag, and the value above which the plant runs."""
    perhaps_running: tuple[str, float] | None = None
    source: Mapping[str, object] | None = None
    lab: dict[str, object] = field(default_factory=dict)
    history: Mapping[str, object] = field(default_factory=dict)
    """The options that the files were read with."""
    model: str = "de-lstm"
    horizon: int = 0

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys([self.target, *self.inputs, *(self.running[:1] if self.running else ())]))


def plain_names(labels: Collection[str]) -> dict[str, str]:
    """Give each tag a name of its own that is easy in a URL, a metric and a shell."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for label in labels:
        stem = re.sub(r"[\W_]*\W[\W_]*", "_", unicodedata.normalize("NFKC", label)).strip("_")[-60:] or "tag"
        name, count = stem, 1
        while name.casefold() in taken or (name != label and name in labels):
            count += 1
            name = f"{stem}_{count}"
        names[label] = name
        taken.add(name.casefold())
    return names


def write_config(drafts: Sequence[Draft], timezone: str) -> str:
    """A target's tag is written as its own draft describes it."""
    tags = drafts[0].tags | {draft.target: draft.tags[draft.target] for draft in drafts}
    used = dict.fromkeys(label for draft in drafts for label in draft.used)
    spare = [label for label in tags if label not in used]
    names = plain_names([*used, *spare[:_MOST_SPARE]])
    lines = [
        "# Proposed by softgauge init. Check each line against what you know of the plant.",
        "",
        "[plant]",
        _line("timezone", timezone, "of times that are written with no offset"),
        "",
        "[service]",
        _line("listen", "127.0.0.1:8000"),
        _line("state_dir", "state", "readings, forecasts and models; relative to this file"),
        "",
        *_history(drafts[0]),
        *_source(drafts[0]),
        "",
        *(line for draft in drafts for line in (*_sensor(draft, names), "")),
        "# A reading outside its tag's range counts as bad. The meter's own span is the best range.",
    ]
    for label in used:
        lines += [*_tag(names[label], tags[label]), ""]
    if spare:
        lines += ["# Not used. To try one, uncomment its table and add it to the sensor's inputs."]
    for label in spare[:_MOST_SPARE]:
        lines += [*(f"# {line}" for line in _tag(names[label], tags[label])), ""]
    if len(spare) > _MOST_SPARE:
        lines += [f"# {len(spare) - _MOST_SPARE:,} more tags are left out.", ""]
    return "\n".join(lines)


def _history(draft: Draft) -> Iterator[str]:
    if draft.history:
        yield "[[history]]  # how to read history files"
        yield _line("files", "*", "narrow this if other files have another layout")
        yield from (*(_line(key, value) for key, value in draft.history.items()), "")


def _source(draft: Draft) -> Iterator[str]:
    if draft.source:
        yield f"[sources.{SOURCE}]"
        yield from (_line(key, value) for key, value in draft.source.items() if value)
        return
    yield "# A tag with no source is pushed over HTTP. To read an OPC UA server, uncomment this table and"
    yield f'# give each tag source = "{SOURCE}" and the node that softgauge browse prints for it.'
    yield from (f"# [sources.{SOURCE}]", '# kind = "opcua"', '# url = "opc.tcp://HOST:4840"')


def _sensor(draft: Draft, names: dict[str, str]) -> Iterator[str]:
    model, horizon = draft.model, draft.horizon
    yield f"[sensors.{_key(names[draft.target])}]"
    inferential = model == "inferential"
    networks = "emd-lstm was made for ash, and de-lstm for underflow"
    yield _line("model", model, "estimated from the inputs and the laboratory" if inferential else networks)
    yield _line("target", names[draft.target])
    yield "inputs = [" if draft.inputs else "inputs = []  # tags that move before the target does help most"
    if draft.inputs:
        yield from (f"    {_value(names[label])},{_comment(why)}" for label, why in draft.inputs.items())
        yield "]"
    yield _line("period", format_duration(draft.period), "one forecast for each")
    if horizon:
        yield _line("horizon", format_duration(horizon), "how far ahead")
    if draft.lab:
        guessed = "the delay from sample to report is a guess" if "delay" in draft.lab else ""
        yield _line("lab", draft.lab, guessed)
    if draft.period > 60_000 and not inferential:
        yield _line(
            "fine_tune_every", format_duration(60 * draft.period), "60 rows, as an hour has of minutes"
        )
    tag, limit = draft.running or draft.perhaps_running or ("", 0)
    condition = {"tag": names.get(tag, "TAG"), "above": limit}
    line = _line("running", condition, "no forecasts or learning while the plant stands")
    yield line if draft.running else f"# {line}"
    yield "# spec = [LOW, HIGH]  # product limits; each a number or a tag"


def _tag(name: str, tag: DraftTag) -> Iterator[str]:
    yield f"[tags.{_key(name)}]{_comment(tag.remark)}"
    if tag.column not in (None, name):
        yield _line("column", tag.column, "its name in history files")
    if tag.node:
        yield from (_line("source", SOURCE), _line("node", tag.node))
    if tag.unit:
        yield _line("unit", tag.unit)
    if tag.range:
        yield _line("range", list(tag.range))
    if tag.max_age:
        yield _line("max_age", format_duration(tag.max_age), "logged seldom, so a reading stands this long")


def _line(key: str, value: object, remark: str = "") -> str:
    return f"{key} = {_value(value)}{_comment(remark)}"


def _comment(text: str) -> str:
    return "  # " + "".join(letter if letter.isprintable() else " " for letter in text) if text else ""


def _key(name: str) -> str:
    return name if name.isascii() else _value(name)


def _value(value: object) -> str:
    """JSON spells strings and numbers as TOML does, but for the one character that it leaves bare."""
    if isinstance(value, dict):
        return "{ " + ", ".join(_line(key, each) for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return f"{value:.0f}" if whole else json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
