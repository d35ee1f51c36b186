#include "ratios.h"

#include "base/clock.h"

#include <fnmatch.h>

#define CLOCK "@(task-clock|cpu-clock)"
#define CYCLES "@(cycles|cpu[-_]cycles|estimated-cycles)"
#define INSTRUCTIONS "@(instructions|inst_retired)"
#define BRANCHES "@(branches|branch-instructions|br_retired)"

/* The events are patterns. The first rule whose two events were both counted gives the ratio. */
static const struct rule {
	const char *event, *base;
	long double factor;
	const char *unit;
} rules[] = {
	{ CYCLES, CLOCK, 1, "GHz" },
	{ INSTRUCTIONS, CYCLES, 1, "instructions per cycle" },
	{ "stalled-cycles-@(frontend|backend)", CYCLES, 100, "% of cycles" },
	{ "@(branch-misses|br_mis_pred_retired)", BRANCHES, 100, "% of branches" },
	{ "cache-misses", "cache-references", 100, "% of cache references" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of loads" },
	{ "L1-icache-load-misses", "L1-icache-loads", 100, "% of loads" },
	{ "LLC-load-misses", "LLC-loads", 100, "% of loads" },
	{ "LLC-store-misses", "LLC-stores", 100, "% of stores" },
	{ "dTLB-load-misses", "dTLB-loads", 100, "% of loads" },
	{ "iTLB-load-misses", "iTLB-loads", 100, "% of loads" },
	{ "*-misses", INSTRUCTIONS, 1000, "per 1000 instructions" },
	{ "*", CLOCK, PP_SECOND, "per second" },
};

/* "cpu_core/cycles/u" and "cycles:u" both have the stem "cycles". */
struct name {
	struct pp_bytes before;
	char stem[64];
	const char *after;
};

static struct name split(const char *event)
{
	const char *slash = strchr(event, '/'), *stem = slash ? slash + 1 : event;
	const size_t length = strcspn(stem, "/:");
	struct name name = { { (const uint8_t *)event, (size_t)(stem - event) },
			     "",
			     stem + length };

	memcpy(name.stem, stem, PP_MIN(length, sizeof(name.stem) - 1));
	return name;
}

static bool is(const struct name *name, const char *pattern)
{
	return !fnmatch(pattern, name->stem, FNM_EXTMATCH);
}

bool is_repeatable(const struct line *line)
{
	const struct name name = split(line->event);

	return line->share >= 1 && (is(&name, INSTRUCTIONS) || is(&name, BRANCHES) ||
				    is(&name, "@(?(page-|minor-)faults|syscalls|raw_syscalls)"));
}

/* Both must count the same thing: of one owner, on one kind of core, at the same levels. */
static const struct line *find_base(const struct tally *tally, const struct line *line,
				    const struct name *own, const char *pattern)
{
	for (size_t i = 0; i < tally->lines.count; i++) {
		const struct line *other = &tally->lines.items[i];

		if (other->owner.cpu != line->owner.cpu || other->owner.tid != line->owner.tid ||
		    other->mean <= 0)
			continue;

		const struct name name = split(other->event);

		if (is(&name, pattern) &&
		    (is(&name, CLOCK) ||
		     (pp_bytes_equal(name.before, own->before) && !strcmp(name.after, own->after))))
			return other;
	}
	return NULL;
}

struct ratio ratio_of(const struct tally *tally, const struct line *line)
{
	const struct name name = split(line->event);

	if (line->runs && is(&name, CLOCK))
		return (struct ratio){ line->mean / PP_MAX(tally->elapsed, 1), "CPUs busy" };
	for (size_t i = 0; line->runs && !line->unit && i < PP_COUNT(rules); i++) {
		const struct line *base = is(&name, rules[i].event)
						  ? find_base(tally, line, &name, rules[i].base)
						  : NULL;

		if (base)
			return (struct ratio){ rules[i].factor * line->mean / base->mean,
					       rules[i].unit };
	}
	return (struct ratio){ 0 };
}
