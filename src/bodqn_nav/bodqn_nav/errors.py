"""The error that users are meant to read."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message is one line that names the cause."""


class Unavailable(InputError):
    """This computer lacks a library or a device. The message says what to install."""
