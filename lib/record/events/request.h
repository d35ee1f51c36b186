/* Events as they will be asked of the kernel. */
#pragma once

#include "format/replay/record.h"
#include "record/events/numbers.h"

enum pp_call_graph_mode {
	PP_CALL_GRAPH_UNSET,
	PP_CALL_GRAPH_NONE,
	PP_CALL_GRAPH_FP,
	PP_CALL_GRAPH_DWARF,
	PP_CALL_GRAPH_LBR,
	PP_CALL_GRAPH_BEST, /* these two are for record/stacks */
	PP_CALL_GRAPH_BPF,
};

/* With an event's name and the cause. */
#define PP_NO_PROGRAM                                                                              \
	"%s takes no BPF program for its stacks (%s); give --no-bpf or --call-graph fp"

struct pp_callers {
	enum pp_call_graph_mode mode;
	uint32_t stack_size; /* for DWARF */
	uint16_t max_depth;  /* 0 for the kernel's limit */
};

enum pp_scope {
	PP_SCOPE_TARGET,
	PP_SCOPE_PROCESSES, /* the target, widened to whole processes and to every CPU */
	PP_SCOPE_SYSTEM,    /* every task, whatever the target */
	PP_SCOPE_SCREENED,  /* cannot be inherited: opened for every task, and screened by process
			       tree */
	PP_SCOPE_CODE, /* changes to the kernel's code by any task; left to the target's tracker if
			  denied */
};

/* The strings are owned, and all but `name` may be NULL. */
struct pp_request {
	char *name;
	union {
		struct perf_event_attr attr;
		uint64_t attr_words[17]; /* reaches config3, which older headers lack */
	};
	char *pmu;              /* its name in sysfs, if the event was found there */
	struct pp_numbers cpus; /* those that the PMU serves; empty for all */
	uint32_t hybrid_type;   /* the PMU's type, if it serves one of several kinds of core */
	unsigned int group;     /* 0 for none */
	enum pp_scope scope;
	struct pp_callers call_graph;
	char *filter;
	char *format;           /* describes the raw data, as a tracepoint's format file does */
	char *probe;            /* a probe as typed, which record/probe must replace */
	const char *trace;      /* PP_TRACE_*, if it writes to an AUX buffer */
	uint64_t memory_ops;    /* PERF_MEM_OP_*: if set, other samples are dropped */
	uint64_t least_latency; /* faster loads are dropped too */
	bool every_hit;         /* the period is 1 unless one is given */
	bool most_precise;      /* precise_ip is lowered until the kernel accepts it */
	bool reads_group, weak_group;
	bool is_default;          /* may become cpu-clock */
	bool physical_by_default; /* SPE's pa_enable was not typed, and may be given up */
	bool levels_chosen; /* by a modifier: the kernel is not to be left out as a compromise */
	bool hidden;        /* makes no samples */
	bool diverted;      /* its records do not go to the replay, and it needs no history */
	bool no_kernel_frames;
	int program;    /* if not 0: a BPF program that runs before each sample */
	bool continues; /* its samples count as the previous request's */

	/* Optional: completes each sample before it becomes a row. */
	void (*complete)(void *context, struct pp_sample *sample);
	void *context;
};

/* All zero is empty. */
struct pp_requests {
	PP_VEC(struct pp_request *) list;
	unsigned int groups;
};

static inline struct pp_request *pp_requests_last(const struct pp_requests *requests)
{
	return requests->list.items[requests->list.count - 1];
}

struct pp_request *pp_requests_add(struct pp_requests *requests, const char *name, uint32_t type,
				   uint64_t config);

/* Adds one that makes no samples and needs no privilege, for the records that come with it. */
struct pp_request *pp_requests_add_hidden(struct pp_requests *requests, const char *name,
					  enum pp_scope scope);

/* Adds a request with the name, attr and sampling choices of `model`. */
struct pp_request *pp_requests_add_like(struct pp_requests *requests,
					const struct pp_request *model);
void pp_request_rename(struct pp_request *request, const char *name);
void pp_request_destroy(struct pp_request *request);
void pp_requests_free(struct pp_requests *requests);

/* Makes it an event that takes no samples. */
void pp_request_count_only(struct pp_request *request);

/* Whether it competes with others for a PMU's counters. */
bool pp_request_needs_counter(const struct pp_request *request);

/* The index of the request that leads this one's group; its own if there is none. */
size_t pp_requests_leader(const struct pp_requests *requests, size_t index);

/* The same for events that follow a task to any CPU: there no group can hold two kinds of core. */
size_t pp_requests_leader_of_kind(const struct pp_requests *requests, size_t index);

/* config, or config1 to config3. */
uint64_t *pp_request_config(struct pp_request *request, unsigned int number);

/* Appends a line with the name, and one for each member of the attr that is not 0. */
void pp_request_describe(struct pp_buf *out, const struct pp_request *request);
