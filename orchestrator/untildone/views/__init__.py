"""What people and programs are shown.

A view is a function of a run's journal and checkpoints. It returns text, or draws on a stream that
it is given; it writes no file, runs no command and asks no question.

`terminal/` is for a person at a terminal, `reports/` for files, and `status/` for `status` and
`ls`. The modules here hold the data that they share.
"""
