"""The judge: a fresh process or request that can refuse work whose checks have passed.

It never sees what the agent said.

    choose     from the user's options to a `Judge`
    readiness  whether a CLI is new enough, and logged in
    input      what it is shown
    call       one try at a verdict
    runs, trials   the commands that it has run, and its counterexamples
    verdict, thinking, quotes   reading its answer
    providers, request, completions, cut_prompt   the model APIs
"""
