"""One subscription to a source's nodes, which retries the missing ones and notices its own silence."""

import asyncio
import math
import time
from collections.abc import Callable, Container, Sequence
from typing import Any

from asyncua import ua

from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.opcua.faults import LinkFault, is_good
from softgauge_connectors.opcua.login import SESSION_TIMEOUT
from softgauge_connectors.opcua.session import Session

Samples = Sequence[tuple[int, ua.DataValue]]
"""Values, each with the position of its tag."""

_RETRY_SECONDS = 3
_FULL = "the server will watch no more tags, so some are read only once a period; set poll = true"


class Subscription:
    def __init__(
        self,
        session: Session,
        nodes: Sequence[ua.NodeId | None],
        interval: int,
        take: Callable[[Samples], None],
    ) -> None:
        self._session, self._nodes, self._interval, self._take = session, nodes, interval, take
        self._id = 0
        self._items: dict[int, int] = {}
        self._dead: set[int] = set()
        self._keep_alive = 0.0
        self._heard = time.monotonic()

    async def create(self) -> None:
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=self._interval,
            RequestedMaxKeepAliveCount=math.ceil(1000 / self._interval),
            RequestedLifetimeCount=math.ceil(SESSION_TIMEOUT / self._interval) + 3,
            MaxNotificationsPerPublish=1000,
            PublishingEnabled=True,
        )
        granted = await self._session.services.create_subscription(wanted, self._notified)
        self._id, self._heard = granted.SubscriptionId, time.monotonic()
        self._keep_alive = granted.RevisedPublishingInterval * granted.RevisedMaxKeepAliveCount / 1000

    async def run(self, patience: float, failing: Container[int], fault_log: FaultLog) -> None:
        """Raise once the server's keep-alive message is `patience` seconds overdue.

        A `failing` tag is not added until it is good, since some servers wait for its device to add it.
        """
        while time.monotonic() - self._heard < 2 * self._keep_alive + patience:
            try:
                await self._monitor(failing)
            except ua.uaerrors.BadTooManyMonitoredItems:
                fault_log.failed("subscription", _FULL)
            else:
                fault_log.cleared("subscription")
            await asyncio.sleep(_RETRY_SECONDS)
        raise LinkFault(
            "the server answers but its subscription went silent; if this recurs, set poll = true"
        )

    def lose(self, position: int) -> None:
        """Watch a node anew: one that is deleted and added again does not always revive its old item."""
        if position in self._items:
            self._dead.add(self._items.pop(position))

    async def _monitor(self, failing: Container[int]) -> None:
        dead, self._dead = list(self._dead), set()
        await self._session.batched("MaxMonitoredItemsPerCall", self._delete_items, dead)
        missing = [
            at
            for at, node in enumerate(self._nodes)
            if node is not None and at not in self._items and at not in failing
        ]
        results = await self._session.batched("MaxMonitoredItemsPerCall", self._create_items, missing)
        for position, result in zip(missing, results, strict=True):
            if is_good(result.StatusCode):
                self._items[position] = result.MonitoredItemId
        if any(result.StatusCode.value == ua.StatusCodes.BadTooManyMonitoredItems for result in results):
            raise ua.uaerrors.BadTooManyMonitoredItems

    async def _create_items(self, positions: Sequence[int]) -> Any:
        items = [
            ua.MonitoredItemCreateRequest(
                ItemToMonitor=ua.ReadValueId(NodeId=self._nodes[position], AttributeId=ua.AttributeIds.Value),
                MonitoringMode=ua.MonitoringMode.Reporting,
                RequestedParameters=ua.MonitoringParameters(
                    ClientHandle=position + 1,
                    SamplingInterval=self._interval,
                    QueueSize=1,
                    DiscardOldest=True,
                ),
            )
            for position in positions
        ]
        return await self._session.services.create_monitored_items(
            ua.CreateMonitoredItemsParameters(self._id, ua.TimestampsToReturn.Both, items)
        )

    async def _delete_items(self, items: Sequence[int]) -> Any:
        wanted = ua.DeleteMonitoredItemsParameters(self._id, list(items))
        return await self._session.services.delete_monitored_items(wanted)

    def _notified(self, result: ua.PublishResult) -> None:
        self._heard = time.monotonic()
        for notification in result.NotificationMessage.NotificationData or []:
            if isinstance(notification, ua.DataChangeNotification):
                self._take([(item.ClientHandle - 1, item.Value) for item in notification.MonitoredItems])
