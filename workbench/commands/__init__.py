"""The subcommands of `workbench`. Each module has `add_arguments` and `run`."""
