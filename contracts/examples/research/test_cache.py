import unittest

from cache import Cache


class EveryPolicy(unittest.TestCase):
    def test_it_holds_exactly_its_size(self):
        for policy in Cache.POLICIES:
            cache = Cache(2, policy)
            self.assertEqual([cache.request(key) for key in "abbc"], [False, False, True, False])
            self.assertEqual(len(cache.keys), 2)
