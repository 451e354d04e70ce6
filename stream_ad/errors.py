"""The errors that users see. Each message names the cause and, where there is one, the remedy."""


class StreamAdError(Exception):
    """Shown as one message, without a traceback."""


class ConfigError(StreamAdError):
    """A setting or an option is unknown or has a bad value."""


class FileError(StreamAdError):
    """A file cannot be read or written."""


class StorageError(StreamAdError):
    """The database cannot be opened or written."""


class NotFoundError(StreamAdError):
    """There is no such question, label, incident or meter."""


class ConflictError(StreamAdError):
    """A request contradicts what is already recorded."""
