"""The measure: the hit rate on 20,000 requests, in which a few keys are very popular."""

import os
import random

from cache import Cache

keys = range(1, 2001)
requests = random.Random(1).choices(keys, weights=[1 / key for key in keys], k=20_000)

cache = Cache(int(os.environ["SIZE"]), os.environ["POLICY"])
hits = sum(cache.request(key) for key in requests)
print(f"METRIC hit_rate={100 * hits / len(requests):.2f}%")
