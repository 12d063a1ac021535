"""Where the work runs: one interface, on local threads or on Spark."""
