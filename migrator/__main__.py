"""`migrate`, and `python -m migrator`."""

import gc
import sys


def run() -> None:
    # A check builds many objects and frees none, so collections only cost, and the one at exit most of all.
    if "verify" not in sys.argv:
        gc.disable()
    from migrator.cli import main

    try:
        main(prog_name="migrate")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
