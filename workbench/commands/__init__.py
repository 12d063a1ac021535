"""The `workbench` command. `arguments` declares every subcommand, and `main` calls the function of its name."""
