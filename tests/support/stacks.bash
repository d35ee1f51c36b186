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
