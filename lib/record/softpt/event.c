#include "record/softpt/event.h"

#include "base/buf.h"
#include "base/parse.h"
#include "stream/trace.h"

#include <linux/perf_event.h>

#define NAME "soft_pt"

/* Bits of the config, which are those of IA32_RTIT_CTL. */
enum {
	CONFIG_PT = 1 << 0,
	CONFIG_CYC = 1 << 1,
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_BRANCH = 1 << 13,
	CONFIG_MTC_PERIOD = 15 << 14,
	CONFIG_PSB_PERIOD_SHIFT = 24,
};

/* The words of perf's AUXTRACE_INFO record that are not 0. */
enum {
	INFO_PMU_TYPE = 0,
	INFO_TIME_MULT = 2,
	INFO_HAS_TIME_ZERO = 4,
	INFO_TSC_BIT = 5,
	INFO_NORETCOMP_BIT = 6,
	INFO_SNAPSHOTS = 8,
	INFO_MTC_BIT = 10,
	INFO_MTC_PERIOD_BITS = 11,
	INFO_CYC_BIT = 14,
	INFO_FILTER_LENGTH = 16,
	INFO_WORDS = 17, /* the text of the filters follows */
};

enum {
	PMU_TYPE = 8, /* any dynamic type serves */
	DEFAULT_PSB_PERIOD = 3,
	PSB_PERIOD_MAX = 15,
};

bool pp_soft_event_matches(const char *text)
{
	return pp_starts_with(text, NAME) && strchr("/:", text[strlen(NAME)]);
}

static int parse_term(struct pp_soft_event *event, char *term, struct pp_error *error)
{
	const struct {
		const char *name;
		unsigned int *value, limit;
	} terms[] = {
		{ "model", &event->model, 1 },
		{ "noretcomp", &event->noretcomp, 1 },
		{ "psb_period", &event->psb_period, PSB_PERIOD_MAX },
	};
	const char *name = strsep(&term, "=");
	uint64_t value = 1;

	for (size_t i = 0; i < PP_COUNT(terms); i++) {
		if (strcmp(name, terms[i].name) != 0)
			continue;
		if (term && (!pp_parse_u64(term, &value) || value > terms[i].limit))
			return pp_fail(error, NAME ": %s is 0 to %u, not '%s'", name,
				       terms[i].limit, term);
		*terms[i].value = (unsigned int)value;
		return 0;
	}
	return pp_fail(error, NAME " has no term '%s'; it has model, noretcomp and psb_period",
		       name);
}

static int parse_suffix(struct pp_soft_event *event, char *suffix, struct pp_error *error)
{
	char *modifiers = suffix + (suffix[0] != '\0');

	if (suffix[0] == '/') {
		char *terms = strsep(&modifiers, "/");

		if (!modifiers)
			return pp_fail(error, "'%s' lacks its second '/'; write " NAME "/TERMS/u",
				       event->name);
		for (char *term; (term = strsep(&terms, ","));)
			if (term[0] && parse_term(event, term, error) < 0)
				return -1;
	}
	if (modifiers[0] && strcmp(modifiers, "u") != 0)
		return pp_fail(error,
			       NAME " traces user code alone, so only 'u' may follow it, not '%s'",
			       modifiers);
	return 0;
}

int pp_soft_event_parse(struct pp_soft_event *event, const char *text, struct pp_error *error)
{
	char *copy = pp_strdup(text);

	*event = (struct pp_soft_event){ .name = text,
					 .filters = "",
					 .psb_period = DEFAULT_PSB_PERIOD };

	const int result = parse_suffix(event, copy + strlen(NAME), error);

	free(copy);
	return result;
}

pp_id pp_soft_event_define(const struct pp_soft_event *event, struct pp_defs *defs)
{
	const struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = CONFIG_PT | CONFIG_TSC | CONFIG_BRANCH |
			  (event->noretcomp ? CONFIG_NORETCOMP : 0) |
			  event->psb_period << CONFIG_PSB_PERIOD_SHIFT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_IDENTIFIER,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
	};
	const uint64_t info[INFO_WORDS] = {
		[INFO_PMU_TYPE] = PMU_TYPE,
		[INFO_TIME_MULT] = 1,
		[INFO_HAS_TIME_ZERO] = 1,
		[INFO_TSC_BIT] = CONFIG_TSC,
		[INFO_NORETCOMP_BIT] = CONFIG_NORETCOMP,
		[INFO_MTC_BIT] = CONFIG_MTC,
		[INFO_MTC_PERIOD_BITS] = CONFIG_MTC_PERIOD,
		[INFO_CYC_BIT] = CONFIG_CYC,
		[INFO_SNAPSHOTS] = event->snapshot_size != 0,
		[INFO_FILTER_LENGTH] = strlen(event->filters),
	};
	struct pp_buf params = { 0 };

	pp_buf_bytes(&params, (struct pp_bytes){ (const void *)info, sizeof(info) });
	pp_buf_text(&params, event->filters);
	while (*event->filters && (params.size % sizeof(*info) || params.data[params.size - 1]))
		pp_buf_byte(&params, 0);

	const struct pp_event definition = {
		.name = pp_add_string(defs, event->name),
		.attr = pp_add_blob(defs, (struct pp_bytes){ (const void *)&attr, attr.size }),
		.trace = pp_add_string(defs, PP_TRACE_INTEL_PT),
		.params = pp_add_blob(defs, pp_buf_view(&params)),
		.order = 1,
	};

	pp_buf_free(&params);
	return pp_add_event(defs, definition);
}
