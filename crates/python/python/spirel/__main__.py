"""`python -m spirel` is the `spirel` command, for an environment whose programs are not on `PATH`."""

import os
import signal
import subprocess
import sys

from spirel._command import command_path


def _main() -> None:
    command = [str(command_path()), *sys.argv[1:]]
    if sys.platform == "win32":
        # A process cannot be replaced there. The command gets Ctrl-C too, and decides what comes of it.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    _main()
