import sys

from mpt.cli import main

sys.exit(main())
