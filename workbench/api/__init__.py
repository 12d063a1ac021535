"""The JSON API. Like the pages, it translates input, finds things through `workbench.access` and calls services."""
