#!/usr/bin/env bats
# Names from symbol tables.

load common

# A record for the start of each function that nm finds in a file.
records_for() {
	nm --defined-only "$1" | awk -v dso="$PWD/$1" -v pattern="$2" '$3 ~ pattern { printf "{\"ip\":\"%s\",\"dso\":\"%s\"}\n", $1, dso }'
}

@test "C++ names are demangled as c++filt does" {
	echo 'namespace n { template <class T> struct S { T get(int) { return 0; } }; } int main() { return n::S<int>().get(1); }' >a.cc
	c++ -o a a.cc
	equal "$(records_for a get | symbolize | rec-cat -F sym)" "$(nm a | awk '/get/ { print $3 }' | c++filt -p)"
}

@test "a rebuilt binary is refused, and said to be" {
	need_sampling
	program spin
	pcap-record -o out -- ./spin 20
	program spin -O0
	symbolize out 2>stderr | rec-cat -F dso,sym >names
	equal "$(sed -n 's/^spin //p' names | sort -u)" "[unknown]"
	equal "$(grep -c "spin.*build-id differs" stderr)" 1
}

@test "kernel functions are named from kallsyms" {
	need_root
	pcap-record -e cpu-clock -- dd if=/dev/urandom of=/dev/null bs=1M count=30 | symbolize | rec-cat -F cpumode,ip,sym >names
	read -r _ _ ip name < <(grep ^kernel names | sort | uniq -c | sort -rn)
	start=$(sort /proc/kallsyms | awk -v ip="$ip" '($1 "") <= (ip "") { start = $1 } END { print start }')
	grep -q "^$start . $name" /proc/kallsyms
}

@test "another machine's kernel gets no names from ours" {
	need_corpus
	equal "$(symbolize "$CORPUS/perf-data/sleep-6.16.data" | rec-cat -F sym | sort -u)" "[unknown]"
}
