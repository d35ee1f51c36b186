#include "record/events/terms.h"

#include "base/parse.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/vendor.h"

#include <inttypes.h>

enum common_term {
	PERIOD,
	FREQ,
	STACK_SIZE,
	MAX_STACK,
	AUX_OUTPUT,
	AUX_SAMPLE_SIZE,
	NAME,
	CALL_GRAPH,
	BRANCH_TYPE
};

int pp_parse_call_graph(void *target, const char *text, struct pp_error *error)
{
	static const char *const modes[] = { NULL, "no", "fp", "dwarf", "lbr", NULL, "bpf" };
	struct pp_callers *graph = target;
	char *copy = pp_strdup(text), *size_text = copy;
	const int mode = pp_parse_choice(strsep(&size_text, ","), modes, PP_COUNT(modes));
	uint64_t size = 0;
	const bool valid =
		!size_text || (pp_parse_u64(size_text, &size) && size && size <= PP_STACK_DUMP_MAX);

	free(copy);
	if (mode < 0 || (size && mode != PP_CALL_GRAPH_FP && mode != PP_CALL_GRAPH_DWARF))
		return pp_fail(error, "'%s' is not fp[,DEPTH], dwarf[,SIZE], lbr or bpf", text);
	if (!valid)
		return pp_fail(error, "the size in '%s' must be from 1 to %d", text,
			       PP_STACK_DUMP_MAX);
	graph->mode = (enum pp_call_graph_mode)mode;
	if (size && mode == PP_CALL_GRAPH_DWARF)
		graph->stack_size = (uint32_t)pp_align8(size);
	else if (size)
		graph->max_depth = (uint16_t)size;
	return 0;
}

int pp_parse_branch_filter(void *target, const char *text, struct pp_error *error)
{
	/* In the order of their bits. */
	static const char *const names[] = {
		"u",        "k",         "hv",        "any",      "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",     "no_tx",     "cond",     "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
	};
	uint64_t *branches = target;
	char *copy = pp_strdup(text);
	int result = 0;

	for (char *rest = copy, *name; result == 0 && (name = strsep(&rest, ","));) {
		const int bit = pp_parse_choice(name, names, PP_COUNT(names));

		if (bit < 0)
			result = pp_fail(
				error,
				"unknown kind of branch '%s'; try any, any_call, any_ret, ind_call, cond, u or k",
				name);
		else
			*branches |= UINT64_C(1) << bit;
	}
	free(copy);
	if (!(*branches & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*branches |= PERF_SAMPLE_BRANCH_ANY;
	return result;
}

static const char *const common_terms[] = {
	"period",          "freq", "stack-size", "max-stack",   "aux-output",
	"aux-sample-size", "name", "call-graph", "branch_type",
};

static int parse_value(const char *term, const char *text, uint64_t most, uint64_t *value,
		       struct pp_error *error)
{
	*value = 1;
	if (text && !pp_parse_u64(text, value))
		return pp_fail(error, "%s takes a number", term);
	return *value > most ? pp_fail(error, "%s is at most %" PRIu64, term, most) : 0;
}

static int apply_number(struct pp_request *request, enum common_term term, const char *text,
			struct pp_error *error)
{
	struct perf_event_attr *attr = &request->attr;
	uint64_t value;

	if (parse_value(common_terms[term], text, term <= FREQ ? INT64_MAX : PP_STACK_DUMP_MAX,
			&value, error) < 0)
		return -1;
	if (term <= FREQ) {
		attr->freq = term == FREQ;
		attr->sample_period = value;
	} else if (term == STACK_SIZE) {
		request->call_graph.stack_size = (uint32_t)pp_align8(value);
	} else if (term == MAX_STACK) {
		request->call_graph.max_depth = (uint16_t)value;
	} else if (term == AUX_OUTPUT) {
		attr->aux_output = value != 0;
	} else {
		attr->aux_sample_size = (uint32_t)value;
	}
	return 0;
}

static int apply_common(struct pp_request *request, enum common_term term, const char *text,
			struct pp_error *error)
{
	uint64_t branches = 0;

	if (term < NAME)
		return apply_number(request, term, text, error);
	if (!text || !*text)
		return pp_fail(error, "%s needs a value", common_terms[term]);
	if (term == CALL_GRAPH)
		return pp_parse_call_graph(&request->call_graph, text, error);
	if (term == NAME) {
		pp_request_rename(request, text);
		return 0;
	}
	if (pp_parse_branch_filter(&branches, text, error) < 0)
		return -1;
	request->attr.branch_sample_type = branches;
	return 0;
}

static int reject_term(const struct pp_request *request, const char *term, struct pp_error *error)
{
	struct pp_names formats =
		request->pmu ? pp_pmu_entries(request->pmu, "format") : (struct pp_names){ 0 };
	struct pp_buf known = { 0 };

	for (size_t i = 0; i < formats.list.count; i++)
		pp_buf_printf(&known, "%s, ", formats.list.items[i]);
	for (size_t i = 0; i < PP_COUNT(common_terms); i++)
		pp_buf_printf(&known, "%s%s", i ? ", " : "", common_terms[i]);
	pp_error_set(error, "unknown term '%s'; there are %s", term, pp_buf_c_string(&known));
	pp_buf_free(&known);
	pp_names_free(&formats);
	return -1;
}

static int apply_list(struct pp_request *request, const char *terms, bool in_alias, size_t *spot,
		      struct pp_error *error);

static int apply_vendor_event(struct pp_request *request, const char *name, struct pp_error *error)
{
	struct pp_vendor_events events = { 0 };
	bool found = false;

	if (pp_vendor_find(name, &events, error) < 0)
		return -1;
	for (size_t i = 0; i < events.list.count; i++) {
		const struct pp_vendor_event event = events.list.items[i];
		char *pmu = pp_pmu_of_type(event.type);

		if (pmu && !strcmp(pmu, request->pmu)) {
			request->attr.config |= event.config;
			request->attr.config1 |= event.config1;
			found = true;
		}
		free(pmu);
	}
	PP_VEC_FREE(&events.list);
	return found ? 0 : reject_term(request, name, error);
}

/* A term without a value may name an event, as in cpu/mem-loads/ or cpu_core/cycles/. */
static int apply_event_name(struct pp_request *request, const char *name, struct pp_error *error)
{
	char *alias = pp_pmu_read(request->pmu, "events", name);
	struct pp_generic_event generic;

	if (alias) {
		const int result = apply_list(request, alias, true, &(size_t){ 0 }, error);

		free(alias);
		return result;
	}
	if (!pp_generic_find(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
		return apply_vendor_event(request, name, error);
	request->attr.config = generic.config;
	if (generic.type != PERF_TYPE_RAW) {
		request->attr.type = generic.type;
		request->attr.config |= (uint64_t)request->hybrid_type << 32;
	}
	return 0;
}

static int apply_term(struct pp_request *request, const char *term, const char *text, bool in_alias,
		      struct pp_error *error)
{
	const int common = pp_parse_choice(term, common_terms, PP_COUNT(common_terms));
	uint64_t value;

	if (common >= 0)
		return apply_common(request, (enum common_term)common, text, error);

	const struct pp_pmu_field field = pp_pmu_field(request->pmu, term);

	if (!field.mask)
		return request->pmu && !text && !in_alias ? apply_event_name(request, term, error)
							  : reject_term(request, term, error);
	if (in_alias && text && !strcmp(text, "?"))
		return 0; /* left for the user to give */
	if (parse_value(term, text, UINT64_MAX >> (64 - __builtin_popcountll(field.mask)), &value,
			error) < 0)
		return -1;
	pp_pmu_field_set(field, request, value);
	return 0;
}

/* Cuts off the text up to the next comma outside quotes, and drops the quotes. */
static char *take_term(char **rest)
{
	char *term = *rest, *to = term, *from = term;

	for (bool quoted = false; *from && (quoted || *from != ','); from++) {
		if (*from == '\'')
			quoted = !quoted;
		else if (quoted || *from != ' ')
			*to++ = *from;
	}
	*rest = *from ? from + 1 : from;
	*to = '\0';
	return term;
}

static int apply_list(struct pp_request *request, const char *terms, bool in_alias, size_t *spot,
		      struct pp_error *error)
{
	char *copy = pp_strdup(terms);
	int result = 0;

	for (char *rest = copy; result == 0 && *rest;) {
		*spot = (size_t)(rest - copy);

		char *value = take_term(&rest);
		const char *term = strsep(&value, "=");

		result = apply_term(request, term, value, in_alias, error);
	}
	free(copy);
	return result;
}

int pp_apply_terms(struct pp_request *request, const char *terms, size_t *spot,
		   struct pp_error *error)
{
	return apply_list(request, terms, false, spot, error);
}

size_t pp_count_modifiers(const char *text)
{
	return strspn(text, "ukhIGHpPSDWe");
}

void pp_apply_modifiers(struct pp_request *request, const char *text)
{
	const size_t count = pp_count_modifiers(text);
	struct perf_event_attr *attr = &request->attr;
	unsigned int seen[128] = { 0 };

	for (size_t i = 0; i < count; i++)
		seen[(unsigned char)text[i]]++;
	if (seen['u'] || seen['k'] || seen['h']) {
		/* A group's levels add to those of its members. */
		const bool first = !request->levels_chosen;

		attr->exclude_user = !seen['u'] && (first || attr->exclude_user);
		attr->exclude_kernel = !seen['k'] && (first || attr->exclude_kernel);
		attr->exclude_hv = !seen['h'] && (first || attr->exclude_hv);
		request->levels_chosen = true;
	}
	if (seen['G'] || seen['H']) {
		attr->exclude_guest = !seen['G'];
		attr->exclude_host = !seen['H'];
	}
	request->most_precise |= seen['P'] != 0;
	request->reads_group |= seen['S'] != 0;
	request->weak_group |= seen['W'] != 0;
	attr->precise_ip = (seen['P'] ? 3 : PP_MIN(attr->precise_ip + seen['p'], 3u)) & 3;
	attr->exclude_idle |= seen['I'] != 0;
	attr->pinned |= seen['D'] != 0;
	attr->exclusive |= seen['e'] != 0;
}
