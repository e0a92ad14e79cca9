"""The two ways a command can go wrong. Both reach the user as one message, with no traceback."""


class BadInput(Exception):
    """The user gave something unusable. The text names the file, line or field, and the mend."""


class Failure(Exception):
    """The input was fine, but the job, the check or the connection failed."""
