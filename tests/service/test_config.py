import pytest

from softgauge.config import load_config
from softgauge_connectors.errors import InputError
from tests.service.harness import write_config


@pytest.mark.parametrize("plant", ["thickener", "washery"])
def test_the_shared_configs_load_as_they_are(data, plant):
    config = load_config(data / plant / "plant.toml")
    assert config.service.state_dir == (data / plant / "state").resolve()
    assert [sensor.period for sensor in config.sensors.values()] == [60_000]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("horizon =", "horizn =", "sensors.ash: unknown key 'horizn'; did you mean 'horizon'?"),
        ("epochs", "epoch", "sensors.ash.network: unknown key 'epoch'; did you mean 'epochs'?"),
        ("epochs = 6", "attention = true", "sensors.ash: attention is a setting of de-lstm"),
        ('target = "clean_ash"', 'target = "cleanash"', "sensors.ash.target: 'cleanash' is not defined; did"),
        ('tag = "feed_rate"', 'tag = "feed"', "sensors.ash.running: 'feed' is not defined"),
        ('target = "clean_ash"', "", "sensors.ash.target: is missing"),
        ('period = "60000ms"', "period = 60", "sensors.ash.period: 60 is not a duration"),
        ('"960000ms"', '"90s"', "sensors.ash: horizon must be a whole number of periods (1min)"),
        ('"emd-lstm"', '"lstm"', "sensors.ash.model: Input should be 'emd-lstm', 'de-lstm' or"),
        ("[4, 20]", "[20, 4]", "tags.clean_ash.range: write it as [low, high]"),
        ("[4, 20]", '[4, 20], frozen = "long"', "tags.clean_ash.frozen: 'long' is not a duration"),
        ("[4, 20]", '[4, 20], source = "dcs", node = "i=1"', "tags.clean_ash.source: 'dcs' is not defined"),
        ("Europe/Berlin", "Berlin", "plant.timezone: 'Berlin' is not a time zone"),
        ("127.0.0.1:", "", "service.listen: write it as host and port"),
        ("[sensors.ash]", '[sensors."../ash"]', "sensors.../ash: this name goes into URLs"),
        ('"density", "raw_ash"', '"clean_ash"', "sensors.ash: inputs must name each tag once"),
        ("[plant]", "[plant", "not valid TOML"),
        ("[tags]", '[tokens.lab]\nsecret = "hunter2"\nscopes = ["lab"]\n[tags]', "keep secrets out of the"),
    ],
)
def test_a_wrong_config_gets_one_line_naming_the_key(tmp_path, old, new, message):
    path = write_config(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError) as refusal:
        load_config(path)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_config_saved_by_notepad_reads_the_same(tmp_path):
    path = write_config(tmp_path)
    clean = load_config(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_config(path) == clean
