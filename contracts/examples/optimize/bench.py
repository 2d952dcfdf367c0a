"""The measure: processor time for 1,200 words."""

import random
import string
import time

from anagrams import group_anagrams

dice = random.Random(1)
words = ["".join(dice.choices(string.ascii_lowercase[:12], k=6)) for _ in range(1200)]

began = time.process_time()
group_anagrams(words)
print(f"METRIC time={1000 * (time.process_time() - began):.3f}ms")
