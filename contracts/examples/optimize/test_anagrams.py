import unittest

from anagrams import group_anagrams


class GroupAnagrams(unittest.TestCase):
    def test_groups_come_in_order_of_first_appearance(self):
        self.assertEqual(
            group_anagrams(["tea", "bat", "eat", "tab", "ox"]),
            [["tea", "eat"], ["bat", "tab"], ["ox"]],
        )

    def test_repeated_letters_count(self):
        self.assertEqual(group_anagrams(["aab", "abb", "aba"]), [["aab", "aba"], ["abb"]])

    def test_repeated_words_are_kept(self):
        self.assertEqual(group_anagrams(["a", "a", ""]), [["a", "a"], [""]])
