#!/usr/bin/env python3
"""Copies some records of records.bin, with their models as protobuf prints them: the fewest that use all the fields.

Needs: pip install numpy onnx
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf import empty_pb2, text_format, unknown_fields
from google.protobuf.message import Message
from record import field


def parts_of(message: bytes) -> list[tuple[int, bytes]]:
    return [
        (part.field_number, part.data) for part in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    ]


def fields_in(message: Message) -> Iterator[str]:
    for description, value in message.ListFields():
        yield description.full_name
        if description.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from fields_in(inner)
        elif description.name in ("data_type", "type"):
            yield f"{description.full_name} {value}"


def texts(records: bytes, takes_all: bool) -> Iterator[bytes]:
    seen: set[str] = set()
    for record in sorted((record for _, record in parts_of(records)), key=len):
        parts = parts_of(record)
        model = onnx.ModelProto.FromString(dict(parts)[2])
        if takes_all or not seen.issuperset(fields_in(model)):
            seen.update(fields_in(model))
            text = text_format.MessageToBytes(model)
            yield field(1, b"".join(field(number, text if number == 2 else part) for number, part in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="a wider search, too large to commit")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("text.bin"))
    arguments = parser.parse_args()
    arguments.output.write_bytes(b"".join(texts(Path(__file__).with_name("records.bin").read_bytes(), arguments.all)))


if __name__ == "__main__":
    main()
