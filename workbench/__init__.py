"""The web application: accounts, pages, services and the sending of jobs."""
