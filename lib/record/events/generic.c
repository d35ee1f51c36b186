#include "record/events/generic.h"

#include "base/parse.h"
#include "stream/attr.h"

#include <strings.h>

enum {
	HARDWARE_EVENTS = 10,
	SOFTWARE_EVENTS = 12,
	CACHES = 7,
	OPERATIONS = 3
};

static char *name_of(uint32_t type, uint64_t config)
{
	struct pp_buf name = { 0 };

	pp_attr_name(&name, &(struct pp_attr){ type, config, .flags = PP_ATTR_EXCLUDE_GUEST });
	pp_buf_c_string(&name);
	return (char *)name.data;
}

struct pp_names pp_generic_list(void)
{
	struct pp_names names = { 0 };

	for (uint64_t i = 0; i < HARDWARE_EVENTS; i++)
		PP_VEC_PUSH(&names.list, name_of(PERF_TYPE_HARDWARE, i));
	for (uint64_t i = 0; i < SOFTWARE_EVENTS; i++)
		PP_VEC_PUSH(&names.list, name_of(PERF_TYPE_SOFTWARE, i));
	for (uint64_t cache = 0; cache < CACHES; cache++)
		for (uint64_t i = 0; i / 2 < OPERATIONS; i++)
			PP_VEC_PUSH(&names.list,
				    name_of(PERF_TYPE_HW_CACHE, cache | i / 2 << 8 | i % 2 << 16));
	return names;
}

static bool find_counter(const char *name, uint32_t type, uint64_t count,
			 struct pp_generic_event *event)
{
	bool found = false;

	for (uint64_t config = 0; !found && config < count; config++) {
		char *candidate = name_of(type, config);

		found = !strcmp(candidate, name);
		*event = (struct pp_generic_event){ type, config };
		free(candidate);
	}
	return found;
}

/* Takes a word and the dash after it. Returns its index among the |-separated spellings. */
static int take_word(const char **text, const char *const *spellings, int count)
{
	for (int i = 0; i < count; i++) {
		for (const char *word = spellings[i]; *word;) {
			const size_t length = strcspn(word, "|");

			if (!strncasecmp(*text, word, length) &&
			    (!(*text)[length] || (*text)[length] == '-')) {
				*text += length + ((*text)[length] == '-');
				return i;
			}
			word += length + (word[length] == '|');
		}
	}
	return -1;
}

static bool find_cache(const char *name, struct pp_generic_event *event)
{
	static const char *const caches[CACHES] = {
		"L1-dcache|l1-d|l1d|L1-data",
		"L1-icache|l1-i|l1i|L1-instruction",
		"LLC|L2",
		"dTLB|d-tlb|Data-TLB",
		"iTLB|i-tlb|Instruction-TLB",
		"branch|bpu|btb|bpc",
		"node",
	};
	static const char *const operations[OPERATIONS] = {
		"load|loads|read",
		"store|stores|write",
		"prefetch|prefetches|speculative-read|speculative-load",
	};
	static const char *const results[] = { "refs|Reference|ops|access", "misses|miss" };
	const int cache = take_word(&name, caches, CACHES);
	const int operation = take_word(&name, operations, OPERATIONS);
	const int result = take_word(&name, results, 2);

	if (cache < 0 || *name)
		return false;
	*event = (struct pp_generic_event){ PERF_TYPE_HW_CACHE,
					    (uint64_t)(cache | PP_MAX(operation, 0) << 8 |
						       PP_MAX(result, 0) << 16) };
	return true;
}

bool pp_generic_find(const char *name, struct pp_generic_event *event)
{
	static const char *const synonyms[][2] = {
		{ "cpu-cycles", "cycles" },
		{ "branch-instructions", "branches" },
		{ "idle-cycles-frontend", "stalled-cycles-frontend" },
		{ "idle-cycles-backend", "stalled-cycles-backend" },
		{ "faults", "page-faults" },
		{ "cs", "context-switches" },
		{ "migrations", "cpu-migrations" },
	};

	for (size_t i = 0; i < PP_COUNT(synonyms); i++)
		if (!strcmp(name, synonyms[i][0]))
			name = synonyms[i][1];
	if (find_counter(name, PERF_TYPE_HARDWARE, HARDWARE_EVENTS, event) ||
	    find_counter(name, PERF_TYPE_SOFTWARE, SOFTWARE_EVENTS, event) ||
	    find_cache(name, event))
		return true;
	event->type = PERF_TYPE_RAW;
	return name[0] == 'r' && pp_parse_hex(name + 1, &event->config);
}
