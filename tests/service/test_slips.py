"""Random runs of edits, reloads, imports, undos, clock steps and kills lose nothing that was acknowledged.

A kill is a copy of the state folder, taken between two steps or at a rename inside one.
"""

import csv
import itertools
import os
import random
import shutil
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.live import clock
from softgauge.live.commands import change_model, describe_models
from softgauge.live.lab_results import add_lab_result
from softgauge.store import importing
from softgauge.store.importing import import_readings, undo_import
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import to_millis
from tests.service.harness import DAY, HOUR, MINUTE, START, TAGS, washery, write_config
from tests.service.live_plant import running

EDITS = [
    ('unit = "%", range = [5, 70]', 'unit = "wt%", range = [5, 70]'),
    ('unit = "g/cm3", range = [1.2, 1.8]', 'unit = "kg/l", range = [1, 2]'),
    ('"raw_ash"]', '"raw_ash", "feed_rate"]'),
    ('"960000ms"', '"10min"'),
    ("network =", "blend = false\nnetwork ="),
]
STEPS = {
    "push": 6,
    "late": 2,
    "edit": 6,
    "load": 3,
    "undo": 2,
    "step": 2,
    "rewind": 1,
    "lab": 2,
    "pin": 2,
    "kill": 2,
}


class Run:
    def __init__(self, folder, seed, monkeypatch):
        self.random, self.wall, self.monkeypatch = random.Random(seed), seed % 2, monkeypatch
        self.path = write_config(
            folder, clock="wall" if self.wall else "data", more='fine_tune_every = "99d"'
        )
        self.template, self.state = self.path.read_text(), folder / "state"
        self.edits, self.tag, self.sensor = frozenset(), "clean_ash", "ash"
        self.now, self.stack, self.values = START + 1439 * MINUTE, ExitStack(), itertools.count()
        self.readings = {
            START + m * MINUTE: value for m, value in enumerate(washery(2880)["clean_ash"][:1440])
        }
        """The first value that was acknowledged for each time, since the last rewind past it."""
        self.labs, self.pinned = set(), None
        for module in (clock, importing):
            monkeypatch.setattr(module, "wall_clock", lambda: self.now + 2000)
        self.start()

    def start(self):
        self.plant = self.stack.enter_context(running(self.path))
        self.cycle()

    def cycle(self):
        for forecast in self.plant.cycle():
            assert "failed" not in forecast.reasons
        self.plant.keep_up()

    def send(self, time):
        row = {tag: washery(2880)[tag][(time - START) // MINUTE % 2880] for tag in TAGS}
        value = row.pop("clean_ash") + next(self.values) * 1e-9
        self.plant.push(
            [Reading(tag, time, each) for tag, each in (row | {self.tag: value}).items()], leap=True
        )
        self.readings.setdefault(time, value)
        self.cycle()

    def push(self):
        for _ in range(self.random.randint(1, 4)):
            self.now += MINUTE
            self.send(self.now)

    def late(self):
        self.send(self.now - self.random.randrange(2000) * MINUTE)

    def step(self):
        self.now += self.random.choice([HOUR, 100 * DAY, 36 * 365 * DAY, -HOUR, -400 * DAY])
        self.push()

    def rewind(self):
        with suppress(InputError):
            done = self.plant.rewind(None, "me")
            self.now = self.now if self.wall else self.plant.now()
            with Path(done["folder"], "readings.csv").open() as file:
                aside = {to_millis(datetime.fromisoformat(row["time"])) for row in csv.DictReader(file)}
            self.readings = {time: value for time, value in self.readings.items() if time not in aside}
            self.cycle()

    def lab(self):
        at = START + self.random.randrange(20, 1400) * MINUTE
        with suppress(InputError):
            add_lab_result(self.plant, self.sensor, at, at, 11, "me")
            self.labs.add(at)

    def pin(self):
        with suppress(InputError):
            change_model(self.plant, self.sensor, "unpin" if self.pinned else "pin", None, "me")
            version = describe_models(self.plant, self.sensor)["serving"]
            self.pinned = None if self.pinned else (version, self.network(version))

    def network(self, version):
        return (self.state / "sensors" / self.sensor / f"network-{version}.safetensors").read_bytes()

    def edit(self):
        """Toggle a setting, or rename; by a reload or a restart; and maybe be killed in the middle of it."""
        before, edits, tag, sensor = self.path.read_text(), self.edits, self.tag, self.sensor
        match self.random.randrange(4):
            case 0:
                tag = self.random.choice(sorted({"clean_ash", "product_ash", "ash_502"} - {tag}))
            case 1:
                sensor = self.random.choice(sorted({"ash", "Ash", "coal"} - {sensor}))
            case _:
                edits ^= {self.random.choice(EDITS)}
        text = self.template.replace("clean_ash", tag).replace("[sensors.ash]", f"[sensors.{sensor}]")
        for old, new in edits:
            text = text.replace(old, new)
        if tag != self.tag:
            text = text.replace(f"{tag} = {{", f'{tag} = {{ was = "{self.tag}",')
        if sensor != self.sensor:
            text = text.replace(f"[sensors.{sensor}]", f'[sensors.{sensor}]\nwas = "{self.sensor}"')
        self.path.write_text(text)
        try:
            with self.monkeypatch.context() as patch:
                self.kill_at_a_rename(patch)
                if self.random.random() < 0.7:
                    self.plant.reconfigure(load_config(self.path), "me")
                    self.cycle()
                else:
                    self.stack.close()
                    self.start()
            self.edits, self.tag, self.sensor = edits, tag, sensor
        except InputError as error:
            assert self.pinned, error
            self.path.write_text(before)
            self.kill()
        if (copy := self.state.with_name("killed")).exists():
            self.stack.close()
            shutil.rmtree(self.state)
            copy.rename(self.state)
            self.start()

    def kill_at_a_rename(self, patch):
        calls, fatal = itertools.count(), self.random.randrange(6)

        def renaming(real, *paths):
            real(*paths)
            if next(calls) == fatal:
                shutil.copytree(self.state, self.state.with_name("killed"))

        for name in ("rename", "replace"):
            patch.setattr(os, name, partial(renaming, getattr(os, name)))

    def kill(self, meanwhile=lambda: None):
        """Closing the store writes nothing that waits in the plant."""
        self.stack.close()
        with suppress(InputError):
            meanwhile()
        self.start()

    def load(self):
        times = self.now - self.random.randrange(1600) * MINUTE - np.arange(200)[::-1] * MINUTE
        values = np.roll(washery(2880)["clean_ash"], self.random.randrange(2880))[:200]
        files, winner = (
            {self.tag: Series(times, values, np.ones(200, bool))},
            self.random.choice([None, "files", "stored"]),
        )
        self.kill(lambda: import_readings(load_config(self.path), files, [Path("a.csv")], winner, leap=True))

    def undo(self):
        self.kill(lambda: undo_import(load_config(self.path)))

    def check(self):
        """Readings are held to account whenever no import stands in their place."""
        store = self.plant.store
        assert {result.sampled_at for result in store.lab_results(self.tag)} == self.labs
        if self.pinned:
            models = describe_models(self.plant, self.sensor)
            assert models["pinned"]
            assert (models["serving"], self.network(models["serving"])) == self.pinned
        if not store.imports.newest():
            series = store.readings.series(self.tag)
            assert dict(zip(series.time.tolist(), series.value, strict=True)) == self.readings


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(4, 40))]
)
def test_no_run_of_slips_loses_a_reading_a_lab_result_or_a_pinned_model(trained, monkeypatch, seed):
    run = Run(trained, seed, monkeypatch)
    with run.stack:
        for step in run.random.choices(list(STEPS), STEPS.values(), k=30):
            print(step)
            getattr(run, step)()
            run.check()
        while run.plant.store.imports.newest():
            run.undo()
        run.check()
