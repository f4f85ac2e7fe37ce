"""Refuse a state folder on a network share, where SQLite's write-ahead log can lose what it has committed."""

from pathlib import Path, PurePath

import psutil

from softgauge_connectors.errors import InputError

_NETWORK = {"afpfs", "afs", "ceph", "cifs", "davfs", "glusterfs", "nfs", "nfs4", "smb3", "smbfs", "sshfs"}


def require_local(folder: Path) -> None:
    if kind := network_kind(folder.resolve()):
        raise InputError(
            f"{folder} is on a network share ({kind}), where the database is not safe; "
            "set service.state_dir to a local disk, and send backups to the share"
        )


def network_kind(path: PurePath) -> str | None:
    """Name the kind of share that an absolute path is on. Windows resolves a mapped drive to its share."""
    if path.drive.startswith("\\\\") and not path.drive.endswith(":"):
        return "SMB"
    mounts = {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}
    kind = next((mounts[str(each)] for each in (path, *path.parents) if str(each) in mounts), "")
    return kind if kind.removeprefix("fuse.") in _NETWORK else None
