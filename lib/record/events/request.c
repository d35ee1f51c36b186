#include "record/events/request.h"

#include "base/escape.h"

#include <inttypes.h>

enum {
	CONFIG3_WORD = 16
};

struct pp_request *pp_requests_add(struct pp_requests *requests, const char *name, uint32_t type,
				   uint64_t config)
{
	struct pp_request *request = pp_alloc(1, sizeof(*request));

	request->name = pp_strdup(name);
	request->attr.type = type;
	request->attr.config = config;
	request->attr.exclude_guest = 1;
	PP_VEC_PUSH(&requests->list, request);
	return request;
}

struct pp_request *pp_requests_add_hidden(struct pp_requests *requests, const char *name,
					  enum pp_scope scope)
{
	struct pp_request *request =
		pp_requests_add(requests, name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	request->hidden = true;
	request->scope = scope;
	request->attr.sample_period = 1;
	request->attr.exclude_kernel = request->attr.exclude_hv = 1;
	return request;
}

struct pp_request *pp_requests_add_like(struct pp_requests *requests,
					const struct pp_request *model)
{
	struct pp_request *request = pp_requests_add(requests, model->name, 0, 0);

	request->attr = model->attr;
	request->call_graph = model->call_graph;
	request->every_hit = model->every_hit;
	request->levels_chosen = model->levels_chosen;
	request->scope = model->scope;
	return request;
}

void pp_request_rename(struct pp_request *request, const char *name)
{
	char *copy = pp_strdup(name);

	free(request->name);
	request->name = copy;
}

void pp_request_count_only(struct pp_request *request)
{
	request->attr.sample_period = request->attr.freq = 0;
	request->attr.precise_ip = request->most_precise = 0; /* x86 refuses it without samples */
}

bool pp_request_needs_counter(const struct pp_request *request)
{
	return !request->hidden && !request->trace && !request->format &&
	       request->attr.type != PERF_TYPE_SOFTWARE &&
	       request->attr.type != PERF_TYPE_BREAKPOINT;
}

void pp_request_destroy(struct pp_request *request)
{
	free(request->name);
	free(request->pmu);
	free(request->filter);
	free(request->format);
	free(request->probe);
	pp_numbers_free(&request->cpus);
	free(request);
}

void pp_requests_free(struct pp_requests *requests)
{
	for (size_t i = 0; i < requests->list.count; i++)
		pp_request_destroy(requests->list.items[i]);
	PP_VEC_FREE(&requests->list);
}

/* A group cannot span kinds of core, so on a hybrid machine it becomes one group for each. */
static size_t find_leader(const struct pp_requests *requests, size_t index, bool of_kind)
{
	const struct pp_request *member = requests->list.items[index];

	for (size_t i = 0; member->group && i < index; i++) {
		const struct pp_request *other = requests->list.items[i];

		if (other->group == member->group &&
		    (!member->hybrid_type || other->hybrid_type == member->hybrid_type ||
		     (!other->hybrid_type && !of_kind)))
			return i;
	}
	return index;
}

size_t pp_requests_leader(const struct pp_requests *requests, size_t index)
{
	return find_leader(requests, index, false);
}

size_t pp_requests_leader_of_kind(const struct pp_requests *requests, size_t index)
{
	return find_leader(requests, index, true);
}

uint64_t *pp_request_config(struct pp_request *request, unsigned int number)
{
	static const size_t words[] = {
		offsetof(struct perf_event_attr, config) / 8,
		offsetof(struct perf_event_attr, config1) / 8,
		offsetof(struct perf_event_attr, config2) / 8,
		CONFIG3_WORD,
	};

	return &request->attr_words[words[number]];
}

void pp_request_describe(struct pp_buf *out, const struct pp_request *request)
{
#define MEMBER(name)                                                                               \
	{                                                                                          \
#name, request->attr.name                                                          \
	}
	const struct {
		const char *name;
		uint64_t value;
	} members[] = {
		MEMBER(type),
		MEMBER(config),
		MEMBER(config1),
		MEMBER(config2),
		{ "config3", request->attr_words[CONFIG3_WORD] },
		MEMBER(sample_period),
		MEMBER(freq),
		MEMBER(sample_type),
		MEMBER(read_format),
		MEMBER(pinned),
		MEMBER(exclusive),
		MEMBER(exclude_user),
		MEMBER(exclude_kernel),
		MEMBER(exclude_hv),
		MEMBER(exclude_idle),
		MEMBER(exclude_host),
		MEMBER(exclude_guest),
		MEMBER(exclude_callchain_user),
		MEMBER(precise_ip),
		MEMBER(mmap_data),
		MEMBER(context_switch),
		MEMBER(text_poke),
		MEMBER(use_clockid),
		MEMBER(aux_output),
		MEMBER(bp_type),
		MEMBER(branch_sample_type),
		MEMBER(sample_regs_user),
		MEMBER(sample_stack_user),
		MEMBER(sample_regs_intr),
		MEMBER(sample_max_stack),
		MEMBER(aux_sample_size),
	};
#undef MEMBER

	pp_escape_text(out, pp_bytes_of(request->name));
	pp_buf_byte(out, '\n');
	for (size_t i = 0; i < PP_COUNT(members); i++)
		if (members[i].value)
			pp_buf_printf(out, "  %-24s0x%" PRIx64 "\n", members[i].name,
				      members[i].value);
	if (request->filter) {
		pp_buf_printf(out, "  %-24s", "filter");
		pp_escape_text(out, pp_bytes_of(request->filter));
		pp_buf_byte(out, '\n');
	}
}
