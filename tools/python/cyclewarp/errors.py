"""Exceptions. The text of each is the message that the command line would print."""


class Error(Exception):
    """A request was not carried out."""


class ConfigError(Error):
    """A config, or a setting of one, is wrong."""


class InputError(Error):
    """An input cannot be read or executed."""


class WrongResultError(Error):
    """The launches ran, and a buffer differs from what was expected."""


class LaunchError(Error):
    """The GPU cannot run a launch, or the launch can never end."""


class SimulationWarning(UserWarning):
    """Something bears on a result, as a warning of the command line does."""
