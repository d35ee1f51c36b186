# From the output of objdump -d --no-show-raw-insn: each address, and a direct branch's target or "-".
/^ *[0-9a-f]+:[ \t]/ {
	address = $1
	sub(/:/, "", address)
	target = "-"
	sub(/[ \t](#|@|\/\/) .*/, "")
	if (/ </ && $2 ~ /^([bj]|c.*j|[ct]bn?z|call|loop|xbegin|addr32|data16)/) {
		sub(/ <.*/, "")
		sub(/.*[ \t,](0x)?/, "")
		if (/^[0-9a-f]+$/) target = $0
	}
	print address, target
}
