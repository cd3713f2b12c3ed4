"""What the page cache holds of a file, and what storage the file is on."""

import mmap
import sys
from types import SimpleNamespace

import psutil
import pytest

from workers.core.progress import Tracker
from workers.system import page_cache, storage


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setattr(page_cache, "WINDOW_BYTES", 2**20)
    path = tmp_path / "weights"
    path.write_bytes(b"x" * (3 * 2**20 + 5))
    return path


def test_eviction_empties_the_cache_and_reading_fills_it(weights):
    on_a_disk = storage.storage_of(weights).file_system in ("ext4", "xfs", "btrfs")
    if sys.platform != "linux" or not on_a_disk:
        pytest.skip("Pages cannot be evicted here.")
    assert page_cache.evict([weights]) == 0
    assert page_cache.resident_share([weights]) == 0  # looking reads nothing
    assert page_cache.fill([weights], Tracker()) == 1


def test_a_file_that_is_mapped_elsewhere_is_seen_to_stay(weights):
    with (
        weights.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
    ):
        mapped.read()
        assert page_cache.evict([weights]) > 0.9


@pytest.mark.parametrize(
    ("device", "file_system", "kind"),
    [
        ("/dev/nvme7n1p2", "ext4", "nvme"),
        ("/dev/sdx1", "xfs", "hdd"),
        ("/dev/sdy", "ext4", "ssd"),
        ("/dev/sdz", "exfat", "usb"),
        ("/dev/vdz", "ext4", "virtual"),
        ("/dev/dm-77", "ext4", "nvme"),
        ("/dev/gone", "ext4", "unknown"),
        ("nas:/models", "nfs4", "network"),
        ("tmpfs", "tmpfs", "ram"),
        ("overlay", "overlay", "unknown"),
    ],
)
def test_the_kind_of_storage(tmp_path, monkeypatch, device, file_system, kind):
    listed = tmp_path / "block"
    listed.mkdir()
    rotates = {"pci/sdx": 1, "pci/sdy": 0, "usb1/sdz": 1, "pci/vdz": 1, "dm-77": 1}
    partitions = ["pci/nvme7n1/nvme7n1p2", "pci/sdx/sdx1"]
    for name in [*rotates, *partitions]:
        folder = tmp_path / name
        (folder / "queue").mkdir(parents=True)
        file = "partition" if name in partitions else "queue/rotational"
        (folder / file).write_text(f"{rotates.get(name, 1)}\n")
        (listed / folder.name).symlink_to(folder)
    (tmp_path / "dm-77/slaves").mkdir()
    (tmp_path / "dm-77/slaves/part").symlink_to(tmp_path / partitions[0])
    mounts = [
        SimpleNamespace(mountpoint="/", device="/dev/root", fstype="ext2"),
        SimpleNamespace(mountpoint=str(tmp_path), device=device, fstype=file_system),
    ]
    monkeypatch.setattr(storage, "BLOCK_DEVICES", listed)
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)

    found = storage.storage_of(tmp_path / "model.gguf")

    assert (found.kind, found.file_system) == (kind, file_system)
