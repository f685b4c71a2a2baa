"""`python -m gencore`."""

from gencore.cli import main

main()
