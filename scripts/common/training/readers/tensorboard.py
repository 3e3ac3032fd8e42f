"""TensorBoard event files, with scalars stored as `simple_value` or as tensors."""

import os
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from common import files
from common.problems import Notice
from common.training import names, steps
from common.training.columns import span
from common.training.model import Keep, Reading
from common.training.readers import wire

# Field numbers in event.proto, summary.proto and tensor.proto.
_WALL_TIME, _STEP, _SUMMARY = 1, 2, 5
_VALUE, _TAG, _SIMPLE_VALUE, _TENSOR = 1, 1, 2, 8
_DTYPE, _CONTENT = 1, 4
# By dtype: an element's bytes, the field that holds it outside `content`, and its struct format.
_DTYPES = {
    1: (4, 5, "<f"),
    2: (8, 6, "<d"),
    3: (4, 7, "<i"),
    9: (8, 10, "<q"),
    14: (2, 13, "<f"),
    19: (2, 13, "<e"),
}
_FIRST_VARINT_FIELD = 7
_BATCH_RECORDS = 4096
_LARGE_RECORD_BYTES = 512

Scalar = tuple[str, int, float]


def read(paths: Sequence[Path], keep: Keep, notices: list[Notice]) -> Reading:
    """One run's files, oldest first. Tags from a subfolder such as `validation` carry its name."""
    root = Path(os.path.commonpath([path.parent for path in paths]))
    curves: dict[str, tuple[array[float], array[float]] | None] = {}
    sources: dict[str, Path] = {}
    durations = []
    for path in paths:
        folder = path.parent.relative_to(root).as_posix()
        if folder == "." and names.SPLITS.get(root.name, "train") != "train":
            folder = root.name
        clock: list[float] = []
        name = ""
        for tag, step, value in _scalars(path, clock, notices):
            name = _name(folder, tag)
            if name not in curves:
                curves[name] = (array("d"), array("d")) if keep(name) else None
            if curve := curves[name]:
                curve[0].append(step)
                curve[1].append(value)
                sources[name] = path
        durations.append(span(*clock) if clock and name else None)
    series = {
        name: steps.to_series(
            steps.Points(name, np.array(curve[1]), sources[name]),
            [("step", np.array(curve[0]))],
            per_rank_copies=len(paths) > 1 and _is_copied(curve[0]),
        )
        for name, curve in curves.items()
        if curve
    }
    # Several files in one folder are launches or ranks, whose times cannot be told apart.
    timed = [path.parent for path, seconds in zip(paths, durations, strict=True) if seconds]
    seconds = max(filter(None, durations), default=None) if len(set(timed)) == len(timed) else None
    return Reading(tuple(curves), series, seconds=seconds)


def _is_copied(counts: Sequence[float]) -> bool:
    """Every rank's file holding the same single point."""
    return min(counts) == max(counts)


@lru_cache(maxsize=1 << 14)
def _name(folder: str, tag: str) -> str:
    """A tag that names one split keeps it, even in another split's folder."""
    own = names.identity(tag).split if names.names_split(tag) else None
    clashes = folder in names.SPLITS and own not in (None, names.SPLITS[folder])
    return tag if folder == "." or clashes else f"{folder}/{tag}"


def _scalars(path: Path, clock: list[float], notices: list[Notice]) -> Iterator[Scalar]:
    """A file's scalars up to any damage. `clock` ends as its first and last wall time."""
    events = _events(path)
    whole = True
    while whole and (batch := list(islice(events, _BATCH_RECORDS))):
        sound = [event for event in batch if event is not None]
        sound = sound[: _first_damaged([(data, checksum) for data, checksum, _, _ in sound])]
        whole = len(sound) == len(batch)
        if times := [event[2] for event in sound if event[2]]:
            clock[:] = [clock[0] if clock else times[0], times[-1]]
        for event in sound:
            yield from event[3]
    if not whole:
        notices.append(files.cut_off(path))


def _events(path: Path) -> Iterator[tuple[bytes, int, float, list[Scalar]] | None]:
    """(record, checksum, wall time, scalars) for each event to check, and None at damage."""
    with files.open_regular(path) as file:
        left = os.fstat(file.fileno()).st_size
        try:
            while left:
                size = _record_size(file.read(12))
                left -= size + 16
                if left < 0:
                    raise ValueError("a record that runs past its file")
                data, checksum = file.read(size), int.from_bytes(file.read(4), "little")
                event = dict(wire.fields(data))
                step = wire.signed(event.get(_STEP, 0))
                found = [(tag, step, value) for tag, value in _values(event.get(_SUMMARY, b""))]
                # Damage can hide a scalar, so only large records, of images, go unchecked.
                if found or size < _LARGE_RECORD_BYTES:
                    wall_time = struct.unpack("<d", event.get(_WALL_TIME, bytes(8)))[0]
                    yield data, checksum, wall_time, found
        except (*wire.DAMAGE, struct.error):
            yield None


@lru_cache(maxsize=4096)
def _record_size(header: bytes) -> int:
    size, checksum = struct.unpack("<QI", header)
    if _checksum(header[:8], _CRC_TABLE) != checksum:
        raise ValueError("a damaged length")
    return int(size)


def _values(summary: bytes) -> Iterator[tuple[str, float]]:
    for entry in wire.repeated(summary, _VALUE):
        value = dict(wire.fields(entry))
        if _SIMPLE_VALUE in value:
            number = struct.unpack("<f", value[_SIMPLE_VALUE])[0]
        else:
            number = _tensor_scalar(value[_TENSOR]) if _TENSOR in value else None
        tag = value.get(_TAG, b"").decode(errors="replace")
        if number is not None and not tag.startswith("_hparams_"):
            yield tag, number


def _tensor_scalar(data: bytes) -> float | None:
    """The value of a tensor with one number in it; None for text, images and histograms."""
    tensor = dict(wire.fields(data))
    if tensor.get(_DTYPE) not in _DTYPES:
        return None
    size, field, layout = _DTYPES[tensor[_DTYPE]]
    raw = tensor.get(_CONTENT) or tensor.get(field, b"")
    if raw and field >= _FIRST_VARINT_FIELD and not tensor.get(_CONTENT):
        number, end = wire.varint(raw, 0)
        if size == 2 and number > 0xFFFF:
            size, layout = 4, "<f"  # PyTorch stores a half as the bits of a float.
        raw = number.to_bytes(8, "little")[:size] + raw[end:]
    if len(raw) != size:
        return None
    # A bfloat16 is the upper half of a float.
    return float(struct.unpack(layout, raw.rjust(struct.calcsize(layout), b"\0"))[0])


def _crc_entry(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


_CRC_TABLE = [_crc_entry(byte) for byte in range(256)]
_CRC_ARRAY = np.array(_CRC_TABLE, dtype=np.int64)


def _checksum(columns: Iterable[Any], table: Any) -> Any:
    """The masked CRC-32C of bytes, or of many records at once given as columns of bytes."""
    crc = table[0] | 0xFFFFFFFF
    for column in columns:
        crc = table[(crc ^ column) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _first_damaged(records: list[tuple[bytes, int]]) -> int:
    """The standard library has no CRC-32C, so numpy checks records of one length together."""
    by_size = defaultdict(list)
    for index, (data, _) in enumerate(records):
        by_size[len(data)].append(index)
    damaged = [len(records)]
    for size, group in by_size.items():
        if len(group) < 32:
            found = [_checksum(records[index][0], _CRC_TABLE) for index in group]
        else:
            matrix = np.frombuffer(b"".join(records[index][0] for index in group), np.uint8)
            found = _checksum(matrix.reshape(-1, size).T.astype(np.int64), _CRC_ARRAY).tolist()
        damaged += [
            index for index, crc in zip(group, found, strict=True) if crc != records[index][1]
        ]
    return min(damaged)
