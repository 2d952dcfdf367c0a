"""`--isolate`: running a workspace's commands inside Anthropic's sandbox-runtime.

What a command may do:

    access         the rules, as a record
    policy         the rules for every command, from the run's settings
    caches, home   the tools' folders in the user's home
    clis           the files, hosts and keys of each agent CLI
    agent_access   the rules that follow from those
    repositories   the files from which git takes programs to run
    refusals       what was refused, and the option that allows it

The processes of one sandbox, from the supervisor inwards:

    sandbox        the supervisor's end
    outside        protects paths before and after, even if the supervisor is killed
    launch.mjs     starts the runtime, which `runtime` finds
    inside         starts a keeper for each command, so that they share one loopback
"""
