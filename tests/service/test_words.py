"""The table of Chinese has all of the page's words, and no others."""

import json
import re

from softgauge.engine.control.loop import WITHHELD
from softgauge.engine.lab.status import HELD
from softgauge.reasons import WORDS
from tests.support import ROOT

STATIC = ROOT / "service/softgauge/api/static"
TABLE = json.loads((STATIC / "zh.json").read_text(encoding="utf-8"))
UNTRANSLATED = {"softgauge", "API", "This page needs JavaScript."}


def test_the_table_has_exactly_the_words_of_the_page():
    scripts = "".join(path.read_text(encoding="utf-8") for path in STATIC.glob("*.js"))
    markup = (STATIC / "index.html").read_text(encoding="utf-8")
    words = re.findall(r'\bt\("([^"]+)"', scripts) + re.findall(r'(?:placeholder|aria-label)="(.+?)"', markup)
    words += map(str.strip, re.findall(r">([^<]*[A-Za-z][^<]*)<", markup))
    assert set(words) - UNTRANSLATED == set(TABLE["page"])


def test_every_reason_has_its_chinese():
    assert {*WORDS.values(), *WITHHELD.values(), *HELD.values()} - set(TABLE["service"]) == set()


def test_a_translation_keeps_its_fields():
    for english, chinese in (TABLE["page"] | TABLE["service"]).items():
        assert sorted(re.findall(r"\{\w+\}", english)) == sorted(re.findall(r"\{\w+\}", chinese)), english
