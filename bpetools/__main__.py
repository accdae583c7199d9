import sys

from bpetools.cli import main

sys.exit(main())
