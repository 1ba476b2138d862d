"""What the tests of installed files share."""

import subprocess

from program import INGOT

BUILD = INGOT.parent


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout
