"""What our server tells a subscriber, where asyncua departs from OPC UA Part 4."""

import numpy as np
from asyncua import ua
from asyncua.server.index_range import read_index_range
from asyncua.server.monitored_item_service import MonitoredItemService, MonitoredItemValues


class MonitoredItems(MonitoredItemService):  # type: ignore[misc]
    async def datachange_callback(
        self, handle: int, value: ua.DataValue, error: ua.StatusCode | None = None
    ) -> None:
        """Give only the part of an array that was asked for."""
        wanted = self._monitored_items[self._monitored_datachange[handle]].read_value_id
        if wanted.IndexRange and not error:
            value = read_index_range(value, wanted.IndexRange)
        await super().datachange_callback(handle, value, error)

    def _is_deadband_exceeded(self, values: MonitoredItemValues, wanted: ua.DataChangeFilter) -> bool:
        """A deadband holds back only a small move of a number, never a change of status (7.17.2)."""
        old, new = values.get_old_datavalue(), values.get_current_datavalue()
        if wanted.DeadbandType != ua.DeadbandType.Absolute or old is None or old.StatusCode != new.StatusCode:
            return True
        before, after = np.asarray(old.Value.Value), np.asarray(new.Value.Value)
        if before.shape != after.shape or not {before.dtype.kind, after.dtype.kind} <= set("iuf"):
            return True
        return bool((abs(after - before) > wanted.DeadbandValue).any())
