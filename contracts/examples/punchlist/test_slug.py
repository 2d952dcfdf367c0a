import unittest

from slug import slug


class Slug(unittest.TestCase):
    def test_words_are_lower_case_and_joined(self):
        self.assertEqual(slug("Two  Words"), "two-words")
