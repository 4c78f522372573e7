"""Open the demo. Takes the options of `m2f2 demo`."""

import sys

from m2f2.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "demo")
    main()
