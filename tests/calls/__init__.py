"""The table of odd and bad calls.

Each row is a valid call with one thing changed. ``python -m tests.calls --help`` runs the table on a library;
``fixtures/recordings/calls-8.9.7.json`` holds what real cuDNN 8 answered.
"""
