"""What can go wrong with a file. Each error is one sentence for a user, and an HTTP status."""

from hypocaust.base.errors import Failure


class BlobError(Failure):
    status = 400


class Refused(BlobError):
    """The token or the login is not accepted."""

    status = 401


class Missing(BlobError):
    status = 404


class Busy(BlobError):
    """Someone else is writing the same partial file, or has changed it. Ask again."""

    status = 409


class TooLarge(BlobError):
    status = 413


class Corrupt(BlobError):
    """The content does not match its digest. The bad copy has been deleted."""

    status = 422


class DiskFull(BlobError):
    status = 507


class Unreachable(BlobError):
    """The link is broken, or the other end cannot answer now."""

    status = 503
