"""Calls getppid() beneath many kinds of frame, and each time prints Python's own account of them."""
import asyncio, os, sys, threading


def mark():
    frame, frames = sys._getframe(1), []
    while frame:
        frames.append(f"{frame.f_code.co_qualname}@{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}")
        frame = frame.f_back
    os.write(1, (" ".join(frames) + "\n").encode())
    os.getppid()


class Order:
    def __init__(self):
        mark()

    @property
    def price(self):
        def nested():
            return [mark() for _ in range(1)]

        return nested()


def numbers():
    yield mark()


def relay():
    yield from numbers()


async def serve():
    await asyncio.sleep(0)
    mark()


def through_c(depth):
    return sorted([1], key=lambda _: through_c(depth - 1)) if depth else mark()


def recurse(depth):
    return recurse(depth - 1) if depth else mark()


def größe(): 価格()
def 価格(): 𠮷()
def 𠮷(): mark()


if len(sys.argv) > 1:
    open(sys.argv[1]).read()
for _ in range(20):  # until the call is specialised
    Order()
Order().price
list(relay())
asyncio.run(serve())
through_c(40)
recurse(600)
größe()
for _ in range(3):
    thread = threading.Thread(target=through_c, args=(1,))
    thread.start()
    thread.join()
for number in range(50):  # each takes the memory of the last
    exec(compile(f"def made{number:02}(): mark()\nmade{number:02}()", "<made>", "exec"), {"mark": mark})
exec(compile("x = len('')\n" * 3000 + "mark()", "<long>", "exec"))
if not os.fork():
    recurse(2)
    os._exit(0)
os.wait()
