generated: 2031-03-04T10:00:00.000Z
goalId: ""
goal: Move the cache
doneCriteria: nothing reads the old folder
verifyCommand: test -f T-001
askBefore:
  - deleting the archive
budget: {used: 0, max: 20}
tasks:
  - id: T-001
    title: Move it
    ciCommands: [test -f T-001]
