"""Programs that only read the files they are given, and run none of the project's code."""

import functools
import re
from posixpath import basename

from untildone.system.shell_syntax import parse

READERS = frozenset(
    re.findall(
        r"\S+",
        """
        : [ [[ test true false exit return echo printf read set export unset local shift trap wait
        cd pushd popd pwd cat head tail tee wc sort uniq cut tr grep egrep fgrep rg sed awk jq yq
        diff cmp comm ls find stat du file basename dirname realpath readlink which type touch
        mkdir rmdir rm cp mv ln chmod mktemp sleep date seq expr bc kill sha256sum md5sum shasum
        git curl tar gzip cc c++ gcc g++ clang clang++ ar ld javac rustc gofmt
        """,
    )
)


@functools.cache
def only_reads(command: str) -> bool:
    """Whether every program in the command is one of `READERS`."""
    return all(basename(each.words[0]) in READERS for each in parse(command).commands)
