"""A small exam on the simulated washery."""

from concurrent.futures import Future

from softgauge.config import load_config
from softgauge.engine.training.trainer import Inline
from softgauge.study.rows import split_history
from tests.service.harness import MINUTE, START, TAGS, write_config

SPLIT = 1500
SPLIT_TIME = START + SPLIT * MINUTE


def small_config(folder, network="hidden_units = 4, epochs = 1, batch_size = 256"):
    path = write_config(folder)
    path.write_text(path.read_text().replace("epochs = 6", network))
    return path


def small_exam(folder, readings, most=480):
    return split_history(load_config(small_config(folder)), "ash", readings, SPLIT_TIME, most)


def write_history(folder, readings):
    lines = [",".join(("time", *TAGS))]
    for row, time in enumerate(readings[TAGS[0]].time.astype("datetime64[ms]")):
        lines.append(",".join((f"{time}Z", *(f"{readings[tag].value[row]:.5f}" for tag in TAGS))))
    path = folder / "history.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


class Counting(Inline):
    """Counts its jobs. After `limit` of them it acts as Ctrl-C does, or with `hang` never ends another."""

    def __init__(self, limit=None, hang=False):
        self.count, self._limit, self._hang = 0, limit, hang

    def submit(self, *job):
        if self.count == self._limit:
            if self._hang:
                return Future()
            raise KeyboardInterrupt
        self.count += 1
        return super().submit(*job)
