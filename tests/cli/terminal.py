"""The ingot program on a pseudo-terminal, with someone at the keyboard."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios
import time

from program import INGOT

CTRL_A, CTRL_C, CTRL_D, CTRL_W, BACKSPACE = "\x01", "\x03", "\x04", "\x17", "\x7f"
UP, LEFT, DELETE, ALT_ENTER = "\x1b[A", "\x1b[D", "\x1b[3~", "\x1b\r"
PROMPT = r"\x1b\[\?2004h[^>]*> "
PATIENCE = 120


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class Terminal:
    def __init__(self, *arguments, **streams):
        self.keyboard, self.device = pty.openpty()
        self.settings = termios.tcgetattr(self.device)
        self.unread = b""
        self.process = subprocess.Popen(
            [INGOT, *map(str, arguments)],
            env=os.environ | {"TERM": "xterm", "LC_ALL": "C"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.device) | streams,
        )

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self.keyboard)
        os.close(self.device)

    def type(self, keys):
        os.write(self.keyboard, keys.encode(errors="surrogateescape"))

    def read_until(self, pattern):
        """What the screen has been sent, up to the end of the next match."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern.encode(), self.unread)):
            is_running = self.process.poll() is None
            if select.select([self.keyboard], [], [], 1)[0]:
                self.unread += os.read(self.keyboard, 1 << 16)
            else:
                assert is_running, self.unread
            assert time.monotonic() < deadline, self.unread[-1000:]
        shown, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return shown.decode(errors="replace")

    def say(self, keys):
        """Types at the prompt, and reads up to the next one."""
        self.type(keys + "\r")
        return self.read_until(PROMPT)

    def has_ended_well(self):
        return self.process.wait(PATIENCE) == 0 and termios.tcgetattr(self.device) == self.settings
