"""Each fuzz target on its seeds and on seeded mutants of them. The targets check the properties, and abort."""

import os
import subprocess

import pytest
from program import INGOT
from seeds import TARGETS, write_seeds

BUILD = INGOT.parent
ROUNDS = int(os.environ.get("INGOT_TEST_FUZZ_ROUNDS", "2000"))
ABORTING = {"ASAN_OPTIONS": "abort_on_error=1", "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1"}


@pytest.mark.parametrize("target", TARGETS)
def test_mutants_are_refused_or_harmless(target, tmp_path):
    seeds = write_seeds(target, BUILD, tmp_path / "seeds")
    command = [BUILD / f"tests/fuzz/fuzz_{target}", str(ROUNDS), *seeds]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | ABORTING, capture_output=True, errors="replace")
    assert result.returncode == 0, f"on {tmp_path}/crash:\n{result.stderr}"

    seeds_taken, mutants_taken = map(int, result.stdout.split())
    assert seeds_taken == len(seeds), result.stderr
    assert ROUNDS / 100 < mutants_taken < ROUNDS
