"""`untildone completion`."""

import click

from untildone.commands.console import say

# Options such as --contract take file names, which bash offers only with `-o default`.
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

    shell_class = get_completion_class(shell)
    assert shell_class
    root = context.find_root().command
    say(shell_class(root, {}, "untildone", "_UNTILDONE_COMPLETE").source())
    if shell == "bash":
        say(_BASH_FILES)
