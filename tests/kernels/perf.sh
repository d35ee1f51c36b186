# shellcheck shell=sh
# After capture.sh, where there is perf and time for more. capture.bash judges the results.
step perf-report perf report -i late.data -q -n -g none --no-children --stdio --sort dso,sym
step kcore pcap-record --kcore -F 300 -o kcore.rec -- ./work hash 30 wp512
step check pcap-record --check
step forbidden pcap-record -o /dev/null -e 'probe:vfs_caches_init*' -- true
step partly pcap-record -o partly.rec -e 'probe:vfs_[cw][ar][ci][ht]e*' -- ./work write 7 # vfs_caches_init too
rmmod wp512
step saved-code annot --ndjson --kcore kcore.rec.kcore wp512_process_buffer kcore.rec
rm kcore.rec.kcore
sysctl kernel.kptr_restrict=2
step hidden pcap-record -o hidden.rec -e 'probe:vfs_write count' -- ./work write 7
sysctl kernel.kptr_restrict=0
