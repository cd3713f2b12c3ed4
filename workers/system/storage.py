"""What kind of storage holds a file."""

from pathlib import Path

import psutil

from workers.contract.receipt import Storage, StorageKind

BLOCK_DEVICES = Path("/sys/class/block")
IN_MEMORY = ("tmpfs", "ramfs")
ON_A_NETWORK = ("nfs", "cifs", "smb", "ceph", "lustre", "fuse.sshfs", "fuse.glusterfs")
# A virtual machine's or a container's view of its host's folders.
OF_A_HOST = ("9p", "virtiofs", "vboxsf", "fuse.grpcfuse", "fakeowner")


def storage_of(path: Path) -> Storage:
    path = path.resolve()
    mounts = [
        mount
        for mount in psutil.disk_partitions(all=True)
        if path.is_relative_to(mount.mountpoint)
    ]
    if not mounts:
        return Storage()
    # Of two mounts at one place, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
    return Storage(kind=_kind(mount.fstype, mount.device), file_system=mount.fstype)


def _kind(file_system: str, device: str) -> StorageKind:
    if file_system in IN_MEMORY:
        return "ram"
    if file_system.startswith(ON_A_NETWORK):
        return "network"
    if file_system in OF_A_HOST:
        return "virtual"
    if not device.startswith("/dev/"):
        return "unknown"
    return _kind_of_disk(BLOCK_DEVICES / Path(device).resolve().name)


def _kind_of_disk(entry: Path) -> StorageKind:
    """Return the kind of a block device, by its folder in sysfs."""
    disk = entry.resolve()
    if (disk / "partition").exists():
        disk = disk.parent
    if parts := list(disk.glob("slaves/*")):  # of RAID, LVM or encryption
        kinds = {_kind_of_disk(part) for part in parts}
        return kinds.pop() if len(kinds) == 1 else "unknown"
    if disk.name.startswith("nvme"):
        return "nvme"
    if disk.name.startswith(("zram", "ram")):
        return "ram"
    if disk.name.startswith(("nbd", "rbd")):
        return "network"
    # A virtual disk and a USB bridge both claim to rotate, whatever is behind them.
    if disk.name.startswith(("vd", "xvd", "loop")) or "/virtio" in str(disk):
        return "virtual"
    if "/usb" in str(disk):
        return "usb"
    try:
        rotates = (disk / "queue" / "rotational").read_text().strip() == "1"
    except OSError:
        return "unknown"
    return "hdd" if rotates else "ssd"
