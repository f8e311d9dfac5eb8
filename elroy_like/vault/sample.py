"""The small fictional sample that `init --sample` copies."""

from pathlib import Path

from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.vault import Vault

_PACKAGE = Path(__file__).parent.parent


def plan(vault: Vault) -> Change:
    """Plan to add the sample's files that the vault lacks. A wheel has them in the package, a checkout beside it."""
    source = _PACKAGE / "sample" if (_PACKAGE / "sample").is_dir() else _PACKAGE.parent
    paths = [path.relative_to(source) for folder in ("memories", "agenda") for path in (source / folder).rglob("*.md")]
    missing = [path for path in sorted(paths) if not (vault.root / path).exists()]
    edits = tuple(Edit(path.as_posix(), (source / path).read_bytes()) for path in missing)
    return Change("sample", "Add the sample", edits)
