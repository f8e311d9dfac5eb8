"""Importing a generated ChatGPT export: time and peak memory at three sizes, and the time to import it again.

python scripts/benchmarks/importing.py [MEGABYTES]
"""

import json
import random
import sys
import uuid
import zipfile
from pathlib import Path
from typing import Any

import bench

_FIRST_DAY = 1_680_000_000


def conversation(chance: random.Random, sentences: list[str], number: int) -> dict[str, Any]:
    """Short questions and long replies, with as much bookkeeping around them as a real export has."""

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128)))

    at, parent = _FIRST_DAY + number * 9000.5, new_id()
    mapping: dict[str, Any] = {parent: {"id": parent, "message": None, "parent": None, "children": []}}
    for turn in range(2 * chance.randint(1, 12)):
        key, role = new_id(), "assistant" if turn % 2 else "user"
        said = " ".join(chance.choices(sentences, k=chance.randint(4, 30) if turn % 2 else chance.randint(1, 4)))
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": at + 20 * turn,
            "content": {"content_type": "text", "parts": [said]},
            "status": "finished_successfully",
            "weight": 1.0,
            "metadata": {"request_id": new_id(), "model_slug": "fictional", "citations": []},
            "recipient": "all",
        }
        mapping[parent]["children"].append(key)
        mapping[key], parent = {"id": key, "message": message, "parent": parent, "children": []}, key
    return {"id": new_id(), "title": f"Chat {number}", "create_time": at, "mapping": mapping, "current_node": parent}


def generate(path: Path, megabytes: int) -> int:
    """Returns the number of conversations. The size is that of conversations.json, unpacked."""
    chance, sentences = random.Random(megabytes), bench.sentences(5000)
    size = count = 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        while size < megabytes * 10**6:
            size += file.write((b"," if count else b"[") + json.dumps(conversation(chance, sentences, count)).encode())
            count += 1
        file.write(b"]")
    return count


def main() -> None:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for megabytes in (largest // 4, largest // 2, largest):
        with bench.scratch_home() as home:
            count = generate(home / "export.zip", megabytes)
            command = [*bench.COMMAND, "import", str(home / "export.zip")]
            seconds, peak = bench.run(command)
            if (found := len(list((home / "elroy-like" / "conversations").rglob("*.jsonl")))) != count:
                raise SystemExit(f"{found} of {count} conversations were imported.")
            print(
                f"{megabytes} MB, {count} conversations: {seconds:.1f} s ({seconds / megabytes:.3f} s a MB), "
                f"peak {peak:.0f} MB",
                flush=True,
            )
            if megabytes == largest:
                print("Again, with nothing new: {:.1f} s, peak {:.0f} MB".format(*bench.run(command)))


if __name__ == "__main__":
    main()
