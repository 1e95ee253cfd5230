"""One rule a module. Its docstring is its page, and its ``check(document)`` yields its findings."""
