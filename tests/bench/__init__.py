"""`make bench`: Gantry and the installed peers in turn, on one testbed. docs/performance.md has the method."""
