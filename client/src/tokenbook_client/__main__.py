import sys

from .push.command import main

sys.exit(main())
