"""Replace a file whole or not at all, even through a power cut."""

import os
import secrets
import sys
from pathlib import Path


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Write a file with its mode set from the first byte. A reader sees the old content or the new."""
    draft = path.with_name(f"partial-{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Give a finished draft its name, with both the content and the name on the disk."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
    if sys.platform != "win32":  # which cannot open a folder, and journals the new name by itself
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def make_private(folder: Path) -> None:
    """Make each missing folder for its owner alone, since the state folder may be one of them."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)
