"""Running the ingot program against a mock hub."""

import os
import subprocess
from pathlib import Path

from mock_hub import REPO

INGOT = Path(os.environ.get("INGOT", Path(__file__).parents[2] / "build/ingot")).resolve()
PROGRESS = ("downloading ", "resuming ", "reading the header of ")


class User:
    """Someone with an empty home folder, and nothing else in their environment."""

    def __init__(self, home, hub):
        self.home = home
        self.environment = {"HOME": str(home), "HF_ENDPOINT": hub.front.url}
        self.cache = home / ".cache/huggingface/hub"
        self.folder = self.cache / "models--owner--model"
        self.snapshot = self.folder / "snapshots" / hub.commit

    def start(self, reference=REPO, command="pull", flags=(), stderr=subprocess.PIPE, before=None, **variables):
        options = {"env": self.environment | variables, "cwd": self.home, "text": True, "preexec_fn": before}
        return subprocess.Popen([INGOT, command, reference, *flags], stdout=subprocess.PIPE, stderr=stderr, **options)

    def finish(self, process):
        try:
            self.output, self.log = process.communicate(timeout=60)
        finally:
            process.kill()
        return process.returncode

    def pull(self, *arguments, **options):
        assert self.finish(self.start(*arguments, **options)) == 0, self.log
        return Path(self.output.removesuffix("\n"))

    def refused(self, *arguments, **options):
        """The one line that is not progress."""
        assert self.finish(self.start(*arguments, **options)) == 1, self.log
        assert self.output == ""
        [line] = [line for line in self.log.splitlines() if not line.startswith(PROGRESS)]
        return line


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
