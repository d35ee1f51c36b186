# Shared by the tests of stacks that the recorder makes.

MARKS=(-e syscalls:sys_enter_getppid)

# Python's frames at each mark of frames.py in a recording, as that program prints them.
python_marks() {
	rec-filter --only-dso '[python]' --ndjson "$1" |
		jq -r 'select(.sym == "mark") | [.stack[] | "\(.sym)@\(.srcline)"] | join(" ")'
}

# Checks an interpreter's frames against its own account.
check_python() {
	pcap-record -q -g "${MARKS[@]}" -o data -- "$1" "$TESTS/programs/frames.py" >expected
	between "$(wc -l <expected)" 80 100
	python_marks data | same expected -
	# A call through C has an evaluator of its own; one from Python to Python has not.
	symbolize --no-inline data 2>/dev/null | rec-filter --only-dso '[python]' --only-sym _PyEval_EvalFrameDefault,_start | rec-cat -F sym,stack 2>/dev/null |
		sed 's/_PyEval_EvalFrameDefault/E/g' >mixed
	contains "$(cat mixed)" "E mark;through_c;through_c.<locals>.<lambda>;E;through_c;through_c.<locals>.<lambda>;E;"
	equal "$(grep '<module>' mixed | grep -vc ';<module>;_start$')" 0
}

# Checks the frames of threads that wait from before the recording until after it.
check_sleeping_python() {
	cat >asleep.py <<-'END'
		import os, threading, time
		def nap(): time.sleep(60)
		def through_c(): sorted([1], key=lambda _: nap())
		def read(): os.write(1, b"."); os.read(0, 1)
		threading.Thread(target=through_c, daemon=True).start()
		time.sleep(0.05); read()
	END
	mkfifo input
	"$1" asleep.py <input >ready 3>&- &
	exec 4>input
	until [[ -s ready ]]; do kill -0 $! && sleep 0.02; done
	pcap-record -q --off-cpu -p $! --duration 0.1 -o data 4>&-
	exec 4>&-
	rec-filter --event offcpu-time --only-dso '[python]' 'duration > 50ms' data | rec-cat -F sym,srcline,stack 2>/dev/null | sort -u | same - <(
		echo "nap asleep.py:2 through_c.<locals>.<lambda>;through_c;Thread.run;Thread._bootstrap_inner;Thread._bootstrap"
		echo "read asleep.py:4 <module>"
	)
}
