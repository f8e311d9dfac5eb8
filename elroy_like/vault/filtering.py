"""Runs git-filter-repo over the repository in the working directory, with the orders that stdin gives.

It is a program of its own, since that library keeps global state, prints, and exits. `rewriting` starts it.
"""

import json
import os
import re
import sys
from typing import Any

import git_filter_repo as library

_HASH = re.compile(rb"\b([0-9a-f]{7,40})\b")  # the library reads group 1


def main() -> None:
    orders = json.load(sys.stdin)
    blobs = {(os.fsencode(path), old.encode()): new.encode() for path, old, new in orders["blobs"]}
    names, messages, tags, people = (
        {os.fsencode(old): os.fsencode(new) for old, new in orders[key].items()}
        for key in ("names", "messages", "tags", "people")
    )
    void = {each.encode() for each in orders["void"]}

    def change_commit(commit: Any, about: dict[str, Any]) -> None:
        if commit.original_id in void:
            commit.skip(commit.first_parent())
            return
        if commit.original_id in messages:
            commit.message = _HASH.sub(about["commit_rename_func"], messages[commit.original_id])
        changes: dict[bytes, Any] = {}
        for change in commit.file_changes:
            name = names.get(change.filename, change.filename)
            if change.type == b"M" and (blob := blobs.get((change.filename, change.blob_id), change.blob_id)):
                changes[name] = library.FileChange(b"M", name, blob, change.mode)
            else:
                changes.setdefault(name, library.FileChange(b"D", name))
        commit.file_changes = sorted(changes.values(), key=lambda change: change.type)

    def change_tag(tag: Any, about: dict[str, Any]) -> None:
        tag.message = tags.get(tag.ref, tag.message)

    options = ["--force", "--quiet", "--prune-empty=never", "--prune-degenerate=never", "--refs", *orders["refs"]]
    library.RepoFilter(
        library.FilteringOptions.parse_args(options),
        commit_callback=change_commit,
        tag_callback=change_tag,
        name_callback=lambda name: people.get(name, name),
        email_callback=lambda email: people.get(email, email),
    ).run()


if __name__ == "__main__":
    main()
