"""The package's exceptions."""


class Error(RuntimeError):
    """The base of the others."""


class CompileError(Error):
    """The model, its loss or its optimizer has something that tinyc cannot compile."""


class SessionError(Error):
    """A library cannot be opened, or a call on it failed. The state is as it was before."""
