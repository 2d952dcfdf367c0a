"""The `untildone` command."""

import gc
import sys


def main() -> None:
    if sys.platform == "win32":
        print(
            "untildone needs POSIX processes and signals. On Windows, run it inside WSL.",
            file=sys.stderr,
        )
        sys.exit(2)
    if sys.argv[1:2] == ["status"]:
        from untildone.cli.quick import quick_status

        if quick_status(sys.argv[2:]):
            return
    gc.set_threshold(20_000)  # importing makes many objects and no garbage
    from untildone.cli.main import run_cli

    code = run_cli(sys.argv[1:])
    gc.freeze()  # or Python would sweep them all once more as it exits
    sys.exit(code)


if __name__ == "__main__":
    main()
