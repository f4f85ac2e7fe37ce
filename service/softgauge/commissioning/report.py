"""What `inspect` prints."""

from dataclasses import asdict
from datetime import tzinfo
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from softgauge.commissioning.leads import Lead
from softgauge.commissioning.profile import Profile
from softgauge_connectors.times import to_datetime

_COLUMNS = (
    "good",
    "bad",
    "period",
    "gaps",
    "longest",
    "flats",
    "longest",
    "min",
    "mean",
    "max",
    "at 0",
    "at top",
)


def format_time(time: int | None, zone: tzinfo | None) -> str | None:
    if time is None:
        return None
    moment = to_datetime(time).astimezone(zone) if zone else to_datetime(time).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if time % 1000 else "seconds")


def roughly(duration: int | None) -> str:
    if not duration:
        return "-"
    units = (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000))
    unit, size = next(((u, s) for u, s in units if duration >= 2 * s or duration == s), units[-1])
    return f"{round(duration / size, 1 if duration > size else 3):g}{unit}"


def format_lead(lead: Lead) -> str:
    when = (
        f"{'leads' if lead.by > 0 else 'follows'} by {roughly(abs(lead.by))}" if lead.by else "moves with it"
    )
    return f"{when}, correlation {lead.correlation:+.2f}"


def as_document(
    profiles: dict[str, Profile], zone: tzinfo | None, leads: list[Lead] | None
) -> dict[str, Any]:
    """Durations are in seconds."""
    tags = {}
    for name, profile in profiles.items():
        facts = asdict(profile)
        facts |= {key: format_time(facts[key], zone) for key in ("first", "last")}
        facts |= {key: facts[key] and facts[key] / 1000 for key in ("period", "longest_gap", "longest_flat")}
        tags[name] = facts
    if leads is None:
        return {"tags": tags}
    return {"tags": tags, "leads": [asdict(lead) | {"by": lead.by / 1000} for lead in leads]}


def print_profiles(profiles: dict[str, Profile], zone: tzinfo | None) -> None:
    times = [time for each in profiles.values() for time in (each.first, each.last) if time is not None]
    if times:
        span = f"From {format_time(min(times), zone)} to {format_time(max(times), zone)}"
        print(f"{span} ({roughly(max(times) - min(times))}){'' if zone else ', as written'}\n")
    table = Table("tag", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in _COLUMNS:
        table.add_column(heading, justify="right")
    for name, each in profiles.items():
        table.add_row(
            Text(name if name.isprintable() else repr(name)),
            *(f"{count:,}" for count in (each.good, each.bad)),
            roughly(each.period),
            *(
                f"{each.gaps:,}",
                roughly(each.longest_gap),
                f"{each.flat_stretches:,}",
                roughly(each.longest_flat),
            ),
            *("-" if value is None else f"{value:.5g}" for value in (each.min, each.mean, each.max)),
            *(f"{share:.1%}" if share >= 0.0005 else "-" for share in (each.at_zero, each.at_full_scale)),
        )
    Console(width=1000).print(table)  # A narrow terminal must wrap lines, not cut numbers short.


def print_leads(target: str, leads: list[Lead]) -> None:
    print(
        f"\nTags that move with {target}, clearest first:"
        if leads
        else f"\nNo tag clearly moves with {target}."
    )
    for lead in leads:
        print(f"  {lead.tag}: {format_lead(lead)}")
