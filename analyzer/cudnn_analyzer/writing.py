"""Replace a file in one step."""

import os
import shutil
from contextlib import suppress


def replace_file(path: str, data: bytes) -> None:
    """Keeps its mode and owner, and the symlinks to it. On a failure the old file stays whole."""
    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".cudnn-compat-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            if os.path.exists(path):
                with suppress(PermissionError, AttributeError):
                    os.chown(draft, os.stat(path).st_uid, os.stat(path).st_gid)
                shutil.copymode(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
