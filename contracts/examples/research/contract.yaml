# Copy this folder, then in the copy:  untildone wrap -- claude
goal: Find out how the eviction policy and the size of the cache in cache.py affect its hit rate
mode: research
measure: python3 replay.py
direction: higher
sweep:
  POLICY: [fifo, lru]
  SIZE: [20, 200]
constraints:
  - Where cache.py lacks this turn's POLICY, add it, and leave the other policies as they are
verifyCommand: python3 -m unittest -q
