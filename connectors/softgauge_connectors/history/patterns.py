"""What cells look like, and what historians call their columns."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache, partial

_any_of = partial(re.compile, flags=re.IGNORECASE)
_TIME = r"date|time|stamp|datum|zeit|uhrzeit|stempel|fecha|hora|heure|horodatage|时间|日期|时刻|戳|epoch|unix"
_TIME_EXTRA = r"utc|gmt|local|string|sample|event|source|log|record|采集|记录|采样|ms|s|[yet/&]"
_QUALITY = (
    r"quality|qualifier|qual|status|validity|valid|invalid|(is ?)?good|questionable|conf(idence)?|integrity"
    r"|qualit[äé]t?|calidad|质量|品质|状态"
)

TIME_WORDS = _any_of(_TIME)
TIME_SUFFIX = _any_of(rf"(?<=.)([ ._-]+({_TIME})+)+$")
TIME_NAME = _any_of(
    rf"ts?|dt|(({_TIME_EXTRA})[ _]?)?[ _]*({_TIME})([ _.-]*({_TIME}|{_TIME_EXTRA}))* *([(\[].*[)\]])?"
)
MILLISECOND_NAME = _any_of(r"(time)?[ _.(]*(ms|msecs?|millis(econds?|ekunden)?|millitm|毫秒)\)?|\w+timems")
TAG_NAME = _any_of(
    r"(tag|var|variable|point|pi ?point|item|signal|sensor|parameter|node|channel|metric|attribute|entity)"
    r"[ _]?(name|id|path|index)?|(value|unique|series)[ _]?id|_field|(位号|标签|测点|变量|点)(名称?)?"
)
_DEVICE = r"(device|asset|equipment|machine|element|station|_measurement|设备)[ _]?(name|id|名称)?"
DEVICE_NAME = _any_of(_DEVICE)
ID_NAME = _any_of(
    r"(.*[ _.-])?(id|no\.|nr\.?|number|index|idx)|.*(#|号|[ _]no|(?-i:[a-z](ID|Id|No)))|row|seq(uence)?|scan"
    rf"|sample|ch(an)?\.?|kanal|canal|line|cell|通道|{TAG_NAME.pattern}|{_DEVICE}"
)
"""Over whole numbers that may count rows or tell series apart."""
REMARK_NAME = _any_of(
    r".*(comments?|remarks?|notes?|备注)|flags|marker|shift|operator|analyst|班次|(操作|化验)员"
    r"|record|rec(ord)?[ _]?(no\.?|id|num(ber)?)|序号|记录号|unnamed: 0|__index_level_0__|epoch|unix.*"
)
ABOUT_NAME = _any_of(r".*(units?(abbreviation)?|uom|desc(ription)?|einheit|单位|描述|status)")
VALUE_NAME = _any_of(
    r"(var|tag|raw|real)?[ _]?(value|val)|pv|reading|avg|average|wert|messwert|valor|valeur"
    r"|数?值|(测量|变量|实时|当前)值|数据"
)
VALUE_SUFFIX = _any_of(r"(?<=.)[ ._-]+(valuey?|val|pv)$")
QUALITY_NAME = _any_of(rf"(opc|data|数据)?[ _]?({_QUALITY}|q|flag|sts_\d+)[ _]?(code|id|detail|码|戳)?")
QUALITY_SUFFIX = _any_of(rf"(?<=.)([ ._:(\[-]*({_QUALITY})[ _]?(code|码)?|[ ._-]+(q|qc|flag))[)\]]?$")
UNIT_NAME = _any_of(r"(eng(ineering)?\.? ?)?units?|uom|einheit|unidad|单位")
UNIT_PATTERN = (
    r"%\w*|[°º℃].?|deg ?[CF]|[kMm]?Pa|m?bar[ag]?|psi[ag]?|[kM]?Wh?|[km]?[VA]|Hz|rpm|pp[mb]|[mc]?m|kg|N\.?m|"
    r"[tg]p[hm]|(t|[km]?g|N?m[3³]?|[lL]|r|W|[kM]J)/(h|hr|d|s|min|t|kg|[lL]|c?m[23²³])"
)
UNIT = re.compile(rf"[(\[].*[)\]]|-+|[tCFK]|{UNIT_PATTERN}")
STATES_ON = r"true|on|run(ning)?|started|open(ed)?|yes|active|enabled|wahr|ein|ja|aktiv|vrai|oui|verdadero"
STATES_ON += "|运行中?|运转|启动|打开|开[启机]?|是"
STATES_OFF = r"false|off|stop(ped)?|closed?|no|inactive|disabled|falsch|aus|nein|inaktiv|faux|non|falso"
STATES_OFF += "|停[止机运车]?|关[闭机]?|否"
STATE = _any_of(f"{STATES_ON}|{STATES_OFF}")
STATE_OR_UNIT = _any_of(rf"{STATE.pattern}|[-+]?([\d.,]+ ?({UNIT_PATTERN})|\d+[.,]\d+ \S+|[$€£¥] ?[-\d.,]+)")
FAULT = _any_of(
    r".*(bad|uncertain|questionable|suspect|substituted|invalid|fail|error|timeout|stale|no data).*"
    r"|.*(坏|异常|无效).*|nan|null|n/a|shutdown|[-?*]+|[#\[<>≤≥].*"
)
SIGN = re.compile(r"[<>≤≥=]=?")
KEYED_TITLE = _any_of(rf"#* *(name|{TAG_NAME.pattern}) *[:=,]+ *(?P<name>.+)")
MARKER = re.compile(r"\$RT_\w+\$")
"""WinCC logs its own stops and faults under such names."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}[-/.年] ?\d\d?[-/.月] ?\d\d?(\d\d)?[日.]?"
    rf"|\d{{1,4}}[-/. ]*{_MONTH}[-/, ]*\d{{1,4}}|{_MONTH}[-/ ]\d\d?[-/, ]+\d{{2,4}})"
)
NO_YEAR = _any_of(rf"(\d\d?[-/.月]\d\d?[.日]?|\d\d?[- ]{_MONTH}|{_MONTH} +\d\d?) +\d\d?:\d\d.*")
_CLOCK = r"([上下]午 ?)?\d\d?:\d\d(:\d\d([.,:]\d+)?)?(\s?[ap]\.? ?m\.?)?( ?[a-z]{1,4})?( ?[-+][\d:]{1,5})?"

Kind = IntEnum("Kind", "BLANK NUMBER STAMP DATE CLOCK TEXT")
TIMES = (Kind.STAMP, Kind.DATE, Kind.CLOCK)

_NUMBER = r"'?[-+\N{MINUS SIGN}(]?(\d+([ ,.'\xa0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?[-)]?"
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
