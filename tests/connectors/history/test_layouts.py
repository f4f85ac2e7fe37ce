import pytest

from softgauge_connectors.errors import InputError
from tests.connectors.history.plain import CLEAN, EXPECTED, FIRST, SECOND, plain

A, B = "2026-03-13 08:00", "2026-03-13 08:01"
ROWS = f"{A},10.5,1.45\n{B},-0.25,1.5\n"
PAIRS = f"{A},10.5,{A},1.45\n{B},-0.25,{B},1.5\n"
LONG = f"ash,{A},10.5\ndensity,{A},1.45\nash,{B},-0.25\ndensity,{B},1.5\n"

SAME = {
    "clean": CLEAN,
    "title": "Shift report\n\n" + CLEAN,
    "details with times": f"Plant,North\nStart,{A}\n{A},exported\nRows,2\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "units": "time,ash,density\n,%,g/cm3\n" + ROWS,
    "units under no time name": ",ash,density\n,pct,sg\n" + ROWS,
    "groups above": ",Belt,Cyclone\ntime,ash,density\n" + ROWS,
    "labelled rows": "Tag,ash,density\nDescription,Clean ash,Medium\nMax,20,2\nUnit,%,-\n" + ROWS,
    "empty rows": f",,\ntime,ash,density\n\n{A},10.5,1.45\n   \n,,\n{B},-0.25,1.5\n\n,,\n",
    "total": CLEAN + "Total,10.25,2.95\n2 rows exported\n",
    "header again": f"time,ash,density\n{A},10.5,1.45\ntime,ash,density\n# restarted\n{B},-0.25,1.5\n",
    "stray spaces": f'time , ash , "density"\n {A} ,\t10.5 , "1.45"\n{B}\t,-0.25,\xa01.5\n',
    "trailing separators": f"time,ash,density\n{A},10.5,1.45,\n{B},-0.25,1.5,,\n",
    "row numbers": f",time,ash,density\n0,{A},10.5,1.45\n1,{B},-0.25,1.5\n",
    "times last": f"density,ash,time\n1.45,10.5,{A}\n1.5,-0.25,{B}\n",
    "newest first": f"time,ash,density\n{B},-0.25,1.5\n{A},10.5,1.45\n",
    "a row twice": CLEAN + f"{A},10.5,1.45\n",
    "a name on two lines": 'time,"ash\n",density\n' + ROWS,
    "date and time": "Date,Time,ash,density\n" + ROWS.replace(" ", ","),
    "time and date": "Time,Date,ash,density\n8:00,13.03.2026,10.5,1.45\n8:01,13.03.2026,-0.25,1.5\n",
    "date beside the whole time": f"day,time,ash,density\n{A[:10]},{A},10.5,1.45\n{A[:10]},{B},-0.25,1.5\n",
    "long": "tag,time,value\n" + LONG,
    "long in Chinese": "位号,时间,数值\n" + LONG,
    "long under unknown names": "what,when,how much\n" + LONG,
    "long in other letter cases": "TAG,TIME,VALUE\n" + LONG.replace(f"ash,{B}", f" ASH,{B}"),
    "long with more columns": "unit,tag,time,value\n" + "".join(f"%,{row}\n" for row in LONG.splitlines()),
    "long with ids beside the names": f"tag id,tag name,time,avg\n1,ash,{A},10.5\n2,density,{A},1.45\n"
    f"1,ash,{B},-0.25\n2,density,{B},1.5\n",
    "a logger's four rows": "TOA5,Station\nTIMESTAMP,ash,density\nTS,percent,SG\n,Avg,Smp\n" + ROWS,
    "pairs": "time,ash,time,density\n" + PAIRS,
    "pairs named over the times": "ash,,density,\n" + PAIRS,
    "pairs under titles": "ash,,density,\nTime,Value,Time,Value\n" + PAIRS,
    "pairs from a trend": "ash Time,ash ValueY,density Time,density ValueY\n" + PAIRS,
    "pairs, values first": f"ash,time,density,time\n10.5,{A},1.45,{A}\n-0.25,{B},1.5,{B}\n",
    "values under titles": f",ash,,density,\nTime,Value,Quality,Value,Quality\n{A},10.5,Good,1.45,Good\n"
    f"{B},-0.25,Good,1.5,Good\n",
}

REFUSED = {
    "": "empty",
    "time,ash\n": "no rows with a time",
    "flow,ash\n45000,1\n45001,2\n": "--time-column",
    ROWS: "line 1: the readings start with no names",
    "ash,density\n" + ROWS: "line 2: '1.45' is in column 3, which has no name",
    "time,ash\n40000,1\n40060,2\n": "--time-column",
    f"tag,time,value\nash,{A},1\n,{B},2\n,{B},3\n": "line 3: no tag is named",
    f"tag,time,value\n,{A},1\n,{B},2\n": "line 2: no tag is named",
    "time,ash\n08:00,1\n08:01,2\n": "line 2: the date is missing",
    "time,ash,ash\n" + ROWS: "columns 2 and 3 are both named 'ash'",
    f"start,end,ash\n{A},{B},1\n": "choose one with --time-column",
    "time,ash,density\n,9,1.4\n" + ROWS: "line 2: '' is not a time",
    CLEAN + "2026-02-30 08:02,9,1.4\n": "line 4: '2026-02-30 08:02' is not a time",
    CLEAN + "1970-01-01 00:00,9,1.4\n": "line 4",
    CLEAN + "soon,9,1.4\n" + ROWS: "line 4: 'soon' is not a time",
    CLEAN + ",9,1.4\n" + ROWS: "line 4: the time is missing",
    CLEAN + ",9,1.4\n" * 20: "line 4: the time is missing",
    CLEAN + "time,density,ash\n" + ROWS: "line 4",
    CLEAN + f"{B},1.4\n" + ROWS: "line 4: 2 cells where other rows have 3",
    CLEAN + f"{B},10,5,1.4\n": "line 4: '1.4' is in column 4",
    CLEAN + f'{B},"9,1.4\n' + ROWS: "line 4: a quotation mark is never closed",
    f"tag,time,value\n{LONG},{B},3\n": "line 6: no tag is named",
    "time,ash\n" + "".join(f"{A},{value}\n" for value in range(9)): "line 3: 'ash' has another value",
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_it_is_saved_reads_as_the_clean_one(read, form):
    assert plain(read(SAME[form])) == EXPECTED


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, text):
    with pytest.raises(InputError, match=REFUSED[text]):
        read(text)


def test_what_is_skipped_is_counted_with_its_first_line(read):
    history = read(f"Report\n{CLEAN}\n{A},10.5,1.45\n{B},7,1.5\n2026-03-13 08:02,11.\nTotal,1,2")
    assert plain(history) == EXPECTED
    assert history.summary().startswith("Read 4 readings of 2 tags: 4 good, 0 bad.")
    counted = {note.split(" (first")[0]: note.split("line ")[1][0] for note in history.notes[1:]}
    assert counted == {
        "Skipped, title and unit rows: 1": "1",
        "Skipped, empty rows: 1": "5",
        "Skipped, a time repeated with the same value: 3": "6",
        "Skipped, a time repeated with another value: 1": "7",
        "Skipped, rows with no time: 1": "9",
        "Skipped, a last row that is cut short: 1": "8",
    }


def test_lines_are_counted_right_far_down_a_file(read):
    rows = [f"{1_773_388_800 + second},1.5" for second in range(9000)]
    rows[8000] = "17733968,1.5"
    with pytest.raises(InputError, match="line 8004:"):
        read("time,x\n\n\n" + "\n".join(rows))


def test_pairs_keep_their_own_times_and_lengths(read):
    text = f"time,ash,,time,idle,,time,density\n{A},10.5,,Tag not found,,,{B},1.5\n{B},-0.25\n"
    assert plain(read(text)) == {"ash": EXPECTED["ash"], "density": {SECOND: 1.5}}


def test_a_blank_is_no_reading_in_a_wide_table_and_a_bad_one_in_a_long_table(read):
    assert plain(read(f"time,ash\n{A},\n{B},1\n")) == {"ash": {SECOND: 1}}
    assert plain(read(f"time,tag,value\n{A},ash,\n{B},ash,1\n")) == {"ash": {FIRST: None, SECOND: 1}}


def test_devices_and_columns_of_values_give_tags_of_their_own(read):
    assert plain(read(f"time,device,tag,value\n{A},P1,flow,1.5\n{B},P2,flow,2.5\n")) == {
        "P1.flow": {FIRST: 1.5},
        "P2.flow": {SECOND: 2.5},
    }
    assert list(read(f"tag,time,min,max\nash,{A},1,2\n").series) == ["ash.min", "ash.max"]
    assert list(read(f"id,time,value\n7,{A},1\n8,{A},2\n7,{B},3\n").series) == ["7", "8"]


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [("IP_TREND_QSTATUS", "Good", "Suspect"), ("Status", "", "E"), ("Confidence", 100, -1)],
)
def test_a_status_in_a_long_table_is_the_readings(read, heading, good, bad):
    text = f"name,time,value,{heading}\nash,{A},1.5,{good}\nash,{B},2.5,{bad}\n"
    assert plain(read(text)) == {"ash": {FIRST: 1.5, SECOND: None}}


def test_a_wanted_column_is_not_read_across_devices_unless_they_are_ignored(read):
    rows = [f"2026-03-13 08:0{minute},P{{}},1.5,2.5\n" for minute in range(8)]
    turns = "time,machine,flow,level\n" + "".join(rows).format(*[1, 2] * 4)
    assert read(turns, wanted=["flow"]).unwanted[:2] == ["P1.flow", "P2.flow"]
    change = "time,machine,flow,level\n" + "".join(rows).format(*[1] * 4, *[2] * 4)
    assert read(change, wanted=["flow"]).unwanted[:2] == ["P1.flow", "P2.flow"]
    assert len(read(change, wanted=["flow"], ignore_column="machine").series["flow"]) == 8


def test_numbers_and_words_may_mix_among_tags_and_among_values(read):
    assert list(read(f"tag,time,value\n11,{A},1\n12,{A},2\nash,{A},3\n").series) == ["11", "12", "ash"]
    assert list(read(f"time,ash,flow\n{A},1,0.5\n{A},1,Bad\n{B},2,Bad\n").series) == ["ash", "flow"]


def test_a_column_of_remarks_does_not_make_a_table_long(read):
    assert plain(read(f"time,ash,shift\n{A},10.5,night\n{B},-0.25,day\n"))["ash"] == EXPECTED["ash"]


def test_files_join_in_any_order_and_a_good_reading_beats_a_bad_one(read):
    early, late = f"time,ash,density\n{A},10.5,1.45\n{B},No Data,1.5\n", f"Density;Time;ASH\n1,5;{B};-0,25\n"
    assert plain(read(early, late)) == plain(read(late, early, wanted=["ash", "density"])) == EXPECTED


def test_names_that_differ_only_in_case_stay_apart_in_one_file(read):
    assert plain(read("time,T,t\n" + ROWS, wanted=["t"])) == {"t": EXPECTED["density"]}


def test_only_wanted_tags_are_read_and_the_others_are_named(read):
    history = read("tag,time,value\n" + LONG, wanted=["Ash"])
    assert (plain(history), history.unwanted) == ({"Ash": EXPECTED["ash"]}, ["density"])


def test_units_are_kept(read):
    assert read("time,ash,density\n,[%],g/cm3\n" + ROWS).units == {"ash": "%", "density": "g/cm3"}


def test_the_time_column_can_be_chosen(read):
    text = f"start,end,ash\n{A},{B},1\n"
    assert plain(read(text, time_column="End")) == {"ash": {SECOND: 1}}
    pairs = f"time,ash,time,density\n{A},1,{B},2\n"
    assert plain(read(pairs, time_column="time")) == {"ash": {FIRST: 1}, "density": {SECOND: 2}}


def test_a_temperature_that_starts_late_is_not_taken_for_times(read):
    assert list(read(f"time,ash,T,density\n{A},1,,2\n").series) == ["ash", "T", "density"]
