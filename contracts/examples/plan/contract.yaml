# In a copy of this folder: untildone wrap -- claude
goal: Make from_roman read subtractive numerals such as IV
plan: plan.yaml
tdd: true
verifyCommand: python3 -m unittest
judge: none
