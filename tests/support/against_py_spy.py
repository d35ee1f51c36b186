"""against_py_spy PY_SPY PYTHON SCRIPT: stops a script at 200 moments, and prints at how many py-spy
could read its frames, and the percent of those at which pcap-record has the same.
"""
import json, os, signal, subprocess, sys, time

spy, python, script = sys.argv[1:]
target = subprocess.Popen([python, "-c", f"import runpy\nwhile True: runpy.run_path({script!r}, run_name='__main__')"], stdout=subprocess.DEVNULL)
try:
    recorder = subprocess.Popen(["pcap-record", "-q", "-g", "-e", "signal:signal_deliver", "--filter", f"sig == {signal.SIGSTOP.value}",
                                 "-p", str(target.pid), "-o", "stops.pp"])
    while recorder.poll() is None and not (os.path.exists("stops.pp") and os.path.getsize("stops.pp")):
        time.sleep(0.05)
    theirs = []
    for _ in range(200):
        time.sleep(0.003)
        target.send_signal(signal.SIGSTOP)
        os.waitpid(target.pid, os.WUNTRACED)
        dump = subprocess.run([spy, "dump", "--nonblocking", "--json", "-p", str(target.pid)], capture_output=True)
        theirs.append(None if dump.returncode else [(f["name"], f["filename"], f["line"]) for f in json.loads(dump.stdout)[0]["frames"]])
        target.send_signal(signal.SIGCONT)
finally:
    target.kill()
assert recorder.wait() == 0

rows = map(json.loads, subprocess.check_output(["rec-cat", "--ndjson", "stops.pp"]).splitlines())
ours = [[(f["sym"].split(".")[-1], f["frame"]["file"], f["frame"].get("line")) for f in row["stack"] if f.get("dso") == "[python]"]
        for row in rows if "perfpipe" not in row]
assert len(ours) == len(theirs)


def less_innermost_line(frames):
    """At a line's first instruction, py-spy still gives the line before."""
    return [frame[:2] for frame in frames[:1]] + frames[1:]


agreeing = [less_innermost_line(mine) == less_innermost_line(other) for mine, other in zip(ours, theirs) if other is not None]
print(len(agreeing), f"{100 * sum(agreeing) / len(agreeing):.2f}")
