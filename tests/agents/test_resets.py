import os
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.agents.resets import reset_time


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


@pytest.fixture
def in_new_york():
    os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
    time.tzset()
    yield
    del os.environ["TZ"]
    time.tzset()


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("2026-01-10T22:00Z", "You've hit your limit · resets 4:50am (Europe/Rome)", "2026-01-11T04:50+01:00"),
        ("2026-07-10T22:00Z", "resets 4:50am (Europe/Rome)", "2026-07-11T04:50+02:00"),
        ("2026-03-27T12:00Z", "resets Apr 3 at 8am (Europe/Paris)", "2026-04-03T08:00+02:00"),
        ("2026-01-08T12:00Z", "resets Mon 12:00am", "2026-01-12T00:00-05:00"),
        ("2026-01-12T17:00Z", "resets Mon 12:00am", "2026-01-19T00:00-05:00"),
        ("2026-01-10T03:00Z", "5-hour limit reached ∙ resets 2am", "2026-01-10T02:00-05:00"),
        ("2026-01-10T13:00Z", "resets 12pm", "2026-01-10T12:00-05:00"),
        ("2025-06-23T12:00Z", "Claude AI usage limit reached|1750708800", "2025-06-23T20:00Z"),
        ("2026-08-20T18:00Z", "… try again at 5:31 PM.", "2026-08-20T17:31-04:00"),
        ("2026-08-20T18:00Z", "… try again at 5:31\u202fPM.", "2026-08-20T17:31-04:00"),
        ("2026-08-20T18:00Z", "… try again at Aug 27th, 2026 5:05 AM", "2026-08-27T05:05-04:00"),
        ("2026-08-20T00:00Z", "… try again in 2 days 17 hours 14 minutes", "2026-08-22T17:14Z"),
        ("2026-08-20T00:00Z", "Your quota will reset after 21h34m10s.", "2026-08-20T21:34:10Z"),
        ("2026-08-20T00:00Z", "Please retry in 34.500000000s.", "2026-08-20T00:00:34.5Z"),
        ("2026-08-20T00:00Z", "try again in 500 milliseconds", "2026-08-20T00:00:00.5Z"),
        ("2026-08-20T00:00Z", "resets 7:23am (UTC)", "2026-08-20T07:23Z"),
        ("2026-08-20T00:00Z", "resets at 17:30 (GMT+5:30)", "2026-08-20T12:00Z"),
        ("2026-08-20T00:00Z", "resets at 17:30:00 UTC", "2026-08-20T17:30Z"),
        ("2026-08-20T00:00Z", "resets at 2026-08-21T09:00:00Z.", "2026-08-21T09:00Z"),
        ("2026-08-20T12:00Z", "resets tomorrow at 9am", "2026-08-21T09:00-04:00"),
        # The clocks change during the wait.
        ("2026-03-28T23:00Z", "resets 4:50am (Europe/Rome)", "2026-03-29T04:50+02:00"),
        ("2026-10-24T22:00Z", "resets 4:50am (Europe/Rome)", "2026-10-25T04:50+01:00"),
        ("2026-03-08T04:00Z", "resets 4am", "2026-03-08T04:00-04:00"),
        ("2026-10-25T02:10+02:00", "resets 2:30am (Europe/Rome)", "2026-10-25T02:30+02:00"),
        ("2026-10-25T02:10+01:00", "resets 2:30am (Europe/Rome)", "2026-10-25T02:30+01:00"),
        # The year changes, or the reset has just passed.
        ("2026-12-30T12:00Z", "resets Jan 2 at 8am (UTC)", "2027-01-02T08:00Z"),
        ("2027-01-01T00:02Z", "resets Dec 31 at 11:59pm (UTC)", "2026-12-31T23:59Z"),
        ("2026-01-11T04:52+01:00", "resets 4:50am (Europe/Rome)", "2026-01-11T04:50+01:00"),
        ("2026-01-11T00:03Z", "resets 11:59pm (UTC)", "2026-01-10T23:59Z"),
        ("2026-01-12T00:03-05:00", "resets Mon 12:00am", "2026-01-12T00:00-05:00"),
    ],
)
def test_reads(in_new_york, now, text, expected):
    assert reset_time(text, at(now)) == at(expected)


@pytest.mark.parametrize(
    "text",
    [
        "resets 4am (Mars/Olympus)",
        "resets 4am (/Rome)",
        "resets Feb 30 at 8am",
        "resets 25:61",
        "resets Jan 1, 0000 8am",
        "try again in 2 months",
        "try again later",
    ],
)
def test_what_names_no_moment_gives_none(text):
    assert reset_time(text, at("2026-01-01T00:00Z")) is None


@given(
    st.integers(1_700_000_000 // 60, 1_900_000_000 // 60),
    st.integers(-55, 21 * 60),
    st.sampled_from(["Europe/Rome", "America/Los_Angeles", "Asia/Kathmandu", "Pacific/Kiritimati"]),
)
def test_a_time_of_day_in_any_zone_is_read_back(now_minutes, ahead_minutes, zone):
    reset = (now_minutes + ahead_minutes) * 60
    clock = datetime.fromtimestamp(reset, ZoneInfo(zone))
    either_time = {clock.replace(fold=fold).timestamp() for fold in (0, 1)}
    assert reset_time(f"resets {clock:%I:%M%p} ({zone})", now_minutes * 60) in either_time
