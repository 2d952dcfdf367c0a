name: untildone
description: Run a coding agent until the work is proved, or run the gate alone.

inputs:
  agent:
    description: The agent's command, quoted as in a shell. Leave it out to run `untildone check`.
  verify:
    description: The proof, a shell command that must exit 0.
  goal:
    description: What to achieve.
  contract:
    description: A YAML or Markdown contract file.
  issue:
    description: The number or URL of the issue to work on.
  pr:
    description: true to push a branch and open a pull request with the proof.
  label:
    description: Run `untildone queue` on the issues with this label. With no agent, only list them.
  token:
    description: The forge's token, for issue, pr and label. Agents and checks do not get it.
    default: ${{ github.token }}
  judge:
    description: same, none or PROVIDER/MODEL.
  max-iterations:
    description: The most agent turns.
  max-time:
    description: The most time for the whole run, such as 30m.
  max-cost:
    description: The most estimated dollars.
  args:
    description: Any other options, quoted as in a shell. Nothing in them is expanded.
  working-directory:
    description: The folder to work in.
    default: .

outputs:
  outcome:
    description: done, not_done, budget, stalled, blocked and so on.
    value: ${{ steps.run.outputs.outcome }}
  exit-code:
    description: The exit code of untildone. Only 0 means proved.
    value: ${{ steps.run.outputs.exit-code }}
  reason:
    description: Why it ended, in one line.
    value: ${{ steps.run.outputs.reason }}
  need:
    description: The one thing needed to finish, in one line.
    value: ${{ steps.run.outputs.need }}
  run:
    description: The id of the run, for `untildone report`.
    value: ${{ steps.run.outputs.run }}
  iterations:
    description: The number of agent turns.
    value: ${{ steps.run.outputs.iterations }}
  cost-usd:
    description: The estimated cost, or empty where the agent reports none.
    value: ${{ steps.run.outputs.cost-usd }}
  pull-request:
    description: The number of the pull request, if there is one.
    value: ${{ steps.run.outputs.pull-request }}
  pull-request-url:
    description: Its URL.
    value: ${{ steps.run.outputs.pull-request-url }}
  issues:
    description: With label, the numbers of the issues that were taken up or listed, as a JSON array.
    value: ${{ steps.run.outputs.issues }}

runs:
  using: composite
  steps:
    - name: Install untildone
      shell: bash
      run: |
        export XDG_DATA_HOME="$RUNNER_TEMP/untildone" XDG_BIN_HOME="$RUNNER_TEMP/untildone/bin"
        PATH="$XDG_BIN_HOME:$PATH" sh "$GITHUB_ACTION_PATH/install.sh" --with venv
        echo "$XDG_BIN_HOME" >> "$GITHUB_PATH"
    - name: Run untildone
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables: written into the script, they would be run as shell text.
      env:
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_GOAL: ${{ inputs.goal }}
        INPUT_CONTRACT: ${{ inputs.contract }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_LABEL: ${{ inputs.label }}
        # A step that has no use for the token does not get it.
        INPUT_TOKEN: ${{ (inputs.issue || inputs.label || inputs.pr == 'true') && inputs.token || '' }}
        INPUT_JUDGE: ${{ inputs.judge }}
        INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_ARGS: ${{ inputs.args }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/scripts/action.py"
