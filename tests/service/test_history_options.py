"""A config keeps the options for reading history files, and its messages name the cause."""

import pytest
from typer.testing import CliRunner

import softgauge
from softgauge.cli import app
from softgauge_connectors.errors import InputError

CONFIG = '[plant]\ntimezone = "UTC"\n[tags.ash]\ncolumn = "Clean"\n'
LAB = "Sampled,Stream,Crew,Ash\n" + "".join(
    f"2026-03-13 {hour:02}:00,Clean,{crew},10.{hour}\n2026-03-13 {hour:02}:15,Raw,{crew},29.{hour}\n"
    for hour, crew in zip(range(1, 7), "AAABBB", strict=True)
)


@pytest.fixture
def read(tmp_path):
    def read(config, name="lab-march.csv", text=LAB, **options):
        (tmp_path / "plant.toml").write_text(config, "utf-8")
        (tmp_path / name).write_text(text)
        return softgauge.read_history(
            tmp_path / name, softgauge.load_config(tmp_path / "plant.toml"), **options
        )

    return read


def test_a_table_holds_for_the_files_that_it_names_and_the_command_adds_to_it(read):
    config = CONFIG + '[[history]]\nfiles = "lab-*.csv"\nseries_column = "Stream"\nignore_column = ["Note"]\n'
    config += '[[history]]\ntimezone = "Asia/Tokyo"\nmissing = 10.2\n'
    history = read(config, ignore_column="Crew")
    assert history["ash"].fillna(0).tolist() == [10.1, 0, 10.3, 10.4, 10.5, 10.6]
    assert history.index[0].hour == 16
    assert read(config, ignore_column="Crew", timezone="UTC").index[0].hour == 1
    with pytest.raises(InputError, match="--series-column 'Stream'"):
        read(config, "dcs.csv", ignore_column="Crew")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ('[[history]]\nseries_colum = "Stream"', "did you mean 'series_column'"),
        ('[[history]]\nday_starts = "8 am"', "history.0: --day-starts is written as 08:00"),
        ('[[history]]\ntimezone = "Mars"', "unknown time zone"),
        ('unit =\xa0"%"', r"line 5.*has a no-break space"),
        (
            "unit = \N{LEFT DOUBLE QUOTATION MARK}%\N{RIGHT DOUBLE QUOTATION MARK}",
            "left double quotation mark",
        ),
    ],
)
def test_a_fault_in_the_config_is_named(read, more, cause):
    with pytest.raises(InputError, match=cause):
        read(CONFIG + more)


def test_a_tag_that_is_not_found_is_explained_by_the_files_layout(read):
    with pytest.raises(InputError, match="only 'Value' with no column of tag names"):
        read(CONFIG, text="Time,Value\n2026-03-13 08:00,1.5\n")
    with pytest.raises(InputError, match=r"several series, such as 'P1\.Clean'"):
        read(CONFIG, text="Time,Device,Clean,Raw\n2026-03-13 08:00,P1,1.5,2.5\n2026-03-13 08:00,P2,1.5,2.5\n")


def test_init_keeps_the_options_that_it_was_given(tmp_path):
    (export := tmp_path / "lab.csv").write_text(LAB)
    options = ["--timezone", "UTC", "--series-column", "Stream", "--ignore-column", "Crew", "--trust-times"]
    done = CliRunner().invoke(app, ["init", str(export), *options, "--out", str(tmp_path / "plant.toml")])
    assert done.exit_code == 0 and "--series-column" not in done.output
    assert softgauge.read_history(export, softgauge.load_config(tmp_path / "plant.toml"))["Raw"].max() == 29.6
