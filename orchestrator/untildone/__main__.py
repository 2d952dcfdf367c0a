"""The `untildone` command."""

import sys


def main() -> None:
    if sys.platform == "win32":
        print("untildone needs POSIX processes and signals. On Windows, run it inside WSL.", file=sys.stderr)
        sys.exit(2)
    if sys.argv[1:2] == ["status"]:
        from untildone.cli.quick import quick_status

        if quick_status(sys.argv[2:]):
            return
    from untildone.cli.main import run_cli

    sys.exit(run_cli(sys.argv[1:]))


if __name__ == "__main__":
    main()
