#!/usr/bin/env python3
"""Fails if a file includes one of a layer that its own may not use. docs/design.md explains the layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORE = {"runtime", "fft", "ops"}
SOLVERS = {"radio", "signal", "cosmo"}
MAY_USE: dict[str, set[str]] = {
    "runtime": set(),
    "fft": {"runtime"},
    "ops": {"runtime", "fft"},
    **dict.fromkeys(SOLVERS, CORE),
    "io": set(),
    "stream": CORE | SOLVERS | {"io"},
    "measure": CORE | SOLVERS,
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+)[">]', re.MULTILINE)


def fault(layer: str, included: str) -> str | None:
    folder = included.removeprefix("clkit/").split("/")[0]
    if folder == "..":
        return "name it from the root of its tree"
    if layer == "apps":
        return "commands use only public headers" if included.split("/")[0] in MAY_USE else None
    used = CORE | SOLVERS if included == "clkit/clkit.hpp" else {folder} & MAY_USE.keys()
    if used - {layer} - MAY_USE[layer]:
        return f"{layer} may use only: {', '.join(sorted(MAY_USE[layer])) or 'itself'}"
    if layer == "io" and folder == "CL":
        return "io knows nothing of OpenCL"
    return None


def faults(root: Path) -> Iterator[str]:
    folders = [path for tree in ("lib", "cl", "include/clkit") for path in (root / tree).glob("*/")]
    for folder in [*filter(Path.is_dir, folders), root / "apps"]:
        if folder.name not in {*MAY_USE, "apps"}:
            yield f"{folder.relative_to(root)}: not a known layer"
            continue
        for path in sorted(path for path in folder.rglob("*") if path.suffix in {".hpp", ".cpp", ".cl"}):
            for included in INCLUDE.findall(path.read_text(encoding="utf-8")):
                if cause := fault(folder.name, included):
                    yield f"{path.relative_to(root)} includes {included}: {cause}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or None)
