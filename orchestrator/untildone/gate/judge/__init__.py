"""The judge: a fresh process or request that can refuse work whose checks have passed.

It never sees what the agent said.

    choose     from the user's options to a `Judge`
    readiness  whether a CLI is new enough, and logged in
    input      what it is shown, from these:
      tree, attachments      the files that it may see, and their text or image
      diff, file_kinds       the work, in the room that there is
      background, excerpts   the tests that turned green, and the commands' scripts
    lookups    the files and searches that it asks for
    call       one try at a verdict
    runs, trials   the commands that it has run, and its counterexamples
    verdict, thinking, quotes   reading its answer
    providers, request, completions, cut_prompt   the model APIs
"""
