# Copy this folder, then in the copy:  untildone wrap -- claude
goal: Make group_anagrams in anagrams.py faster, without changing what it returns
mode: optimize
measure: python3 bench.py
direction: lower
target: 25ms
minEffect: 5%
verifyCommand: python3 -m unittest -q
maxTurns: 10
