"""One rule a file. Every module here that defines `rule` is loaded by `migrator.rule.registry`."""
