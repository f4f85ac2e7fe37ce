"""What an edit of the config does to models, marks and lab results, at a start and in a reload."""

import shutil
import sqlite3
from concurrent.futures import Executor, Future

import numpy as np
import pytest

from softgauge.commissioning.check_config import sections
from softgauge.config import load_config
from softgauge.engine.lab.results import LabResult
from softgauge.engine.training.trainer import Trainer
from softgauge.errors import Conflict
from softgauge.live.commands import accept, change_model, describe_models, exclude, set_outage
from softgauge.live.lab_results import add_lab_result
from softgauge.live.plant import Plant
from softgauge.live.recorder import StorageFault
from softgauge.store import Store
from softgauge.store.retention import prune
from softgauge.store.superseded import superseded
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import wall_clock
from tests.service.exports import run
from tests.service.harness import (
    DAY,
    HOUR,
    KNOWN_LOOP,
    MINUTE,
    START,
    TAGS,
    rows,
    store_history,
    timed,
    washery,
    write_config,
)
from tests.service.live_plant import edit, feed, running

MORE_INPUTS = ('"raw_ash"]', '"raw_ash", "feed_rate"]')
RENAMED = ("product_ash", *TAGS[1:])


@pytest.fixture
def path(trained):
    """A config that has been served, with a lab result."""
    with running(path := write_config(trained)) as plant:
        plant.note_config()
        plant.cycle()
        add_lab_result(plant, "ash", START + HOUR, START + HOUR, 11.5, "me")
    return path


@pytest.fixture
def pinned(path):
    with running(path) as plant:
        change_model(plant, "ash", "pin", None, "me")
    return path


def said(path):
    """Give what `check` says of the state folder."""
    found = next((findings for table, findings in sections(load_config(path)) if table == "state"), [])
    return "\n".join(" ".join(finding) for finding in found)


def rename_tag(path, was=True):
    edit(path, "clean_ash", "product_ash")
    return edit(path, "product_ash = {", 'product_ash = { was = "clean_ash",' if was else "product_ash = {")


@pytest.mark.parametrize(
    "change",
    [
        ('unit = "%"', 'unit = "wt%"'),
        ('unit = "%", range = [4, 20]', 'unit = "wt %"'),
        ('unit = "%"', 'unit = "percent"'),
        ("network =", "blend = false\nnetwork ="),
    ],
)
def test_an_edit_that_the_network_cannot_feel_keeps_it(pinned, change):
    edit(pinned, *change)
    assert "warn" not in said(pinned)
    with running(pinned) as plant:
        last, models = feed(plant, 1440, 1442)[-1], describe_models(plant, "ash")
    assert (last.quality, last.model_version, last.lab_corrected is not None) == ("good", 1, True)
    assert (models["pinned"], models["superseded"]) == (True, False)


def test_a_pinned_model_serves_through_a_new_input_until_it_is_unpinned(pinned):
    edit(pinned, *MORE_INPUTS)
    assert 'inputs goes from ["density","raw_ash"] to' in said(pinned)
    assert "warn sensors.ash version 1 is pinned, and serves as it was trained" in said(pinned)
    with running(pinned) as plant:
        assert {(each.quality, each.model_version) for each in feed(plant, 1440, 1445)} == {("good", 1)}
        assert describe_models(plant, "ash")["superseded"]
        change_model(plant, "ash", "unpin", None, "me")
        assert [each.model_version for each in feed(plant, 1445, 1448)] == [1, 2, 2]


def test_train_does_not_get_round_a_pin_by_an_edit(pinned):
    edit(pinned, *MORE_INPUTS)
    with pytest.raises(InputError, match="version 1 is pinned"):
        run("train", pinned)


class Held(Executor):
    """Runs no job until it is told to."""

    def __init__(self):
        self.jobs = []

    def submit(self, work, *arguments):
        self.jobs.append((future := Future(), lambda: future.set_result(work(*arguments))))
        return future


@pytest.mark.parametrize("change", [MORE_INPUTS, ('"960000ms"', '"20min"'), ('"60000ms"', '"2min"')])
def test_the_old_model_serves_until_the_new_one_is_ready_and_comes_back_with_its_config(path, change):
    old, workers = load_config(path), Held()
    with Store(old.service.state_dir) as store:
        plant = Plant(old, store, Trainer(workers, "cpu", wait=False))
        plant.reconfigure(edit(path, *change), "me")
        meanwhile = feed(plant, 1440, 1445)
        assert [(each.quality, each.model_version, each.steps) for each in meanwhile] == [("good", 1, 16)] * 5
        ((_, finish),) = workers.jobs
        finish()
        after = [*feed(plant, 1445, 1446), *plant.cycle(), *feed(plant, 1446, 1451)]
        assert {each.quality for each in after} == {"good"}
        last = after[-1]
        assert (last.model_version, last.steps) == (2, plant.config.sensors["ash"].steps)
        plant.reconfigure(old, "me")
        assert [(each.quality, each.model_version) for each in feed(plant, 1451, 1452)] == [("good", 1)]


def test_a_model_that_cannot_be_fed_is_not_served_and_comes_back_from_a_backup(path):
    edit(path, 'target = "clean_ash"\ninputs = ["density", "raw_ash"]', 'target = "raw_ash"')
    assert "version 1 cannot serve under these settings" in said(path)
    with running(path) as plant:
        assert [each.model_version for each in plant.cycle()] == [2]
        plant.keep_up()
    run("backup", path, backup := path.with_name("backup.zip"))
    shutil.rmtree(path.with_name("state"))
    run("restore", write_config(path.parent), backup)
    assert "ok sensors.ash version 1, which was trained for these settings, comes back" in said(path)
    with running(path) as plant:
        assert feed(plant, 1440, 1441)[-1].model_version == 1


def test_a_response_that_is_given_anew_is_not_advised_from_by_the_old_model(path):
    with running(write_config(path.parent, more=KNOWN_LOOP)) as plant:
        assert feed(plant, 1440, 1443)[-1].advice
    config = edit(path, "gain = 28", "gain = 14")
    with Store(config.service.state_dir) as store:
        last = feed(Plant(config, store, Trainer(Held(), "cpu", wait=False)), 1443, 1444)[-1]
    assert (last.reasons, last.advice) == (("warming_up",), None)


def test_a_superseded_model_goes_after_a_month_of_data_and_not_after_a_year_of_none(path):
    config = edit(path, *MORE_INPUTS)
    with running(path) as plant:
        feed(plant, 1440, 1442)
        for days, left in ((29, 1), (31, 0)):
            now = START + (365 + days) * DAY
            plant.store.hours.add(range((START + 365 * DAY) // HOUR, now // HOUR))
            prune(plant.store, config.service, now)
            assert len(superseded(plant.store.folder, "ash")) == left


def test_a_scale_that_is_put_back_gives_back_the_readings_the_bias_and_the_model(path):
    old = load_config(path)
    with running(path) as plant:
        plant.reconfigure(edit(path, 'unit = "%", range = [4, 20]', 'unit = "g/kg", range = [0, 200]'), "me")
        assert feed(plant, 1440, 1442)[-1].model_version == 0
        plant.runners["ash"].save()
        plant.reconfigure(old, "me")
        last = feed(plant, 1442, 1470)[-1]
        assert (last.quality, last.lab_corrected is not None) == ("good", True)
        assert plant.runners["ash"].status.kept[0] == 1
        assert [(mark.kind, mark.until - mark.start < HOUR) for mark in plant.store.events().values()] == [
            ("outage", True)
        ]


@pytest.mark.parametrize("was", [False, True])
def test_a_renamed_meter_stays_out_of_service(path, was):
    with running(path) as plant:
        set_outage(plant, "clean_ash", True, "me")
    rename_tag(path, was)
    if not was:
        assert "fail tags.clean_ash it is out of service" in said(path)
        with pytest.raises(Conflict, match='was = "clean_ash"'), running(path):
            pass
        return
    with running(path) as plant:
        assert feed(plant, 1440, 1460, names=RENAMED)[-1].reasons == ("maintenance:product_ash",)


def test_a_rename_keeps_the_pin_and_the_bias_and_so_does_putting_it_back(pinned):
    old = load_config(pinned)
    with running(pinned) as plant:
        for minute, (config, names) in enumerate([(rename_tag(pinned), RENAMED), (old, TAGS)], 1440):
            plant.reconfigure(config, "me")
            last = feed(plant, minute, minute + 1, names=names)[-1]
            assert (last.quality, last.model_version, last.lab_corrected is not None) == ("good", 1, True)
            assert len(plant.store.readings.series(names[0])) == minute + 1
        assert [entry.subject for entry in plant.store.audit.entries(action="rename")] == [
            "clean_ash",
            "product_ash",
        ]


def test_a_was_that_comes_late_joins_what_both_names_hold(path):
    rename_tag(path, was=False)
    assert "warn tags.clean_ash nothing in the config claims its readings, lab results (1)" in said(path)
    with running(path) as plant:
        assert feed(plant, 1440, 1443, names=RENAMED)[-1].model_version == 0
        plant.reconfigure(edit(path, "product_ash = {", 'product_ash = { was = "clean_ash",'), "me")
        last = feed(plant, 1443, 1444, names=RENAMED)[-1]
        assert (last.quality, last.model_version, last.lab_corrected is not None) == ("good", 1, True)
        assert len(plant.store.readings.series("product_ash")) == 1444


@pytest.mark.parametrize(
    ("table", "name"), [('[sensors.coal]\nwas = "ash"', "coal"), ("[sensors.Ash]", "Ash")]
)
def test_a_renamed_sensor_keeps_its_model_its_forecasts_and_its_excluded_day(pinned, table, name):
    with running(pinned) as plant:
        exclude(plant, "ash", START, START + 10 * HOUR, False, "me")
    edit(pinned, "[sensors.ash]", table)
    with running(pinned) as plant:
        assert not plant.sensor(name).training_rows().learnable[:600].any()
        models = describe_models(plant, name)
        assert (models["serving"], models["pinned"], len(models["jobs"])) == (1, True, 1)
        assert plant.store.forecasts.sensors() == [name]
    assert [folder.name for folder in pinned.parent.glob("state/sensors/*")] == [name]


def test_an_orphaned_pin_stops_the_start_until_it_is_settled_and_is_not_lost(pinned):
    edit(pinned, "[sensors.ash]", "[sensors.coal]")
    with pytest.raises(Conflict, match="ash: version 1 is pinned"), running(pinned):
        pass
    with pytest.raises(Conflict, match="nothing is to be settled"):
        run("settle", pinned, "density")
    run("settle", pinned, "ash")
    assert "warn" not in said(pinned)
    with running(pinned) as plant:
        plant.store.hours.add(range(START // HOUR, (START + 200 * DAY) // HOUR))
        prune(plant.store, plant.config.service, wall_clock())
    with running(write_config(pinned.parent)) as plant:
        assert describe_models(plant, "ash")["pinned"]


def test_a_pin_that_cannot_be_fed_refuses_the_reload_whole(pinned):
    with running(pinned) as plant:
        with pytest.raises(Conflict, match="pinned, but cannot serve"):
            plant.reconfigure(rename_tag(pinned, was=False), "me")
        assert feed(plant, 1440, 1441)[-1].quality == "good"
    run("settle", pinned, "ash")
    with running(pinned) as plant:
        assert describe_models(plant, "ash")["serving"] == 0


def test_a_rename_that_cannot_be_stored_moves_nothing(pinned, monkeypatch):
    def fill_the_disk(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with running(pinned) as plant:
        monkeypatch.setattr(plant.store, "set_metadata", fill_the_disk)
        with pytest.raises(StorageFault):
            plant.reconfigure(edit(pinned, "[sensors.ash]", '[sensors.coal]\nwas = "ash"'), "me")
        assert (plant.store.forecasts.sensors(), describe_models(plant, "ash")["pinned"]) == (["ash"], True)


def test_a_name_in_use_is_no_former_name(tmp_path):
    with pytest.raises(InputError, match=r"density\.was: 'raw_ash' is in use"):
        edit(write_config(tmp_path), "density = {", 'density = { was = "raw_ash",')


def test_an_edit_does_not_lift_a_doubt_of_the_meter(tmp_path):
    values = washery(4800) | {"clean_ash": washery(4800)["clean_ash"] + 1.5 * (np.arange(4800) >= 3000)}
    path, lying = write_config(tmp_path, more='fine_tune_every = "30d"\n' + KNOWN_LOOP), timed(values)
    store_history(path, rows(lying, 0, 2900))
    run("train", path)

    def push(first, last):
        plant.push(
            [Reading(tag, START + m * MINUTE, values[tag][m]) for m in range(first, last) for tag in TAGS]
        )
        return plant.cycle()[-1]

    with running(path) as plant:
        plant.cycle()
        assert "inconsistent:clean_ash" in push(2900, 3300).reasons
        plant.reconfigure(edit(path, *MORE_INPUTS), "me")
        assert {push(minute, minute + 1).reasons[0] for minute in range(3300, 3305)} == {
            "inconsistent:clean_ash"
        }
        accept(plant, "ash", "me")
        assert [push(minute, minute + 1).model_version for minute in range(3305, 3309)][-1] == 2
        plant.reconfigure(edit(path, "[sensors.ash", "[sensors.Ash"), "me")
        assert [(mark.kind, mark.subject) for mark in plant.store.events().values()] == [
            ("acceptance", "Ash")
        ]


def test_an_inferential_sensor_is_edited_without_a_gap_and_its_checkpoint_is_kept(tmp_path):
    path = write_config(tmp_path)
    edit(path, "network = { epochs = 6 }", "")
    old, ash = edit(path, '"emd-lstm"', '"inferential"'), washery(2880)["clean_ash"]
    store_history(path, rows(timed(washery(2880)), 0, 2800))
    samples = [LabResult(at := START + m * MINUTE, at, at + HOUR, ash[m]) for m in range(100, 2740, 60)]
    with running(path) as plant:
        plant.import_lab_results("clean_ash", samples, "a file")
        before = feed(plant, 2800, 2801)[-1]
        plant.reconfigure(edit(path, *MORE_INPUTS), "me")
        assert {each.quality for each in feed(plant, 2801, 2804)} == {before.quality} != {"bad"}
        assert plant.runners["ash"].settings.inputs[-1] == "feed_rate"
        plant.reconfigure(old, "me")
        assert len(superseded(plant.store.folder, "ash")) == 1
        assert feed(plant, 2804, 2805)[-1].quality == before.quality


def test_a_renamed_input_that_has_never_been_read_costs_no_model(path):
    edit(path, "[tags]", "[tags]\nspare = {}")
    edit(path, '"raw_ash"]', '"raw_ash", "spare"]')
    run("train", path)
    edit(path, "spare", "moisture")
    edit(path, "moisture = {}", 'moisture = { was = "spare" }')
    assert "sensors.ash version" not in said(path)
