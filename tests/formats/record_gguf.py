#!/usr/bin/env python3
"""Runs the seeded files of gguf_test.cpp through llama.cpp, and records their logits in gguf.bin.

Needs: pip install numpy llama-cpp-python==0.3.38

The test program writes the files. Each record is a name, the file's FNV-1a hash as a word, and the logits of all
tokens. The name and the logits each follow their length in 4 bytes.
"""

import argparse
import os
import struct
import subprocess
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np

TOKENS = [(7 * place + 3) % 32 for place in range(12)]  # As `sample_tokens`.


def logits_of(path: Path) -> bytes:
    model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
    if not model:
        raise SystemExit(f"{path.name}: llama.cpp refuses it")
    options = llama_cpp.llama_context_default_params()
    options.n_ctx, options.n_threads, options.n_threads_batch = 32, 1, 1
    options.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED  # It would add up the values in float16.
    context = llama_cpp.llama_init_from_model(model, options)
    vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
    rows = b""
    for token in TOKENS:
        held = (llama_cpp.llama_token * 1)(token)
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(held, 1)):
            raise SystemExit(f"{path.name}: llama.cpp cannot run it")
        rows += np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (vocabulary,)).tobytes()
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)
    return rows


def hash_of(data: bytes) -> int:
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 & 0xFFFFFFFF
    return value


def blob(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="build/tests/test_formats")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("gguf.bin"))
    arguments = parser.parse_args()
    llama_cpp.llama_backend_init()
    with tempfile.TemporaryDirectory() as folder:
        # The test fails until there are records, but writes its files first.
        command = [arguments.program, "--test-case=*llama.cpp*"]
        subprocess.run(command, env=os.environ | {"LAPWING_GGUF_FOLDER": folder}, capture_output=True, check=False)
        paths = sorted(Path(folder).iterdir())
        if not paths:
            raise SystemExit(f"{arguments.program} wrote no file")
        records = [
            blob(p.name.encode()) + struct.pack("<I", hash_of(p.read_bytes())) + blob(logits_of(p)) for p in paths
        ]
    arguments.output.write_bytes(b"".join(records))


if __name__ == "__main__":
    main()
