/* Inside the pairer: what the rules for each family of events work with. */
#pragma once

#include "analyze/spans/pairer.h"
#include "analyze/spans/pending.h"
#include "analyze/spans/span.h"

/* Keeps the families' keys apart. */
enum pp_family {
	PP_FAMILY_OFFCPU = 1,
	PP_FAMILY_LOCK,
	PP_FAMILY_FUTEX,
	PP_FAMILY_CUSTOM,
	PP_FAMILY_RUNNING,                        /* plus an enum pp_kwork_class */
	PP_FAMILY_RAISED = PP_FAMILY_RUNNING + 3, /* likewise */
};

/* A record being handled. */
struct pp_occurrence {
	const struct pp_batch *batch;
	size_t row;
	uint64_t time;
	struct pp_thread thread;
	uint32_t cpu;
};

struct pp_span_rule {
	const char *event;
	void (*apply)(struct pp_pairer *pairer, const struct pp_occurrence *at, int variant);
	int variant;
};

struct pp_pairer {
	struct pp_defs *defs;
	struct pp_pairing pairing;
	void (*send)(void *context, struct pp_batch *batch);
	void *context;
	struct pp_error mistake;

	PP_VEC(const struct pp_span_rule *) rules; /* by event */
	struct pp_pending pending;
	struct pp_history *history;
	PP_VEC(struct pp_change) switches; /* not yet reached by the records */
	size_t switches_done;
	bool has_scheduler_events;
	bool has_off_cpu; /* the recorder has paired that already */
	bool was_meant;   /* the input was recorded for spans, though there may be none */
	bool sees_arrivals;
	uint64_t end; /* of the input so far */
	pp_id mappings_seen;
	uint64_t latest; /* the end of any span */

	struct pp_batch span, out;
	uint64_t spans, stackless, unmatched_begins, unmatched_ends;
};

/* Each table ends with a rule without an event. */
extern const struct pp_span_rule pp_offcpu_rules[], pp_lock_rules[], pp_kwork_rules[];

void pp_offcpu_apply_switch(struct pp_pairer *pairer, const struct pp_change *change);
void pp_offcpu_finish(struct pp_pairer *pairer);
void pp_custom_apply(struct pp_pairer *pairer, const struct pp_occurrence *at, int is_end);

static inline struct pp_span_key pp_span_key(unsigned int family, uint32_t who, uint64_t what)
{
	return (struct pp_span_key){ family * (UINT64_C(1) << 32) | who, what };
}

static inline void pp_pairer_copy_out(struct pp_pairer *pairer, const struct pp_batch *batch,
				      size_t row)
{
	while (!pp_batch_copy_row(&pairer->out, batch, row))
		pairer->send(pairer->context, &pairer->out);
}

/* A tracepoint's field, given with its prefix, or 0. */
uint64_t pp_occurrence_field(const struct pp_occurrence *at, const char *column);

/* Opens a span, in place of any with that key, which is counted as unmatched. */
struct pp_open_span *pp_pairer_begin(struct pp_pairer *pairer, struct pp_span_key key,
				     const struct pp_occurrence *at);

/* The open span with that key; or NULL, and an end is counted as unmatched. */
struct pp_open_span *pp_pairer_match(struct pp_pairer *pairer, struct pp_span_key key);

/* Makes pairer->span the record that began a span, to be emitted. Only `fields` keeps trace.*
 * columns. */
struct pp_batch *pp_pairer_load(struct pp_pairer *pairer, const struct pp_open_span *span,
				bool fields);
void pp_pairer_emit(struct pp_pairer *pairer, const char *event, uint64_t start, uint64_t end);

/* Moves pairer->span to where its thread entered the kernel. */
void pp_pairer_keep_user_part(struct pp_pairer *pairer);

pp_id pp_pairer_kernel_location(struct pp_pairer *pairer, uint64_t address, enum pp_role role);
