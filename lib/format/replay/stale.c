#include "format/replay/stale.h"

#include "base/file.h"
#include "code/elf/host.h"
#include "code/symbols/jitdump.h"
#include "format/replay/clock.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SLACK_NS = 100000000, /* files' times are coarse, or a file server's */
	DRIFT = 2000,         /* the kernel steers the time of day by at most one part in this */
	RECENT_SECONDS = 60,
	STAT_START_FIELD = 22,
	MTIME_LOST = 1,
};

/* A time of the recording, as times of day in nanoseconds between which it must lie. */
struct time_of_day {
	uint64_t earliest, latest;
};

/* Other programs that write perf.data, ours among them, may have made the times up. */
static bool is_local(const struct pp_meta *meta)
{
	return *pp_meta_get(meta, PP_META_RECORDER) &&
	       pp_host_is(pp_meta_get(meta, PP_META_HOSTNAME)) &&
	       pp_host_kernel_is(pp_meta_get(meta, PP_META_KERNEL));
}

static bool read_clocks(struct pp_stale_check *check, const struct pp_perf_events *events)
{
	if (!check->clock_read) {
		check->event_now = pp_event_clock_now(&events->list.items[0]->attr);
		check->real_now = pp_clock_now(CLOCK_REALTIME);
		check->boot_now = pp_clock_now(CLOCK_BOOTTIME);
	}
	check->clock_read = true;
	return check->event_now != 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* The machine may have been suspended before that time or after. An earlier boot's times are
 * earlier than both bounds. */
static struct time_of_day time_of_day(const struct pp_stale_check *check, uint64_t time)
{
	const uint64_t monotonic = pp_clock_now(CLOCK_MONOTONIC),
		       suspended = pp_clock_now(CLOCK_BOOTTIME) - monotonic;
	const uint64_t guess = check->real_now + time - check->event_now,
		       slack = SLACK_NS + distance(time, check->event_now) / DRIFT;

	return (struct time_of_day){ guess - suspended - slack, guess + slack };
}

/* When a running process started, in nanoseconds since the boot; or 0. */
static uint64_t start_of(int32_t pid)
{
	char *path = pp_format("/proc/%d/stat", pid);
	struct pp_buf text = { 0 };
	const char *at =
		pp_read_file(path, &text) == 0 ? strrchr(pp_buf_c_string(&text), ')') : NULL;

	for (int field = 2; at && field < STAT_START_FIELD; field++)
		at = strchr(at + 1, ' ');

	const uint64_t ticks = at ? strtoull(at, NULL, 10) : 0;

	pp_buf_free(&text);
	free(path);
	return ticks * (PP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* A time of day before which the process did not exist, or 0. */
static uint64_t birth_of(const struct pp_stale_check *check, int32_t pid,
			 struct pp_mapping_times times)
{
	if (times.process_began)
		return time_of_day(check, times.process_began).earliest;

	const uint64_t start = start_of(pid), born = check->real_now - check->boot_now + start;

	/* The pid may have gone to another process since the recording. */
	return start && (!times.mapped_by || born < time_of_day(check, times.mapped_by).latest)
		       ? born - SLACK_NS
		       : 0;
}

static void check_jit_file(struct pp_stale_check *check, const struct pp_replay_config *config,
			   const char *path, struct pp_module *module, int32_t pid,
			   struct pp_mapping_times times)
{
	struct stat status;

	if (stat(path, &status) < 0 || !read_clocks(check, config->events))
		return;

	const uint64_t written = pp_nanoseconds(status.st_mtim);
	const bool recent = !times.mapped_by || distance(times.mapped_by, check->event_now) <
							RECENT_SECONDS * PP_SECOND;

	/* A file from before the boot may belong to a recording from before the boot. */
	if ((recent || written > check->real_now - check->boot_now) &&
	    written < birth_of(check, pid, times))
		module->mtime = written;
}

/* chmod changes only ctime, and unpacking an archive can put mtime in the future. */
static void check_binary(struct pp_stale_check *check, const struct pp_replay_config *config,
			 const char *path, struct pp_module *module, uint64_t mapped_by)
{
	struct stat status;

	if (stat(path, &status) < 0 || status.st_ino != module->inode)
		return;

	const uint64_t written =
		PP_MIN(pp_nanoseconds(status.st_mtim), pp_nanoseconds(status.st_ctim));

	/* Reading the clocks is slow, and most files are older than the boot. */
	if (written > pp_clock_now(CLOCK_REALTIME) - pp_clock_now(CLOCK_BOOTTIME) &&
	    read_clocks(check, config->events) && written > time_of_day(check, mapped_by).latest)
		module->mtime = MTIME_LOST;
}

void pp_mark_stale(struct pp_stale_check *check, const struct pp_replay_config *config,
		   struct pp_module *module, const struct pp_mapping *mapping,
		   struct pp_mapping_times times)
{
	const char *path = pp_string(config->defs, module->path);

	if (!check->surveyed)
		check->local = is_local(config->meta);
	check->surveyed = true;
	if (!check->local || module->build_id || module->mtime || !(mapping->prot & PROT_EXEC))
		return;
	if (module->kind == PP_MODULE_ANON) {
		char *map = pp_format("/tmp/perf-%d.map", mapping->pid);

		check_jit_file(check, config, map, module, mapping->pid, times);
		free(map);
	} else if (module->kind == PP_MODULE_FILE && pp_is_jitdump_path(path)) {
		check_jit_file(check, config, path, module, mapping->pid, times);
	} else if (module->kind == PP_MODULE_FILE && times.mapped_by) {
		check_binary(check, config, path, module, times.mapped_by);
	}
}
