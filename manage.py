#!/usr/bin/env python
from tokenbook.cli import main

if __name__ == "__main__":
    main()
