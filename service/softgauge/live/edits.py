"""What an edit of the config changes, in words. `check` and a reload both say this first."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from softgauge.config import Config
from softgauge.live.connections import wiring
from softgauge.store import Store
from softgauge_connectors.finding import Finding


def last_served(store: Store, config: Config) -> Config | None:
    """Give the config that the service last ran with, as the audit trail has it."""
    if not (spelled := store.audit.last_config()):
        return None
    gauges = spelled.get("gauges", {})
    spelled["tags"] = {name: tag for name, tag in spelled.get("tags", {}).items() if name not in gauges}
    spelled["service"] = spelled.get("service", {}) | {"state_dir": config.service.state_dir}
    try:
        return Config.model_validate(spelled)
    except ValidationError:
        return None


def edits(old: Config, new: Config) -> Iterator[Finding]:
    """Give each table that differs, and each connection that will be made anew."""
    before, after = _tables(old), _tables(new)
    for table in before | after:
        if table not in after or table not in before:
            yield Finding("ok", table, "is new" if table in after else "is gone")
        elif before[table] != after[table] and (
            keys := list(_changes(_dump(before[table]), _dump(after[table])))
        ):
            yield Finding("ok", table, "; ".join(keys))
    wired = wiring(old)
    for table, wires in wiring(new).items():
        if wired.get(table, wires) != wires:
            yield Finding("ok", table, "a reload starts it anew")


def needs_restart(old: Config, new: Config) -> list[str]:
    """Name the settings that differ, and that the running process cannot change."""

    def fixed(config: Config) -> dict[str, object]:
        service = config.service
        keys = {"listen": service.listen, "state_dir": service.state_dir, "clock": service.clock}
        keys |= {"tls": service.tls is None}
        return {f"service.{key}": value for key, value in keys.items()} | {"training": _dump(config.training)}

    return [key for key, value in fixed(new).items() if fixed(old)[key] != value]


def _tables(config: Config) -> dict[str, BaseModel]:
    tables: dict[str, BaseModel] = {}
    for section, value in config:
        tables |= (
            {f"{section}.{name}": each for name, each in value.items()}
            if isinstance(value, dict)
            else {section: value}
        )
    return tables


def _dump(table: BaseModel) -> dict[str, Any]:
    return table.model_dump(mode="json")


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _changes(before, after, f"{prefix}{key}.")
        elif before != after:
            yield f"{prefix}{key} goes from {_spell(before)} to {_spell(after)}"


def _spell(value: object) -> str:
    return "none" if value is None else "a table" if isinstance(value, dict) else orjson.dumps(value).decode()
