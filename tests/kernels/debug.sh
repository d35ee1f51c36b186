# shellcheck shell=sh disable=SC2016
# What needs the kernel's debug package. debug.bats judges the results.
record() { step "$1" pcap-record -o "$1.rec" -e "$2" -- ./work hash 7 wp512; }
vmlinux=/usr/lib/debug/boot/vmlinux-$(uname -r)

./work hash 1 wp512
record places "probe:new_sync_write len,probe:vfs_write:11 count,probe:$vmlinux:vfs_wr*te count file->f_op->write_iter"
grep ' sock_write_iter$' /proc/kallsyms >sock_write_iter
step source probe-find kernel -L vfs_write
step line-variables probe-find kernel -V vfs_write:11
declared=$(sed -n 's/^<vfs_write@.*:\([0-9]*\)>$/\1/p' source.out)
record file-line "probe:fs/read_write.c:$((declared + 11))"
record module "probe:$(modinfo -n wp512):wp512_update len,probe:wp512_process_buffer rc=C0[0]:x64"
step clone pcap-record -o clone.rec -e 'probe:finish_task_switch prev->pid,probe:__up' -- sleep 0.1
step module-functions probe-find "$(modinfo -n wp512)"
cp "/usr/lib/debug$(modinfo -n wp512)" wp512.ko
modprobe crc32_generic && cp wp512.ko /tmp/crc32_generic.ko
record other-build probe:/tmp/crc32_generic.ko:wp512_update

rm "$vmlinux" # slow to read, and no longer needed
step lines sh -c 'pcap-record -F 300 -- ./work hash 100 wp512 | symbolize -o lines.rec'
cp /sys/module/wp512/sections/.text module-text
step interrupts sh -c 'pcap-record -g -e irq_vectors:local_timer_entry -- ./work write 1000000 | symbolize -o interrupts.rec'
cat /proc/kallsyms >kallsyms
