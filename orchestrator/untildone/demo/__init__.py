"""A tiny project with a bug, and a scripted agent and judge, for `untildone demo`."""

GOAL = "make is_leap follow the Gregorian calendar"
SOURCE = "leap.py"
TESTS = "test_leap.py"
BUG = "year % 4 == 0"
FIX = "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"

FILES = {
    SOURCE: f"def is_leap(year):\n    return {BUG}\n",
    TESTS: """import unittest

from leap import is_leap


class LeapYears(unittest.TestCase):
    def test_every_fourth_year(self):
        self.assertTrue(is_leap(2024))

    def test_not_a_century(self):
        self.assertFalse(is_leap(1900))

    def test_every_fourth_century(self):
        self.assertTrue(is_leap(2000))
""",
}
