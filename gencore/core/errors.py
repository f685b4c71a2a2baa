"""The errors that gencore raises. Each names the cause, the offending values and a way out."""


class Error(Exception):
    """Base class of every gencore error."""


class InvalidProblemError(Error, ValueError):
    """The arguments do not describe a problem: shapes, types or options disagree."""


class UnsupportedError(Error):
    """The problem is valid, but not with this configuration, GPU or size."""


class CompileError(Error):
    """A compiler is missing or refused a kernel."""


class DeviceError(Error):
    """There is no usable device, or the device reported a failure."""
