- id: T1
  title: Add a test that IV is 4 and MCMXCIV is 1994
  phase: red
  context:
    - {path: test_roman.py, why: the tests so far}

- id: T2
  title: Subtract a letter that stands before a greater one
  phase: green
  dependencies: [T1]
  guardrails: [Use only the standard library]

- id: T3
  title: Document the rule, with an example that doctest runs
  phase: refactor
  dependencies: [T2]
  ciCommands:
    - python3 -m doctest -v roman.py | grep 'Trying:'
