"""Expected failures. Each message is written for the analyst and names the cause."""


class ClusteringError(ValueError):
    """The input or the request cannot be used as it is."""


class SourceError(ClusteringError):
    """A file or an address cannot be read as a table."""


class RecipeError(ClusteringError):
    """The rules are invalid or do not fit the data."""


class ModelError(ClusteringError):
    """A model is damaged, or cannot do what is asked of it."""


class TooFewRowsError(ClusteringError):
    """There are fewer distinct rows than clusters."""


class EngineError(ClusteringError):
    """The engine cannot start or has stopped working."""


class CancelledError(Exception):
    """The work was stopped on request."""
