"""As much of a WebDriver client as the chat page's tests need."""

import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager

from serving import PATIENCE, received, wait_until

RELEASE, TAB, ENTER, SHIFT, ESCAPE = "\ue000", "\ue004", "\ue007", "\ue008", "\ue00c"

FLAGS = [
    "--headless",
    "--no-sandbox",  # containers have none to offer
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    def __init__(self, port):
        self.port, self.path = port, "/session"
        wanted = {"goog:chromeOptions": {"args": FLAGS}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.path += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def call(self, path, body=None, method=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            text = None if body is None else json.dumps(body)
            connection.request(method or ("POST" if text else "GET"), self.path + path, text)
            response = received(connection)
        assert response.status == 200, response.json["value"]["message"]
        return response.json["value"]

    def open(self, url):
        self.call("/url", {"url": url})

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def console(self):
        """What has been logged since it was last asked: errors in scripts, failed requests and breaches of policy."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def shown(self, selector):
        """The text of each element that matches and is visible."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText)"
        )
        return self.run(script, selector)

    def click(self, selector):
        (element,) = self.call("/element", {"using": "css selector", "value": selector}).values()
        self.call(f"/element/{element}/click", {})

    def press(self, keys):
        """Wherever the focus is."""
        (element,) = self.call("/element/active").values()
        self.call(f"/element/{element}/value", {"text": keys})


@contextmanager
def chromium(folder):
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(["chromedriver", "--port=0"], stdout=output) as driver:
        try:
            browser = Browser(int(wait_until(lambda: re.search(r"successfully on port (\d+)\.", log.read_text()))[1]))
            try:
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
