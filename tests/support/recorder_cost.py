"""recorder_cost SETTLE SECONDS COMMAND...: what a recorder and its BPF programs take, once settled.

Prints the percent of one CPU, the megabytes of the process and its maps, and the microseconds of one
run of a BPF program. The command must last longer than that.
"""
import ctypes, glob, platform, subprocess, sys, time

BPF_ENABLE_STATS = 32  # for as long as its descriptor is open
SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]


def fields(path):
    try:
        return dict(line.split(":", 1) for line in open(path) if ":" in line)
    except OSError:
        return {}


def measure(pid):
    infos = [fields(path) for path in glob.glob(f"/proc/{pid}/fdinfo/*")]
    programs = [info for info in infos if "run_cnt" in info]
    own = sum(int(open(path).read().split()[0]) for path in glob.glob(f"/proc/{pid}/task/*/schedstat"))
    memory = sum(int(info["memlock"]) for info in infos if "map_type" in info)
    return (time.monotonic_ns(), own, sum(int(info["run_time_ns"]) for info in programs),
            sum(int(info["run_cnt"]) for info in programs),
            memory + 1024 * int(fields(f"/proc/{pid}/status")["VmHWM"].split()[0]))


assert ctypes.CDLL(None).syscall(SYS_BPF, BPF_ENABLE_STATS, bytes(8), 8) >= 0
recorder = subprocess.Popen(sys.argv[3:], stdout=subprocess.DEVNULL)
time.sleep(float(sys.argv[1]))
before = measure(recorder.pid)
time.sleep(float(sys.argv[2]))
after = measure(recorder.pid)
wall, own, bpf, runs, _ = (b - a for a, b in zip(before, after))
print(f"{100 * (own + bpf) / wall:.2f} {after[4] / 1e6:.0f} {bpf / max(runs, 1) / 1000:.1f}")
sys.exit(recorder.wait())
