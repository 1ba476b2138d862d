"""Includes point one way only, as docs/architecture.md says."""

import re
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "src"

BELOW_A_BACK_END = ("model/backend.h", "model/plan.h", "format/", "base/")
FREESTANDING = ("base/numeric.h",)

# What a file may include besides ingot.h and its own folder, by the longest of these that its path starts with.
MAY_INCLUDE = {
    "cli/": ("server/", "support/"),
    "server/": ("support/",),
    "support/": (),
    "engine/": (
        "cpu/cpu.h",
        "cpu/kernels/kernels.h",
        "cuda/cuda.h",
        "tensix/tensix.h",
        "model/",
        "text/",
        "format/",
        "base/",
    ),
    "cpu/": BELOW_A_BACK_END,
    "cuda/": BELOW_A_BACK_END,
    "cuda/kernels/": ("cuda/protocol/", *FREESTANDING),
    "cuda/protocol/": FREESTANDING,
    "tensix/": BELOW_A_BACK_END,
    "tensix/link_sim.c": ("tensix/", "sim/sim.h", "base/"),
    "tensix/kernels/": ("tensix/protocol/", *FREESTANDING),
    "tensix/protocol/": FREESTANDING,
    "sim/": ("base/",),
    "model/": ("text/", "format/", "base/"),
    "text/": ("format/", "base/"),
    "format/": ("base/",),
    "base/": (),
}


def includes():
    """Each file and a header that it includes, as paths from src/."""
    for file in sorted(SOURCES.rglob("*")):
        if file.suffix not in (".c", ".h", ".cu"):
            continue
        for name in re.findall(r'^#\s*include "(.+)"', file.read_text(), re.MULTILINE):
            for folder in (file.parent, SOURCES, SOURCES / "server", SOURCES / "support"):
                if (folder / name).exists():
                    yield str(file.relative_to(SOURCES)), str((folder / name).resolve().relative_to(SOURCES.resolve()))
                    break


def is_allowed(file, header):
    layer = max((start for start in MAY_INCLUDE if file.startswith(start)), key=len)
    return header.startswith((layer, *MAY_INCLUDE[layer]))


def test_includes_point_down():
    found = list(includes())
    assert ("tensix/link_sim.c", "sim/sim.h") in found
    assert [pair for pair in found if not is_allowed(*pair)] == []
