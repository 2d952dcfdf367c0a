"""When a usage limit ends, from the many ways in which CLIs say so."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_JUST_PAST = timedelta(minutes=30)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}

_EPOCH = re.compile(r"\|(\d{10})\b")
_AMOUNT = r"(\d{1,6}(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_RELATIVE = re.compile(rf"(?:resets?|again|retry) (?:in|after) ~?((?:{_AMOUNT}[ ,]*(?:and )?)+)", re.IGNORECASE)
_ABSOLUTE = re.compile(
    rf"""(?:resets?|again)(?:\ at|\ on)?\ (?:(?P<weekday>{"|".join(_WEEKDAYS)})[a-z]*,?\ )?
         (?:(?P<month>{"|".join(_MONTHS)})[a-z]*\ (?P<day>\d\d?)(?:st|nd|rd|th)?,?\ (?:(?P<year>\d{{4}}),?\ )?)?
         (?:at\ )?(?P<hour>\d\d?)(?=:|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?
         (?:\ \((?P<zone>[\w/+-]+)\))?""",
    re.IGNORECASE | re.VERBOSE,
)


def reset_time(text: str, now: float) -> float | None:
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    if relative := _RELATIVE.search(text):
        amounts = re.findall(_AMOUNT, relative[1].lower())
        return now + sum(float(number) * _UNIT_SECONDS[unit] for number, unit in amounts)
    if absolute := _ABSOLUTE.search(text):
        try:
            return _next_occurrence(absolute, now).timestamp()
        except (ValueError, LookupError, OSError):  # no such date or zone
            return None
    return None


def _next_occurrence(said: re.Match[str], now: float) -> datetime:
    present = datetime.fromtimestamp(now, ZoneInfo(said["zone"]) if said["zone"] else None)
    hour = int(said["hour"])
    if said["half"]:
        hour = hour % 12 + (12 if said["half"].lower() == "pm" else 0)
    moment = present.replace(hour=hour, minute=int(said["minute"] or 0), second=0, microsecond=0)
    if said["month"]:
        month, day = _MONTHS.index(said["month"].lower()) + 1, int(said["day"])
        moment = moment.replace(year=int(said["year"] or present.year), month=month, day=day)
        rolls_over = not said["year"] and moment < present - timedelta(days=1)
        return moment.replace(year=moment.year + 1) if rolls_over else moment
    days = (moment + timedelta(days=offset) for offset in range(-1, 9))
    weekday = said["weekday"] and said["weekday"].lower()
    return next(day for day in days if day >= present - _JUST_PAST and weekday in (None, _WEEKDAYS[day.weekday()]))
