"""Drop what is past its retention."""

from softgauge.config.service import ServiceSettings
from softgauge.store.store import Store
from softgauge.store.superseded import KEPT_FOR, prune_superseded
from softgauge_connectors.times import EARLIEST, HOUR


def prune(store: Store, settings: ServiceSettings, now: int) -> None:
    """`now` is the time of the newest reading that the clock has reached."""
    spans = (settings.retention, settings.path_retention, settings.audit_retention, KEPT_FOR)
    readings, paths, audit, _ = cutoffs = [store.hours.cutoff(span, now) for span in spans]
    store.readings.prune(readings)
    store.imports.prune(readings)
    store.forecasts.prune(readings, paths)
    store.audit.prune(audit)
    prune_superseded(store, now)
    store.hours.remove(EARLIEST, min(cutoffs) - HOUR)
