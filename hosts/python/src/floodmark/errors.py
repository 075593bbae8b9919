"""Why a call failed. An exception from a store or a schema source is none of these: it arrives as itself."""


class Error(Exception):
    """The base of floodmark's errors. Each message names the cause and the place."""


class InvalidError(Error, ValueError):
    """An argument or a setting is wrong."""


class StoreError(Error):
    """The store cannot be opened, or gave an answer that no store may give."""


class StateError(Error):
    """The stored state is damaged, or has a newer format. It was left as it is."""


class ConflictError(Error):
    """The stored state is sound, but unsafe to use with these settings."""


class ReplacedError(ConflictError):
    """Another writer has opened this stream or view since, so this one can commit no more."""


class TrapError(Error):
    """The component failed, or reached its limit on memory. It takes no more calls; the last commit stands."""


class ClosedError(Error):
    """It has been closed."""
