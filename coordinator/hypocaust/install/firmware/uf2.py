"""UF2, the file that a Pico's BOOTSEL drive takes: pages of flash, each in a block of its own."""

import struct
from dataclasses import dataclass

_BLOCK = struct.Struct("<8I476sI")
_MAGIC = (0x0A324655, 0x9E5D5157, 0x0AB16F30)
_HAS_FAMILY = 0x2000
_PAGE_BYTES = 256
_SECTOR_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Uf2:
    family: int
    pages: dict[int, bytes]  # by address
    preamble: bytes = b""  # blocks of another family, which an RP2350's image begins with

    @classmethod
    def parse(cls, content: bytes) -> "Uf2":
        """Raises ValueError unless it is a whole file."""
        if not content or len(content) % _BLOCK.size:
            raise ValueError
        blocks = list(_BLOCK.iter_unpack(content))
        if any((*block[:2], block[-1]) != _MAGIC for block in blocks):
            raise ValueError
        *_, count, family, _, _ = blocks[-1]
        pages = {block[3]: block[8][: block[4]] for block in blocks if block[7] == family}
        if len(pages) != count:
            raise ValueError
        return cls(family, pages, b"".join(_BLOCK.pack(*b) for b in blocks if b[7] != family))

    def holding(self, address: int, data: bytes) -> "Uf2":
        more = {
            address + at: data[at : at + _PAGE_BYTES] for at in range(0, len(data), _PAGE_BYTES)
        }
        return Uf2(self.family, self.pages | more, self.preamble)

    def __bytes__(self) -> bytes:
        # An RP2040 fails to erase what follows a gap unless all sectors are whole (erratum E14).
        sectors = sorted({address - address % _SECTOR_BYTES for address in self.pages})
        addresses = [at for s in sectors for at in range(s, s + _SECTOR_BYTES, _PAGE_BYTES)]
        return self.preamble + b"".join(
            _BLOCK.pack(
                *_MAGIC[:2],
                *(_HAS_FAMILY, address, _PAGE_BYTES, number, len(addresses), self.family),
                self.pages.get(address, b"\xff" * _PAGE_BYTES),
                _MAGIC[2],
            )
            for number, address in enumerate(addresses)
        )
