"""JSON members of a ZIP file, including the Zstandard ones that zipfile cannot open."""

import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from common import cli, jsonl
from common.problems import InputError

MAX_MEMBER_BYTES = 512 << 20
# An agent's log repeats its conversation at every step, so honest ratios reach the hundreds.
MAX_UNPACK_RATIO = 5000

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError)


class Archive:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_DAMAGE, NotImplementedError):
            raise InputError(
                f"{path}: not a complete ZIP archive. Wait until the eval has ended, or copy the "
                "file again."
            ) from None
        # Of members with one name, the last counts.
        self.members = {member.filename: member for member in self._zip.infolist()}
        sizes = [member.file_size for member in self.members.values()]
        room = max(MAX_MEMBER_BYTES, MAX_UNPACK_RATIO * path.stat().st_size)
        if max(sizes, default=0) > MAX_MEMBER_BYTES or sum(sizes) > room:
            raise InputError(
                f"{path}: has a member of over {MAX_MEMBER_BYTES >> 20} MB, or unpacks to over "
                f"{MAX_UNPACK_RATIO:,} times its size. Export its scores as CSV and compare that."
            )

    def json(self, name: str) -> Any:
        """A member's contents, or None when there is no such member."""
        if name not in self.members:
            return None
        try:
            return jsonl.loads(self._unpacked(self.members[name]))
        except (*_DAMAGE, RuntimeError) as error:
            raise InputError(
                f"{self._path}: its member {name!r} is damaged ({error}). Copy the file again."
            ) from None

    def _unpacked(self, member: zipfile.ZipInfo) -> bytes:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with self._zip.open(member) as stream:
                return stream.read(member.file_size + 1)
        if member.compress_type != _ZSTANDARD:
            raise ValueError(f"unknown compression method {member.compress_type}")
        try:
            import zstandard
        except ImportError:
            advice = cli.missing_package("zstandard")
            raise InputError(f"{self._path}: is packed with Zstandard, and {advice}") from None
        self._file.seek(member.header_offset)
        self._file.seek(sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))), 1)
        packed = self._file.read(min(member.compress_size, MAX_MEMBER_BYTES))
        try:
            frames = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            data = frames.read(member.file_size)
        except zstandard.ZstdError as error:
            raise ValueError(error) from None
        if zlib.crc32(data) != member.CRC:
            raise ValueError("wrong checksum")
        return data
