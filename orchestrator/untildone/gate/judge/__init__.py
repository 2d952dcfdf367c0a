"""The judge: a fresh process or request that can refuse work whose checks have passed.

It never sees what the agent said.

    choose     from the user's options to a `Judge`
    input      what it is shown
    call       one try at a verdict
    verdict, thinking, quotes   reading its answer
    providers, request, completions, cut_prompt   the model APIs
"""
