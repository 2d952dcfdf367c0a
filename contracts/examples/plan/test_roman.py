import unittest

from roman import from_roman


class FromRoman(unittest.TestCase):
    def test_letters_add_up(self):
        self.assertEqual(from_roman("MDCLXVI"), 1666)
