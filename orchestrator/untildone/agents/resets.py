"""When a usage limit ends, from the many ways in which CLIs say so."""

import contextlib
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_JUST_PAST_SECONDS = 3600
_UNIT_SECONDS = {
    "ms": 0.001,
    "milli": 0.001,
    "w": 7 * 86400,
    "d": 86400,
    "h": 3600,
    "m": 60,
    "s": 1,
}

_EPOCH = re.compile(r"\|(\d{10})(?:\d{3})?\b")
_LEAD = r"(?:resets?|again|retry)"
_AMOUNT = rf"(\d{{1,6}}(?:\.\d{{1,12}})?) ?(?!mo)({'|'.join(_UNIT_SECONDS)})[a-z]*"
_RELATIVE = re.compile(rf"{_LEAD} (?:in|after) ~?((?:{_AMOUNT}[ ,]*(?:and )?)+)", re.IGNORECASE)
_ISO = re.compile(
    rf"{_LEAD}(?: at| on)? (\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*\d?)(Z| UTC|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    rf"""{_LEAD}(?:\ at|\ on)?\ (?:(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]*,?\ |today\ |(?P<tomorrow>tomorrow\ ))?
         (?:(?P<month>{"|".join(_MONTHS)})[a-z]*\ (?P<day>\d\d?)(?:st|nd|rd|th)?,?\ (?:(?P<year>\d{{4}}),?\ )?)?
         (?:at\ )?(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d)(?::\d\d)?)?(?:\s?(?P<half>[ap]m))?
         (?:\ \((?P<zone>[\w/:+-]+)\)|\ (?P<utc>(?:UTC|GMT)(?:[+-][\d:]+)?))?""",
    re.IGNORECASE | re.VERBOSE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)(?:([+-])(\d\d?)(?::?(\d\d))?)?", re.IGNORECASE)


def reset_time(text: str, now: float) -> float | None:
    """Seconds since the epoch. A time with no zone is local. The answer is in the past if the reset has just passed."""
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    if relative := _RELATIVE.search(text):
        amounts = re.findall(_AMOUNT, relative[1].lower())
        return now + sum(float(number) * _UNIT_SECONDS[unit] for number, unit in amounts)
    with contextlib.suppress(
        ValueError, LookupError, OSError, OverflowError
    ):  # no such date or zone
        if iso := _ISO.search(text):
            offset = (iso[2] or "").upper().replace(" UTC", "Z")
            return datetime.fromisoformat(iso[1].rstrip(".:") + offset).timestamp()
        if clock := _CLOCK.search(text):
            return _meant(clock, now)
    return None


def _meant(said: re.Match[str], now: float) -> float:
    """The nearest of the moments that the words could name. With no date given, it is not long past."""
    zone = _zone(said["zone"] or said["utc"])
    hour = int(said["hour"])
    if said["half"]:
        hour = hour % 12 + (12 if said["half"].lower() == "pm" else 0)
    moments = [
        datetime.combine(day, time(hour, int(said["minute"] or 0), fold=fold), zone).timestamp()
        for day in _days(said, datetime.fromtimestamp(now, zone).date())
        for fold in (0, 1)  # an hour comes twice when the clocks go back
    ]
    possible = (moment for moment in moments if said["month"] or moment >= now - _JUST_PAST_SECONDS)
    return min(possible, key=lambda moment: abs(moment - now))


def _days(said: re.Match[str], today: date) -> Iterator[date]:
    if said["month"]:
        for year in [int(said["year"])] if said["year"] else range(today.year - 1, today.year + 2):
            with contextlib.suppress(ValueError):  # February 29
                yield date(year, _MONTHS.index(said["month"].lower()) + 1, int(said["day"]))
        return
    for offset in [1] if said["tomorrow"] else range(-1, 9):
        day = today + timedelta(days=offset)
        if not said["weekday"] or said["weekday"].lower() == _WEEKDAYS[day.weekday()]:
            yield day


def _zone(name: str | None) -> tzinfo | None:
    if name and (fixed := _OFFSET.fullmatch(name)):
        offset = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    return ZoneInfo(name) if name else None
