"""Thirty simulated days through a real service, fine-tuning every hour."""

import psutil
import pytest

from softgauge.simulator import Washery, operate
from tests.service.harness import TAGS, Served, rows, timed, write_config


@pytest.mark.soak
def test_thirty_days_leave_memory_handles_and_disk_flat(tmp_path):
    values = operate(Washery(3), 30 * 1440)
    readings = timed({tag: values[tag] for tag in TAGS})
    retention = 'retention = "5d"\npath_retention = "1d"\naudit_retention = "5d"'
    days = []
    with Served(write_config(tmp_path, service=retention)) as served:
        process = psutil.Process(served.process.pid)
        for day in range(30):
            for minute in range(day * 1440, (day + 1) * 1440, 30):
                served.push(rows(readings, minute, minute + 30)).raise_for_status()
                served.http.get("/v1/sensors/ash/history").raise_for_status()
                served.http.get("/metrics").raise_for_status()
            family = [process, *process.children()]
            disk = sum(path.stat().st_size for path in (tmp_path / "state").rglob("*.s*"))
            days.append(
                (sum(each.memory_info().rss for each in family), sum(each.num_fds() for each in family), disk)
            )
        assert served.http.get("/v1/sensors/ash").json()["scores"]["skill"] > 0.3
    # The buffer is full after two weeks.
    (memory, handles, disk), (memory_after, handles_after, disk_after) = days[16], days[29]
    print(f"day 17: {days[16]}, day 30: {days[29]}")
    assert memory_after < 1.03 * memory
    assert handles_after <= handles + 1
    assert disk_after < 1.1 * disk
