"""One module for each command, with ``add_arguments`` and ``run``. Only the one that is asked for is imported."""
