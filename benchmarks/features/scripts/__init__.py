"""What an analyst would write. A script may run as a new process, so its module imports only what it needs."""
