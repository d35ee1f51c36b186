#include "record/events/numbers.h"

#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <unistd.h>

enum {
	RANGE_MAX = 1 << 16
};

void pp_numbers_free(struct pp_numbers *set)
{
	PP_VEC_FREE(&set->list);
}

static size_t place_of(const struct pp_numbers *set, int number)
{
	size_t low = 0;

	for (size_t high = set->list.count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (set->list.items[middle] < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool pp_numbers_has(const struct pp_numbers *set, int number)
{
	const size_t at = place_of(set, number);

	return at < set->list.count && set->list.items[at] == number;
}

void pp_numbers_add(struct pp_numbers *set, int number)
{
	const size_t at = place_of(set, number);

	if (pp_numbers_has(set, number))
		return;
	PP_VEC_PUSH(&set->list, 0);
	memmove(set->list.items + at + 1, set->list.items + at,
		(set->list.count - 1 - at) * sizeof(int));
	set->list.items[at] = number;
}

bool pp_numbers_parse(struct pp_numbers *set, const char *text)
{
	for (char *end; isdigit((unsigned char)*text); text = end + 1) {
		const long first = strtol(text, &end, 10);
		const long last = *end == '-' && isdigit((unsigned char)end[1])
					  ? strtol(end + 1, &end, 10)
					  : first;

		if (last < first || last >= INT_MAX || last - first > RANGE_MAX)
			return false;
		for (long number = first; number <= last; number++)
			pp_numbers_add(set, (int)number);
		if (*end != ',')
			return !*end || *end == '\n';
	}
	return false;
}

bool pp_numbers_in_directory(struct pp_numbers *set, const char *path)
{
	DIR *directory = opendir(path);

	if (!directory)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (isdigit((unsigned char)entry->d_name[0]))
			pp_numbers_add(set, (int)strtol(entry->d_name, NULL, 10));
	closedir(directory);
	return true;
}

void pp_online_cpus(struct pp_numbers *set)
{
	struct pp_buf text = { 0 };

	if (pp_read_file("/sys/devices/system/cpu/online", &text) < 0 ||
	    !pp_numbers_parse(set, pp_buf_c_string(&text)))
		for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
			pp_numbers_add(set, cpu);
	pp_buf_free(&text);
}

bool pp_threads_of(struct pp_numbers *set, int pid)
{
	char *path = pp_format("/proc/%d/task", pid);
	const bool found = pp_numbers_in_directory(set, path);

	free(path);
	return found;
}
