"""`untildone completion`."""

import click

from untildone.cli.output import say

# Options such as --contract take file names, which bash offers only if it is told to fall back on them.
_BASH_FILES = "complete -o nosort -o default -F _untildone_completion untildone"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print shell completion. Add the line for your shell to its start-up file:

    \b
      eval "$(untildone completion bash)"     # ~/.bashrc; needs bash 4.4
      eval "$(untildone completion zsh)"      # ~/.zshrc, after compinit
      untildone completion fish | source      # ~/.config/fish/config.fish
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    say(kind(context.find_root().command, {}, "untildone", "_UNTILDONE_COMPLETE").source())
    if shell == "bash":
        say(_BASH_FILES)
