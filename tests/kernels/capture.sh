# shellcheck shell=sh disable=SC2016
# What every kernel must do without its debug package. capture.bash judges the results.
record() { step "$1" pcap-record -o "$1.rec" -e "$2" -- ./work write 7; }

step late pcap-record -g -F 300 -o late.raw -- ./work hash 100 wp512
step late-names symbolize -o late.rec late.raw
modinfo -n wp512 >module-path
cp /sys/module/wp512/notes/.note.gnu.build-id module-note
step module-code annot --ndjson wp512_process_buffer late.rec
step live-code annot --ndjson --kcore /proc/kcore wp512_process_buffer late.rec
step export rec-export --format perf -o late.data late.raw

record tracepoint syscalls:sys_enter_write
record btf 'probe:vfs_wr*te count file->f_inode->i_rdev file->f_path.dentry->d_name.name:string raw=$arg3,probe:vfs_write%return $retval'
record namesakes 'probe:ksys_write n=fd:u32,probe:vfs_write n=count:s64' # the recorder's own hits are dropped
step btf-names symbolize -o btf-named.rec btf.rec
step clone pcap-record -o clone.rec -e probe:finish_task_switch -- sleep 0.1
step module-probe pcap-record -o module-probe.rec -e 'probe:wp512:wp512_update len' -- ./work hash 3 wp512
record boot-only probe:start_kernel
record unloaded probe:xfs:xfs_file_open
step variables probe-find kernel -V vfs_write
step syscalls pcap-record --syscalls --bpf -o syscalls.rec -- ./work write 7
step waits pcap-record --off-cpu --lock --kwork --bpf -o waits.rec -- sleep 0.1

step user as_user +perfmon pcap-record -o /dev/null -- true
step user-list as_user -all pcap-record --list
step user-check as_user -all pcap-record --check=user
sysctl kernel.perf_event_paranoid=2
step user-advised as_user -all pcap-record --check=user
