import sys

from dlocrl.cli import main

sys.exit(main())
