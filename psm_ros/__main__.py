"""`python -m psm_ros` is the `psm` command."""

from psm_ros.cli.main import main

main()
