"""Leaving the program short of memory."""

import os
import resource
import struct

import pytest
from program import INGOT

# One allocation in so many is failed; 1 fails each in turn.
STRIDE = int(os.environ.get("INGOT_TEST_ALLOCATION_STRIDE", "23"))


def needs_plain_allocator():
    program = INGOT.read_bytes()
    if b"__asan_init" in program or b"__tsan_init" in program:
        pytest.skip("a sanitizer brings its own allocator, and reserves terabytes")


def capped(mebibytes, seconds):
    """A preexec_fn that does as `ulimit -v` and `ulimit -t`."""
    needs_plain_allocator()

    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    return apply


class Tally:
    """The test's side of failing_malloc.c."""

    def __init__(self, folder):
        needs_plain_allocator()
        self.path = folder / "tally"
        self.path.write_bytes(bytes(16))
        self.environment = {
            "LD_PRELOAD": str(INGOT.with_name("libfailing_malloc.so")),
            "FAILING_MALLOC": str(self.path),
        }

    def doom(self, number):
        """Counts from here. 0 dooms none."""
        with self.path.open("r+b") as file:
            file.write(struct.pack("QQ", 0, number))

    def doom_in_turn(self):
        """Each of those that have been counted, from the last."""
        count = struct.unpack("QQ", self.path.read_bytes())[0]
        assert count > 0, "libfailing_malloc.so was not loaded"
        for number in range(count, 0, -STRIDE):
            self.doom(number)
            yield number
        self.doom(0)
