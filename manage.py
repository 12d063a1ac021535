#!/usr/bin/env python
"""The `workbench` command, under the name that Django's tools expect."""

from workbench.commands.main import main

if __name__ == "__main__":
    main()
