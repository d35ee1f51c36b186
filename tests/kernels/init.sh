# shellcheck shell=sh
# The first process of a test machine. It runs the script, whose steps leave files for the suites.
/bin/busybox --install -s /busybox
export PATH=/job/bin:/usr/bin:/usr/sbin:/busybox HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t tracefs trace /sys/kernel/tracing
chmod 1777 /tmp

# step NAME COMMAND...: leaves NAME.out, NAME.err and NAME.status.
step() {
	name=$1 && shift
	"$@" >"$name.out" 2>"$name.err"
	echo $? >"$name.status"
	echo "$name $(cut -d' ' -f1 /proc/uptime)" >>steps
}

# as_user CAPABILITY COMMAND...; -all is none, +perfmon is one.
as_user() {
	capability=$1 && shift
	/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps "$capability" --ambient-caps "$capability" "$@"
}

# shellcheck source=/dev/null
(cd /job/files && step boot true && . ../script >log 2>&1 </dev/null; touch finished)
tar -c -f "${job:?}" -C /job ./files
sync
poweroff -f
