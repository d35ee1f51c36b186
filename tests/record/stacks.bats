#!/usr/bin/env bats
# pcap-record -g. The programs' sources, Python's own frames and --call-graph dwarf are the oracles.

load ../common
load ../support/stacks

PYTHON=/usr/bin/python3

setup_file() {
	cd "$BATS_FILE_TMPDIR" && program callpaths -fomit-frame-pointer
}

callpaths() { echo "$BATS_FILE_TMPDIR/callpaths"; }

method() { rec-cat --ndjson "$1" | jq -r 'select(.perfpipe == "header").meta["call-graph"]'; }

# The distinct stacks with their counts, less the C library's frames.
own_frames() {
	symbolize --no-lines data 2>/dev/null | rec-filter --hide-dso 'libc.so*,ld-*,[vdso],[kernel.kallsyms]' "$@" |
		rec-cat -F sym,stack 2>/dev/null | sed 's/ *$//' | sort | uniq -c | sed 's/^ *//'
}

# Runs a copy of pcap-record without privilege, in a directory that it can read.
as_user() {
	local place status=0
	place=$(mktemp -d)
	cp "$BUILD/bin/pcap-record" "$place"
	chmod 755 "$place"
	if ((EUID == 0)); then
		setpriv --reuid 65534 --regid 65534 --clear-groups "$place/pcap-record" "$@" || status=$?
	else
		"$place/pcap-record" "$@" || status=$?
	fi
	rm -r "$place"
	return $status
}

@test "every kind of stack is whole, before its tables are loaded and after" {
	need_bpf
	echo 'void NAME(void (*call)(void)) { volatile char frame[SIZE]; frame[0] = 0; call(); frame[1] = 0; }' >library.c
	cc -O1 -shared -fPIC -DNAME=first -DSIZE=200 -o first.so library.c
	cc -O1 -shared -fPIC -DNAME=second -DSIZE=400 -o second.so library.c
	pcap-record -q --call-graph bpf "${MARKS[@]}" -o data -- sh -c "exec $(callpaths) sorted,threaded,switched,aligned,generated,loaded 5"
	equal "$(method data)" bpf
	own_frames --comm callpaths | sed 's/\[unknown[^]]*\]/JIT/' | same - <(
		cat <<-'END'
			5 leaf JIT;generated;main;_start
			5 leaf aligned;main;_start
			5 leaf compare;sorted;main;_start
			5 leaf fibre
			5 leaf first;loaded;main;_start
			5 leaf run
			5 leaf second;loaded;main;_start
		END
	)
	empty "$(rec-cat --ndjson data | grep -E '"user_(stack|regs)"|"perfpipe":"history"')"
	pcap-record -q -g "${MARKS[@]}" -o data -- "$(callpaths)" signalled
	equal "$(own_frames)" "1 leaf handler;signalled;main;_start"
}

@test "600 frames are whole, and beyond the limit a stack says that it is cut" {
	need_bpf
	pcap-record -q -g "${MARKS[@]}" -o data -- "$(callpaths)" deep
	equal "$(own_frames)" "1 leaf $(printf 'recurse;%.0s' {1..600})deep;main;_start"
	pcap-record -g "${MARKS[@]}" -o data -- "$(callpaths)" bottomless 2>stderr
	equal "$(own_frames --fold-recursion)" "1 leaf recurse;[truncated]"
	contains "$(cat stderr)" "depth of 1024"
}

@test "at each page fault of a compiler, the stack is that of --call-graph dwarf" {
	need_bpf
	pcap-record -q -c 5 -e page-faults/call-graph=bpf,name=ours/u -e page-faults/call-graph=dwarf,stack-size=32768,name=theirs/u \
		-m 64M -o data -- cc -O1 -S "$TESTS/programs/callpaths.c"
	read -r compared whole agreeing < <(python3 -m twin_stacks data)
	between "$compared" 200 100000
	between "$whole" 99 100
	equal "$agreeing" 100.00
}

@test "samples in the vDSO, and in code without tables" {
	need_bpf
	program stacks -fomit-frame-pointer -fno-asynchronous-unwind-tables -g0
	pcap-record -q -g -e cpu-clock -o data -- sh -c './stacks vdso; ./stacks signal'
	contains "$(rec-cat -F dso data)" '[vdso]'
	own_frames --comm stacks --stack-contains in_vdso | grep -v '@plt' | cut -d' ' -f2- | same - <(echo "in_vdso main;_start")
	own_frames --sym spin | cut -d' ' -f2- | same - <(echo "spin handler;interrupted;main;_start")
}

@test "probes, with values and beneath a return probe" {
	need_bpf
	pcap-record -q -g -e "probe:$(callpaths):sorted%return" -e "probe:$(callpaths):leaf" -e "probe:$(callpaths):compare +0(left):u32" \
		-o data -- "$(callpaths)" sorted 2
	own_frames | same - <(printf '2 %s\n' "compare sorted;main;_start" "leaf compare;sorted;main;_start" "main _start")
}

@test "a damaged cache and a full map cost a note, and no stack" {
	need_bpf
	unset XDG_CACHE_HOME
	sorts() {
		pcap-record -g "${MARKS[@]}" -o data -- "$(callpaths)" sorted 2>stderr
		equal "$(own_frames)" "1 leaf compare;sorted;main;_start"
	}
	sorts
	table=$HOME/.cache/perfpipe/unwind/$(readelf -n "$(callpaths)" | sed -n 's/.*Build ID: //p')
	cp "$table" sound
	printf '\177' | dd of="$table" bs=1 seek=41 conv=notrunc status=none
	sorts
	contains "$(cat stderr)" "damaged"
	same sound "$table"
	PERFPIPE_UNWIND_MB=0 sorts
	contains "$(cat stderr)" "no room in the kernel"
}

@test "without privilege the recorder unwinds, and only --call-graph bpf fails" {
	need_sampling
	program stacks -fomit-frame-pointer
	mv stacks bare && program stacks
	place=$(mktemp -d) && chmod 755 "$place" && cp bare stacks "$place"
	as_user -g -F 1000 --user-regs=sp -- "$place/bare" signal >data 2>stderr
	equal "$(method data)" copies
	equal "$(rec-cat --ndjson data 2>/dev/null | jq -c 'select(.ip) | [.user_stack, (.user_regs | length)]' | sort -u)" "[null,1]"
	own_frames --sym spin | cut -d' ' -f2- | same - <(echo "spin handler;interrupted;main;_start")
	# Beyond the copy, frame pointers serve as they always did.
	as_user -g -- "$place/stacks" unused >data 2>stderr
	own_frames --sym spin | cut -d' ' -f2- | same - <(echo "spin unused;main")
	rm -r "$place"
	fails_with 1 "CAP_BPF" as_user --call-graph bpf -- true
}

@test "--call-graph fp is the kernel's chain" {
	need_sampling
	equal "$(pcap-record --call-graph fp --dry-run | grep -cE 'exclude_callchain_user|sample_stack_user')" 0
}

@test "Python's frames are those that it sees itself" {
	need_bpf
	check_python $PYTHON
	for format in folded flamegraph pprof firefox callgrind; do
		symbolize data 2>/dev/null | rec-export --format $format 2>/dev/null | gzip -cdf >exported
		grep -aq 'Order.price' exported
	done
}

@test "Python that is attached to, and in a PID namespace" {
	need_bpf
	mkfifo go
	$PYTHON "$TESTS/programs/frames.py" go >expected 3>&- &
	exec 4>go
	pcap-record -q -g "${MARKS[@]}" -o data -p $! 3>&- 4>&- &
	until [[ -s data ]]; do kill -0 $! && sleep 0.02; done
	exec 4>&-
	wait $!
	python_marks data | same expected -
	unshare --pid --fork --mount-proc pcap-record -q -g "${MARKS[@]}" -o data -- $PYTHON "$TESTS/programs/frames.py" >expected
	python_marks data | same expected -
}

@test "Python's waits, system calls and locks" {
	need_bpf
	cat >waits.py <<-'END'
		import threading, time
		def nap(): time.sleep(0.1)
		def block(): threading.Event().wait(0.1)
		nap(); block()
	END
	longest() { rec-filter --only-dso '[python]' 'duration > 90ms' "$@" | rec-cat -F sym,stack 2>/dev/null; }
	pcap-record -q --off-cpu --syscalls -o data -- $PYTHON waits.py
	for event in offcpu-time syscall; do
		equal "$(longest --event $event data | xargs)" "nap <module> Condition.wait Event.wait;block;<module>"
	done
	pcap-record -q --lock -o data -- $PYTHON waits.py
	equal "$(symbolize data 2>/dev/null | rec-spans | longest)" "Condition.wait Event.wait;block;<module>"
}

@test "Python's threads that wait already" {
	need_bpf
	check_sleeping_python $PYTHON
}

@test "an unknown Python gives native frames and one note" {
	need_bpf
	echo 'const unsigned long Py_Version = 0x036300f0; char _PyRuntime[9999] = "x", PyCode_Type[8] = "x"; int getppid(void);
		int PyEval_EvalCode(void) { return !getppid(); } int main(void) { return PyEval_EvalCode() + PyEval_EvalCode(); }' >future.c
	cc -o future future.c
	pcap-record -g "${MARKS[@]}" -o data -- sh -c './future; ./future; sleep 0.05; ./future; exec ./future' 2>stderr
	equal "$(own_frames --comm future)" "8 PyEval_EvalCode main;_start"
	pcap-record -g "${MARKS[@]}" -o data -- ./future 2>stderr
	equal "$(grep -c 'native frames only' stderr)" 1
}
