"""The `cyclewarp` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command line has handlers of its own, and until it sets them Ctrl-C ends it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["cyclewarp", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
