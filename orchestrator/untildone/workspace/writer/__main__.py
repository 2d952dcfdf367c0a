"""What the watchdog runs when the owner of a transaction dies. It has inherited the lock."""

import sys
from pathlib import Path

from untildone.workspace.writer.recovery import recover_at_once

if __name__ == "__main__":
    recover_at_once(Path(sys.argv[1]))
