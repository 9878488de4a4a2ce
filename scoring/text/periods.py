"""The periods of time that a text names, in English or in digits."""

import calendar
import math
import re
from collections.abc import Callable
from datetime import date, timedelta

Period = tuple[float, float]
_Days = tuple[date, date]

DAY = 86_400.0
_EPOCH = date(1970, 1, 1)
_MOST = 8

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNITS = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14, "month": 30, "year": 365}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNTS = {"a": 1, "couple": 2, "few": 3, "several": 5, "fourteen": 14, "twenty": 20, "thirty": 30} | {
    name: number for number, name in enumerate(_NUMBERS, 1)
}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_BOUNDED = r"(?<=since )|(?<=before )|(?<=after )|(?<=between )|(?<=~ and )|(?<=~ to )"
_OPEN_ENDED = re.compile(r"\b(since|after|before|prior to) (?:the )?$")
_NEARBY = re.compile(
    r"(?:day|night|week|weekend|month|just|right|shortly|soon)s? (?:after|before|prior to) (?:the )?$"
)
# Each ~ stands for a period that was read.
_RANGE = re.compile(r"between ~ and ~|~ (?:to|until|through) ~")
_HINT = re.compile(rf"\d|day|night|week|month|year|hour|morning|evening|{'|'.join([*_SEASONS, *_MONTHS])}")


def periods(text: str, now: float) -> list[Period]:
    """Each as its start and end in epoch seconds. Those with no year are the latest up to `now`.

    >>> [(end - start) / DAY for start, end in periods("on 3 June 2023, or in February 2024", 0)]
    [1.0, 29.0]
    >>> periods("yesterday", 10.5 * DAY) == [(9 * DAY, 10 * DAY)]
    True
    """
    text = text.lower()
    if not _HINT.search(text):
        return []
    found: list[Period] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            try:
                today = _EPOCH + timedelta(seconds=now)
                before = text[: max(text.find(match[0]), 0)]
                first, last = _widened(before, *read(match.groupdict(), today), today)
            except (ValueError, OverflowError):
                continue
            found.append(((first - _EPOCH).days * DAY, ((last - _EPOCH).days + 1) * DAY))
            if len(found) == _MOST:
                return found
            # So that the year of a full date is not read again by itself.
            text = text.replace(match[0], "~", 1)
    if len(found) == 2 and _RANGE.search(text):
        return [(min(found)[0], max(found)[1])]
    return found


def _widened(before: str, first: date, last: date, today: date) -> _Days:
    """By the words before it, as "since 3 May". "The week before 3 May" stays near that day."""
    word = _OPEN_ENDED.search(before[-40:])
    if word is None or _NEARBY.search(before[-40:]):
        return first, last
    if word[1] in ("before", "prior to"):
        return _EPOCH, first - timedelta(1)
    start = first if word[1] == "since" else last + timedelta(1)
    return (start, today) if start <= today else (first, last)


def _calendar(parts: dict[str, str], today: date) -> _Days:
    name, day = parts["month"], int(parts.get("day") or 0)
    month = int(name) if name.isdecimal() else [month[:3] for month in _MONTHS].index(name[:3]) + 1
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    return (date(year, month, day),) * 2 if day else _months(year, month, 1)


def _months(year: int, month: int, count: int) -> _Days:
    end_year, end_month = divmod(year * 12 + month + count - 2, 12)
    last_day = calendar.monthrange(end_year, end_month + 1)[1]
    return date(year, month, 1), date(end_year, end_month + 1, last_day)


def _month_of_year(parts: dict[str, str], today: date) -> _Days:
    return _calendar(parts | {"year": str(today.year - (parts["which"] == "last"))}, today)


def _quarter(parts: dict[str, str], _: date) -> _Days:
    return _months(int(parts["year"]), 3 * int(parts["quarter"]) - 2, 3)


def _season(parts: dict[str, str], today: date) -> _Days:
    month = _SEASONS[parts["season"]]
    return _months(int(parts.get("year") or today.year - (month > today.month)), month, 3)


def _year(parts: dict[str, str], _: date) -> _Days:
    return _months(int(parts["year"]), 1, 12)


def _ago(parts: dict[str, str], today: date) -> _Days:
    unit = _UNITS[parts["unit"]]
    middle = today - timedelta(unit * (_COUNTS.get(parts["count"]) or int(parts["count"])))
    return middle - timedelta(unit // 2), middle + timedelta(unit // 2)


def _longer_ago(parts: dict[str, str], today: date) -> _Days:
    return _EPOCH, today - timedelta(
        _UNITS[parts["unit"]] * (_COUNTS.get(parts["count"]) or int(parts["count"]))
    )


def _weekend(_: dict[str, str], today: date) -> _Days:
    saturday = today - timedelta((today.weekday() - 5) % 7)
    return saturday, saturday + timedelta(1)


def _last_or_this(parts: dict[str, str], today: date) -> _Days:
    step = {"last": -1, "past": -1, "this": 0, "next": 1}[parts["which"]]
    if parts["unit"] == "year":
        return _months(today.year + step, 1, 12)
    if parts["unit"] == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + step, 12)
        return _months(year, month + 1, 1)
    monday = today + timedelta(7 * step - today.weekday())
    return monday + timedelta(5 if parts["unit"] == "weekend" else 0), monday + timedelta(6)


def _up_to_today(parts: dict[str, str], today: date) -> _Days:
    count = _COUNTS.get(parts["count"] or "a") or int(parts["count"])
    days = math.ceil(count / 24) if parts["unit"] == "hour" else count * _UNITS[parts["unit"]]
    return today - timedelta(days), today


def _weekday(parts: dict[str, str], today: date) -> _Days:
    return (today - timedelta((today.weekday() - _WEEKDAYS.index(parts["weekday"]) - 1) % 7 + 1),) * 2


def _near(days: int) -> Callable[[dict[str, str], date], _Days]:
    return lambda _, today: (today + timedelta(days),) * 2


# The more exact forms come first.
_FORMS = [
    (re.compile(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])"), read)
    for pattern, read in (
        (rf"{_MONTH} (?:of )?(?P<which>last|this) year", _month_of_year),
        (rf"q(?P<quarter>[1-4]) (?:of )?{_YEAR}", _quarter),
        (rf"(?<![/.-])(?P<month>\d\d?)/{_YEAR}", _calendar),
        (rf"{_YEAR}[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?)(?:t[\d:]+)?)?", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH} {_DAY}(?:(?:, ?| ){_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"(?:(?:in|of|during|last|this|from|early|late|mid)[ -]|{_BOUNDED}){_MONTH}", _calendar),
        (rf"(?P<season>{'|'.join(_SEASONS)}) (?:of )?{_YEAR}", _season),
        (rf"(?:last|this) (?P<season>{'|'.join(_SEASONS)})", _season),
        (rf"(?:(?:in|of|during|from|early|late|mid)[ -]|{_BOUNDED}){_YEAR}", _year),
        (rf"(?:more than|over) {_COUNT} {_UNIT}s? ago", _longer_ago),
        (rf"{_COUNT} (?:of )?{_UNIT}s? (?:ago|back)", _ago),
        (
            r"(?:the (?:past|last|previous) |(?:past|last) (?=\w+ (?:of )?\w+s\b))"
            rf"(?:{_COUNT} (?:of )?)?(?P<unit>hour|day|week|fortnight|month|year)s?(?! of)",
            _up_to_today,
        ),
        (r"(?P<which>last|past|this|next) (?P<unit>week|weekend|month|year)", _last_or_this),
        (rf"(?:last|past|on) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
        (r"(?:over|at|on) the weekend(?! (?:of|before|after))", _weekend),
        (r"day before yesterday", _near(-2)),
        (r"(?:yesterday|last night)", _near(-1)),
        (r"(?:today|tonight|this (?:morning|afternoon|evening))", _near(0)),
        (r"tomorrow", _near(1)),
    )
]
