# A stand-in for sysfs, and the attrs that pcap-record makes from it.

# pmu NAME TYPE FILE=TEXT...
pmu() {
	local directory=$PWD/sys/bus/event_source/devices/$1 entry
	export SYSFS_PATH=$PWD/sys
	mkdir -p "$directory"/{format,events,caps} sys/devices/system/cpu
	cp -f /sys/devices/system/cpu/{online,possible,present} sys/devices/system/cpu
	for entry in "type=$2" "${@:3}"; do
		echo "${entry#*=}" >"$directory/${entry%%=*}"
	done
}

core() {
	pmu "$@" format/event=config:0-7,32-35 format/umask=config:8-15 format/inv=config:23 format/ldlat=config1:0-15 \
		events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/mem-stores=event=0xd0,umask=0x82
}

intel_pt() {
	pmu intel_pt 40 format/{pt=config:0,cyc=config:1,mtc=config:9,tsc=config:10,noretcomp=config:11,ptw=config:12,branch=config:13} \
		format/{mtc_period=config:14-17,cyc_thresh=config:19-22,psb_period=config:24-27} nr_addr_filters=2 \
		caps/{mtc=1,mtc_periods=249,psb_cyc=1,psb_periods=3f,cycle_thresholds=3fff,topa_multiple_entries=1} "$@"
}

# Members of the first event's attr, in decimal: ours MEMBERS ARGUMENT...
ours() {
	pcap-record --dry-run "${@:2}" | awk 'NR > 1 && /^[^ ]/ { done = 1 } !done' >attr
	members "$1"
}

members() {
	local member value
	for member in $1; do
		value=$(awk -v name="$member" '$1 == name { print $2; exit }' attr)
		printf '%s=%u ' "$member" "${value:-0}"
	done
}
