#include "record/activity/throttling.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/capture/existing.h"
#include "record/capture/kernel_clock.h"

#include <ctype.h>

#define QUOTA_CHECK_NS (PP_SECOND / 20)

enum {
	GAINS_MAX = 1024
};

void pp_throttling_free(struct pp_throttling *throttling)
{
	for (size_t i = 0; i < throttling->groups.count; i++)
		PP_VEC_FREE(&throttling->groups.items[i].gains);
	PP_VEC_FREE(&throttling->groups);
	pp_pool_free(&throttling->paths);
	free(throttling->root);
}

/* The number that follows `label` in one of a group's files, or 0. */
static uint64_t read_value(const struct pp_throttling *throttling, uint32_t group, const char *file,
			   const char *label)
{
	char *path = pp_format("%s/%s/%s", throttling->root,
			       (const char *)pp_pool_get(&throttling->paths, group).data, file);
	struct pp_buf text = { 0 };
	const char *at =
		pp_read_file(path, &text) < 0 ? NULL : strstr(pp_buf_c_string(&text), label);
	const uint64_t value = at && isdigit((unsigned char)at[strlen(label)])
				       ? strtoull(at + strlen(label), NULL, 10)
				       : 0;

	pp_buf_free(&text);
	free(path);
	return value;
}

static void read_counter(struct pp_throttling *throttling, uint32_t number)
{
	struct pp_cpu_group *group = &throttling->groups.items[number];
	const uint64_t before = pp_kernel_now();
	const uint64_t total =
		throttling->unified
			? 1000 * read_value(throttling, number, "cpu.stat", "throttled_usec ")
			: read_value(throttling, number, "cpu.stat", "throttled_time ");

	if (group->gains.count == GAINS_MAX) {
		group->gains.count /= 2;
		memcpy(group->gains.items, group->gains.items + group->gains.count,
		       group->gains.count * sizeof(*group->gains.items));
	}
	if (total > group->total && group->read)
		PP_VEC_PUSH(&group->gains, (struct pp_throttled){ group->read, pp_kernel_now(),
								  total - group->total });
	group->total = total;
	group->read = before;
}

/* `path` begins with a dot, and is overwritten. */
static uint32_t watch(struct pp_throttling *throttling, char *path, uint64_t since, uint64_t now)
{
	uint32_t first = 0, child = 0;

	for (char *slash = path; slash; slash = strrchr(path, '/'), slash && (*slash = '\0')) {
		const uint32_t number = pp_pool_intern(&throttling->paths, pp_bytes_of(path));
		struct pp_cpu_group *group =
			&PP_VEC_EXTEND(&throttling->groups, (size_t)number + 1)[number];

		if (child)
			throttling->groups.items[child].parent = number;
		first = first ? first : number;
		child = number;
		if (now - group->checked < QUOTA_CHECK_NS)
			continue;
		group->read = group->checked ? group->read : since;
		group->checked = now;
		group->has_quota =
			read_value(throttling, number,
				   throttling->unified ? "cpu.max" : "cpu.cfs_quota_us", "") != 0;
		read_counter(throttling, number);
	}
	return first;
}

static bool lists_cpu(char *controllers)
{
	for (const char *name; (name = strsep(&controllers, ","));)
		if (!strcmp(name, "cpu"))
			return true;
	return false;
}

/* A line reads "3:cpu,cpuacct:/path", or in the unified hierarchy "0::/path". */
uint32_t pp_throttling_group_of(struct pp_throttling *throttling, int32_t tid, uint64_t since)
{
	if (!throttling->looked)
		throttling->root = pp_cgroup_mount("cpu", &throttling->unified);
	throttling->looked = true;

	char *text = throttling->root ? pp_read_proc(tid, "cgroup") : NULL, *rest = text;
	uint32_t group = 0;

	for (char *line; !group && (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		char *controllers = strsep(&line, ":");

		if (!line || !(throttling->unified ? !*controllers : lists_cpu(controllers)))
			continue;

		char *path = pp_format(".%s", strcmp(line, "/") ? line : "");

		group = watch(throttling, path, since, pp_kernel_now());
		free(path);
	}
	free(text);
	return pp_process_of(tid) < 0 ? 0 : group; /* one that has ended is shown in the root */
}

void pp_throttling_poll(struct pp_throttling *throttling)
{
	for (uint32_t i = 1; i < throttling->groups.count; i++)
		if (throttling->groups.items[i].has_quota)
			read_counter(throttling, i);
}

/* Between readings that lie far apart there may be many waits, and the short ones are not it. */
static bool may_explain(struct pp_throttled throttled, uint64_t start, uint64_t end)
{
	return throttled.after < end &&
	       (start < throttled.after ||
		end - start >=
			PP_MIN(throttled.gain / 2, (throttled.before - throttled.after) / 4));
}

uint64_t pp_throttling_within(const struct pp_throttling *throttling, uint32_t number,
			      uint64_t start, uint64_t end)
{
	uint64_t most = 0;

	for (; number; number = throttling->groups.items[number].parent) {
		const struct pp_cpu_group *group = &throttling->groups.items[number];
		uint64_t sum = 0;

		for (size_t i = group->gains.count; i-- && group->gains.items[i].before > start;)
			sum += may_explain(group->gains.items[i], start, end)
				       ? group->gains.items[i].gain
				       : 0;
		most = PP_MAX(most, sum);
	}
	return PP_MIN(most, end - start);
}
