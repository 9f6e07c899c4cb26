"""`migrate`, and `python -m migrator`."""

import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # These build many objects and drop few, so collections only cost, and so does freeing them all at the end.
    is_analysis = sys.argv[1:2] in (["check"], ["fix"], ["verify"])
    if is_analysis:
        gc.disable()
    from migrator.cli import main

    try:
        main(prog_name="migrate")
    except SystemExit as leaving:
        if is_analysis and isinstance(leaving.code, int):
            with suppress(OSError):  # leaving the usual way then reports it
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(leaving.code)
        raise


if __name__ == "__main__":
    run()
