"""Reading when a usage limit resets from a CLI's error message."""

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

_LEAD = r"(?:resets?|again|retry|regain\ access)"
_AMOUNT = rf"(\d{{1,6}}(?:\.\d{{1,12}})?) ?(?!mo)({'|'.join(_UNIT_SECONDS)})[a-z]*"
# usage limit reached|1760000000
_EPOCH = re.compile(r"\|(\d{10})(?:\d{3})?\b")
# try again in 1h 30m
_RELATIVE = re.compile(rf"{_LEAD} (?:in|after) ~?((?:{_AMOUNT}[ ,]*(?:and )?)+)", re.IGNORECASE)
# resets at 2026-03-01T09:00Z
_ISO = re.compile(
    rf"{_LEAD}(?: at| on)? (\d{{4}}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d[\d:.]*\d?)"
    r"(Z| UTC|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
# resets Mon, Mar 2 at 9:30am (Europe/Paris)
_CLOCK = re.compile(
    rf"""{_LEAD}(?:\ at|\ on)?[ ]
         (?:(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]*,?\ |today\ |(?P<tomorrow>tomorrow\ ))?
         (?:(?P<month>{"|".join(_MONTHS)})[a-z]*\ (?P<day>\d\d?)(?:st|nd|rd|th)?,?[ ]
            (?:(?P<year>\d{{4}}),?\ )?)?
         (?:at\ )?(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d)(?::\d\d)?)?
         (?:\s?(?P<am_pm>[ap]m))?
         (?:\ \((?P<zone>[\w/:+-]+)\)|\ (?P<utc>(?:UTC|GMT)(?:[+-][\d:]+)?))?""",
    re.IGNORECASE | re.VERBOSE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)(?:([+-])(\d\d?)(?::?(\d\d))?)?", re.IGNORECASE)


def reset_time(text: str, now: float) -> float | None:
    """Return the reset time that the text names, in seconds since the epoch.

    A time with no zone is local. The result is in the past if the reset has just happened.
    """
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    if relative := _RELATIVE.search(text):
        amounts = re.findall(_AMOUNT, relative[1].lower())
        return now + sum(float(number) * _UNIT_SECONDS[unit] for number, unit in amounts)
    # The date or the zone may not exist.
    with contextlib.suppress(ValueError, LookupError, OSError, OverflowError):
        if iso := _ISO.search(text):
            offset = (iso[3] or "").upper().replace(" UTC", "Z")
            return datetime.fromisoformat(f"{iso[1]}T{iso[2].rstrip('.:')}{offset}").timestamp()
        if clock := _CLOCK.search(text):
            return _nearest_moment(clock, now)
    return None


def _nearest_moment(clock: re.Match[str], now: float) -> float:
    """Return the matching moment nearest to now. Without a date, it is at most an hour ago."""
    zone = _zone(clock["zone"] or clock["utc"])
    hour = int(clock["hour"])
    minute = int(clock["minute"] or 0)
    if clock["am_pm"]:
        hour = hour % 12 + (12 if clock["am_pm"].lower() == "pm" else 0)
    today = datetime.fromtimestamp(now, zone).date()
    moments = [
        datetime.combine(day, time(hour, minute, fold=fold), zone).timestamp()
        for day in _possible_days(clock, today)
        for fold in (0, 1)  # an hour comes twice when the clocks go back
    ]
    if not clock["month"]:
        moments = [moment for moment in moments if moment >= now - _JUST_PAST_SECONDS]
    return min(moments, key=lambda moment: abs(moment - now))


def _possible_days(clock: re.Match[str], today: date) -> Iterator[date]:
    if clock["month"]:
        month = _MONTHS.index(clock["month"].lower()) + 1
        years = [int(clock["year"])] if clock["year"] else range(today.year - 1, today.year + 2)
        for year in years:
            with contextlib.suppress(ValueError):  # February 29
                yield date(year, month, int(clock["day"]))
        return
    offsets = [1] if clock["tomorrow"] else range(-1, 9)
    for offset in offsets:
        day = today + timedelta(days=offset)
        if not clock["weekday"] or clock["weekday"].lower() == _WEEKDAYS[day.weekday()]:
            yield day


def _zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    if fixed := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    return ZoneInfo(name)
