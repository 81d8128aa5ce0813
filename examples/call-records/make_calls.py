"""Writes the sample files in `in`, as a switch would. It needs asn1tools."""
import struct
from pathlib import Path

import asn1tools

SWITCH = asn1tools.compile_files("switch.asn", "ber")


def address(digits: str) -> bytes:
    return b"\x91" + bytes.fromhex(digits[::-1])[::-1]


def call(call_id: str, partner: str, caller: str, called: str, started: str, seconds: str, part: int = 1, last: bool = True) -> bytes:
    ber = SWITCH.encode("CallRecord", {
        "call-id": call_id, "part": part, "last": last, "partner": partner, "caller": address(caller), "called": address(called),
        "started": bytes.fromhex(started + "2b0000"), "seconds": seconds.encode(),
    })
    return struct.pack(">HBB", len(ber), 0xA1, 0x26) + ber


def file_of(calls: list[bytes]) -> bytes:
    """Adds the header of TS 32.297, of which only the lengths and the count are filled in."""
    header_size, body = 52, b"".join(calls)
    return struct.pack(">II10xI", header_size + len(body), header_size, len(calls)).ljust(header_size, b"\0") + body


repeated = call("c1", "home", "447700900101", "442079460001", "260301 090005", "62")
first = file_of([
    repeated,
    call("c2", "roaming", "447700900102", "442079460002", "260301 090240", "0300", last=False),
    call("c2", "roaming", "447700900102", "442079460002", "260301 090740", "0005", part=2),
    call("c3", "home", "447700900101", "442079460003", "260301 090411", "0"),
    repeated,
])
cut_short = file_of([
    call("c4", "home", "447700900101", "442079460004", "260301 183000", "41"),
    call("c5", "home", "447700900101", "442079460004", "260301 184500", "56"),
])[:-20]
next_day = file_of([
    call("c6", "home", "447700900102", "442079460005", "260302 081527", "128"),
    call("c7", "home", "447700900199", "442079460006", "260302 081603", "17"),
])
for number, content in enumerate([first, first, cut_short, next_day], 1):
    Path(f"in/CDR_LON_{number:04}.ber").write_bytes(content)
