"""Failures that a user can act on. Each message names the cause and the cure."""


class PannierError(Exception):
    """Shown to the user as it is, with no traceback."""


class BadInput(PannierError):
    """A file, option or request cannot be used as given."""


class NotFound(PannierError):
    """The named thing is not stored."""


class Conflict(PannierError):
    """The change contradicts what is stored."""


class NotEnoughData(PannierError):
    """A model cannot be fitted on this data; other models may still be."""


class Unavailable(PannierError):
    """A store or model that is needed is not there at the moment."""


class Busy(PannierError):
    """Too much of this work is waiting already."""
