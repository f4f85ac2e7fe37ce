"""What cells look like, and what historians call their columns."""

import re
import unicodedata
from enum import IntEnum, auto
from functools import lru_cache


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_TIME = r"date|time|stamp|datum|zeit|uhrzeit|stempel|fecha|hora|heure|horodatage|时间|日期|时刻|戳|epoch|unix"
_TIME_EXTRA = r"utc|gmt|local|string|sample|event|source|log|record|采集|记录|采样|ms|s|[yet/&]"
_QUALITY = (
    r"quality|qual|status|validity|valid|invalid|(is ?)?good|questionable|conf(idence)?|integrity"
    r"|qualit[äé]t?|calidad|质量|品质|状态"
)

TIME_SUFFIX = _any_of(rf"(?<=.)([ ._-]+({_TIME})+)+$")
TIME_NAME = _any_of(
    rf"ts?|dt|(({_TIME_EXTRA})[ _]?)?[ _]*({_TIME})([ _.-]*({_TIME}|{_TIME_EXTRA}))* *([(\[].*[)\]])?"
)
TAG_NAME = _any_of(
    r"(tag|var|variable|point|pi ?point|item|signal|sensor|parameter|node|channel|metric|attribute)"
    r"[ _]?(name|id|path|index)?|_field|(位号|标签|测点|变量|点)(名称?)?"
)
LABEL_NAME = _any_of(r"name|id|名称")
"""Over tags, or else over operators, samples or batches."""
DEVICE_NAME = _any_of(
    r"(device|asset|equipment|machine|element|station|_measurement|设备)[ _]?(name|id|名称)?"
)
REMARK_NAME = _any_of(
    r".*(units?(abbreviation)?|uom|comments?|remarks?|desc(ription)?|notes?|einheit|单位|备注|描述)"
)
VALUE_NAME = _any_of(
    r"(var|tag|raw)?[ _]?(value|val)|pv|reading|avg|average|wert|messwert|valor|valeur"
    r"|数?值|(测量|变量|实时|当前)值|数据"
)
VALUE_SUFFIX = _any_of(r"(?<=.)[ ._-]+(valuey?|val|pv)$")
QUALITY_NAME = _any_of(rf"(opc|data|数据)?[ _]?({_QUALITY}|q|flag|sts_\d+)[ _]?(code|id|detail|码|戳)?")
QUALITY_SUFFIX = _any_of(rf"(?<=.)([ ._:(\[-]*({_QUALITY})[ _]?(code|码)?|[ ._-]+(q|qc|flag))[)\]]?$")
INDEX_NAME = _any_of(r"index|idx|id|row|no\.|#|序号|unnamed: 0|__index_level_0__")
UNIT_NAME = _any_of(r"(eng(ineering)?\.? ?)?units?|uom|einheit|unidad|单位")
UNIT_PATTERN = (
    r"%\w*|[°º℃].?|deg ?[CF]|[kMm]?Pa|m?bar[ag]?|psi[ag]?|[kM]?Wh?|[km]?[VA]|Hz|rpm|pp[mb]|[mc]?m|kg|N\.?m|"
    r"[tg]p[hm]|(t|[km]?g|N?m[3³]?|[lL]|r|W|[kM]J)/(h|hr|d|s|min|t|kg|[lL]|c?m[23²³])"
)
UNIT = re.compile(rf"[(\[].*[)\]]|-+|[tCFK]|{UNIT_PATTERN}")
STATES_ON = r"true|on|run(ning)?|started|open(ed)?|运行中?|运转|启动|打开|开[启机]?"
STATES_OFF = r"false|off|stop(ped)?|closed?|停[止机运车]?|关[闭机]?"
STATE = _any_of(f"{STATES_ON}|{STATES_OFF}")
MARKER = re.compile(r"\$RT_\w+\$")
"""WinCC logs its own stops and faults under such names."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}[-/.年] ?\d\d?[-/.月] ?\d\d?(\d\d)?[日.]?"
    rf"|\d{{1,4}}[-/. ]*{_MONTH}[-/, ]*\d{{1,4}}|{_MONTH}[-/ ]\d\d?[-/, ]+\d{{2,4}})"
)
_CLOCK = r"([上下]午 ?)?\d\d?:\d\d(:\d\d([.,:]\d+)?)?(\s?[ap]\.? ?m\.?)?( ?[a-z]{1,4})?( ?[-+][\d:]{1,5})?"


class Kind(IntEnum):
    BLANK = auto()
    NUMBER = auto()
    STAMP = auto()
    DATE = auto()
    CLOCK = auto()
    TEXT = auto()


TIMES = (Kind.STAMP, Kind.DATE, Kind.CLOCK)

_NUMBER = r"[-+\N{MINUS SIGN}(]?(\d+([ ,.'\xa0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?[-)]?"
_STAMP = rf"({_DATE}|\d{{8}})[ T,_-]*{_CLOCK}|\d{{8}}[ T_-]\d{{4}}(\d\d)?Z?"
_SHAPE = _any_of(
    rf"(?P<NUMBER>{_NUMBER})|(?P<DATE>{_DATE})|(?P<STAMP>{_STAMP})|(?P<CLOCK>{_CLOCK})|(?P<BLANK>)"
)


_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def kind_of(cell: str) -> Kind:
    return _kind_of_shape(cell[:80].encode(errors="replace").translate(_ZEROS))


@lru_cache(maxsize=4096)
def _kind_of_shape(shape: bytes) -> Kind:
    match = _SHAPE.fullmatch(shape.decode())
    return Kind[match.lastgroup or ""] if match else Kind.TEXT


def fold(name: str) -> str:
    """Give what is left of a name when letter case, width and stray spaces are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
