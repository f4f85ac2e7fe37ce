"""`softgauge init`: a commented config, from history files, an OPC UA server or both."""

import os
import shlex
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from softgauge.cli.files import Files, Lab, takes_files
from softgauge.cli.inspecting import find_tag
from softgauge.cli.servers import PASSWORD, Security, User, find_servers
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options, find_zone
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.times import format_duration, parse_duration, to_datetime

if TYPE_CHECKING:
    from softgauge.commissioning.draft import Draft
    from softgauge.commissioning.trial import Outcome
    from softgauge_connectors.history.reader import FileReadings
    from softgauge_connectors.opcua.browse import ServerTag

_HORIZONS = {"emd-lstm": 16, "de-lstm": 60}
"""In minutes, where there is no history to try horizons on."""
_NO_FILES = Files((), Options())


@takes_files
def init(
    files: Files = _NO_FILES,
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="TAG", help="The tag to forecast; may be repeated."),
    ] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="TAG", help="Use this input; may be repeated.")
    ] = None,
    model: Annotated[
        Literal["emd-lstm", "de-lstm", "inferential"] | None,
        typer.Option(help="The network; inferential for a target with no meter."),
    ] = None,
    lab: Lab = None,
    horizon: Annotated[str | None, typer.Option(help="How far ahead, such as 16min.")] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Take tags from this OPC UA server.")
    ] = None,
    under: Annotated[
        str | None, typer.Option(metavar="NODE", help="The id of a folder on the server.")
    ] = None,
    security: Security = None,
    user: User = None,
    out: Annotated[Path, typer.Option(metavar="CONFIG", help="The file to write.")] = Path("plant.toml"),
) -> None:
    """Write a commented config, with inputs, horizon and period chosen by trial. It needs --timezone."""
    if not (files.paths or server):
        raise InputError("give history files, --server opc.tcp://HOST:PORT, or both")
    if not (timezone := files.options.timezone):
        raise InputError("give the plant's time zone, as --timezone Asia/Shanghai or --timezone UTC")
    if (lab or model == "inferential") and not (lab and files.paths):
        raise InputError(
            "a sensor is proposed from laboratory results with both history files and --lab FILE"
        )
    zone = find_zone(timezone)
    if out.exists():
        raise InputError(f"{out} is there already; remove it, or name another file with --out")
    from softgauge.commissioning.draft import Draft, write_config
    from softgauge.commissioning.proposal import guess_model
    from softgauge.config.history import given
    from softgauge.engine.recording import describe_recordings
    from softgauge_connectors.history.reader import read_exports

    ahead = _horizon(horizon)
    listed = _list_tags(server, under, security, user, out.parent) if server else []
    drafts: dict[str, Draft] = {}
    outcomes: dict[str, Outcome] = {}
    if files.paths:
        history = read_exports(files.paths, files.options)
        print(history.summary(), *describe_recordings(history.series), sep="\n")
    named: Sequence[str | None] = targets if targets else (None,)
    for name in named:
        if files.paths:
            draft, outcome = _from_history(history, files, lab, name, inputs, model, ahead)
            outcomes[draft.target] = outcome
        else:
            from softgauge.commissioning.server import label_tags

            draft = Draft(tags := label_tags(listed), _target(name, tags))
            draft.model = model or guess_model(draft.target)
            draft.horizon = ahead or _HORIZONS[draft.model] * draft.period
            _use(inputs, draft)
        if server:
            from softgauge.commissioning.server import attach_nodes

            if files.paths:
                attach_nodes(draft.tags, listed)
            source = {"kind": "opcua", "url": server, "security": security, "user": user}
            draft.source = source | {"password": user and {"env": PASSWORD}}
        draft.history = {key: value for key, value in given(files.options).items() if key != "timezone"}
        drafts[draft.target] = draft
    _save(out, write_config(list(drafts.values()), timezone))
    for draft in drafts.values():
        _say_what_was_written(out, draft, outcomes[draft.target].notes if outcomes else [])
    starts, words = [each.start for each in outcomes.values()], ["check", str(out)]
    if starts and None not in starts:
        start = to_datetime(max(filter(None, starts))).astimezone(zone)
        trial = ["--from", f"{start:%Y-%m-%dT%H:%M:%S}".removesuffix(":00")]
        trial += ["--out", "backtest", *(f"--lab={path}" for path in lab or ())]
        words = ["backtest", str(out), *map(str, files.paths), *trial]
    line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    print(f"Read it through, then try it:\n  softgauge {line}")


def _from_history(
    history: "FileReadings",
    files: Files,
    lab: list[Path] | None,
    target: str | None,
    inputs: list[str] | None,
    model: str | None,
    horizon: int,
) -> "tuple[Draft, Outcome]":
    from softgauge.commissioning import lab_proposal
    from softgauge.commissioning.proposal import propose
    from softgauge.commissioning.trial import Outcome, try_draft

    if lab:
        column, samples = lab_proposal.read_samples(lab, files.lab_options, target)
        target = target or column or "quality"
        model = model or (None if fold(target) in map(fold, history.series) else "inferential")
    if target and model == "inferential":
        draft = lab_proposal.propose_inferential(history.series, history.units, target, samples)
    else:
        draft = propose(history.series, history.units, _target(target, history.series))
    draft.model, draft.horizon = model or draft.model, horizon
    draft.lab = lab_proposal.lab_table(column, samples) if lab else {}
    _use(inputs, draft)
    if model == "inferential":
        return draft, Outcome(lab_proposal.trial_start(samples, history.series), [])
    return draft, try_draft(draft, history.series, choose=not inputs)


def _use(inputs: list[str] | None, draft: "Draft") -> None:
    if inputs:
        chosen = (find_tag(name, draft.tags) for name in inputs)
        draft.inputs = {name: draft.inputs.get(name, "") for name in chosen if name != draft.target}


def _target(name: str | None, known: Collection[str]) -> str:
    from softgauge.commissioning.proposal import guess_target

    if name:
        return find_tag(name, known)
    print(f"No --target was given, so {guess_target(known)} is a guess.")
    return guess_target(known)


def _list_tags(
    url: str, under: str | None, security: str | None, user: str | None, folder: Path
) -> "list[ServerTag]":
    from softgauge_connectors.opcua.browse import list_tags
    from softgauge_connectors.opcua.certificates import Certificates

    if "://" not in url:
        raise InputError(f"--server takes a URL such as opc.tcp://HOST:4840, not {url!r}")
    (settings,) = find_servers(url, security, user)[0].values()
    if not (tags := list_tags(settings, Certificates(folder / "state"), under=under)):
        raise InputError(f"{url} shows no tags with numbers; check --under and --user")
    return tags


def _horizon(text: str | None) -> int:
    try:
        return parse_duration(text) if text else 0
    except ValueError as error:
        raise InputError(f"--horizon: {error}") from None


def _save(out: Path, text: str) -> None:
    """Leave a config only if it loads."""
    from softgauge.config import load_config

    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    try:
        load_config(out)
    except InputError:
        out.unlink()
        raise


def _say_what_was_written(out: Path, draft: "Draft", notes: list[str]) -> None:
    print(f"Wrote {out}: a sensor for {draft.target} from {', '.join(draft.inputs) or 'its own past'}.")
    if draft.horizon:
        print(f"  It looks {format_duration(draft.horizon)} ahead, every {format_duration(draft.period)}.")
    for note in notes:
        print(f"  {note}")
    if delay := draft.lab.get("delay"):
        print(
            f"  The results have no reporting times, so each is taken to come after {delay}; set lab.delay."
        )
    if draft.running:
        print("  The plant is taken to run while {} is above {:g}.".format(*draft.running))
    if draft.source and (lost := [label for label in draft.used if not draft.tags[label].node]):
        print(
            f"  No one tag on the server is named as {', '.join(lost)}; find the nodes with softgauge browse."
        )
