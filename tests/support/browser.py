"""Drives headless Chromium on one local file, with real mouse and key events, over a pair of pipes."""
import base64
import json
import os
import pathlib
import struct
import subprocess
import tempfile
import time
import zlib


class Page:
    def __init__(self, path):
        self.url = pathlib.Path(path).resolve().as_uri()
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update",
                 "--disable-sync", "--remote-debugging-pipe", "--window-size=1200,800",
                 f"--user-data-dir={self.profile.name}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
                                         "chromium", *flags, self.url], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.serial, self.session, self.unread = 0, None, b""

    def __enter__(self):
        target = self.until(lambda: [t for t in self.call("Target.getTargets")["targetInfos"] if t["url"] == self.url])
        self.session = self.call("Target.attachToTarget", targetId=target[0]["targetId"], flatten=True)["sessionId"]
        self.until(lambda: self.evaluate("location.protocol == 'file:' && document.readyState == 'complete'"))
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self.profile.cleanup()

    @staticmethod
    def until(ask):
        deadline = time.monotonic() + 120
        while not (answer := ask()):
            assert time.monotonic() < deadline, "the page did not load"
            time.sleep(0.05)
        return answer

    def call(self, method, **params):
        self.serial += 1
        session = {"sessionId": self.session} if self.session else {}
        self.process.stdin.write(json.dumps({"id": self.serial, "method": method, "params": params, **session}).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                more = self.process.stdout.read1()
                assert more, "Chromium has ended"
                self.unread += more
            text, self.unread = self.unread.split(b"\0", 1)
            answer = json.loads(text)
            if answer.get("id") == self.serial:
                assert "result" in answer, answer
                return answer["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, id):
        return self.evaluate(f"document.getElementById('{id}').textContent")

    def box(self, expression):
        return self.evaluate(f"({expression}).getBoundingClientRect().toJSON()")

    def frame(self, name):
        """Where the flame graph's first frame of this name is drawn."""
        return self.box(f"[...document.querySelectorAll('title')].find(t => t.textContent.split('\\n')[0] == {json.dumps(name)}).nextSibling")

    def mouse(self, box, *types):
        for type in types:
            self.call("Input.dispatchMouseEvent", type=type, x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2,
                      button="none" if type == "mouseMoved" else "left", clickCount=1)

    def click(self, box):
        self.mouse(box, "mouseMoved", "mousePressed", "mouseReleased")

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")

    def choose_file(self, path):
        """Gives it to the page's file input."""
        find = lambda: self.call("Runtime.evaluate", expression="document.querySelector('input[type=file]')")["result"].get("objectId")
        self.call("DOM.setFileInputFiles", objectId=self.until(find), files=[os.path.abspath(path)])

    def screenshot(self, **params):
        return base64.b64decode(self.call("Page.captureScreenshot", **params)["data"])

    def colour(self, box):
        """Red, green and blue on the screen, near the right end of a box."""
        png = self.screenshot(clip={"x": int(box["right"]) - 6, "y": int(box["y"]) + 7, "width": 1, "height": 1, "scale": 1})
        at, packed = 8, b""
        while at < len(png):
            size, type = struct.unpack_from(">I4s", png, at)
            packed += png[at + 8:at + 8 + size] if type == b"IDAT" else b""
            at += 12 + size
        return tuple(zlib.decompress(packed)[1:4])  # no filter changes a lone pixel
