# In a copy of this folder: untildone wrap -- claude
goal: Get slug.py ready for its first release
checklist: CHECKLIST.md
verifyCommand: python3 -m unittest
judge: none
