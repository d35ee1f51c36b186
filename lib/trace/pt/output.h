/* Turns the rows and events of results, in time order, into the records that were asked for. */
#pragma once

#include "trace/call_graph.h"
#include "trace/context.h"
#include "trace/pt/flow.h"
#include "trace/pt/records.h"
#include "trace/pt/stack_sums.h"

enum pp_pt_record_type {
	PP_PT_FLOW,
	PP_PT_INSTRUCTIONS,
	PP_PT_CYCLES,
	PP_PT_BRANCHES,
	PP_PT_CALLS,
	PP_PT_EVENTS, /* plus an enum pp_pt_event_type */
	PP_PT_RECORD_TYPES = PP_PT_EVENTS + PP_PT_ON_IFLAG + 1,
};

struct pp_pt_totals {
	uint64_t instructions, cycles;
};

/* What is remembered of one buffer. All zero, but for the CPU, is its start. */
struct pp_pt_state {
	uint32_t cpu;
	pp_id thread;
	struct pp_thread_context *context;
	bool enabled;
	uint32_t flags;
	uint64_t ratio; /* of the last CBR */

	uint64_t tsc; /* at the last packet that an instruction has used */
	struct pp_pt_totals totals;
	uint32_t low_cycles; /* as the result last gave them */
	bool cycles_exact;   /* they were counted up to the very instruction that ran last */
	struct pp_pt_totals sampled, sample_ipc, branch_ipc; /* when each was last reported */

	uint64_t countdown; /* instructions up to and with the next sample; 0 to work it out */
	struct {
		uint64_t tsc, instructions; /* when the clock last moved */
		uint64_t start;             /* of the last period that was sampled */
		bool running;
	} period;
};

/* Where the last of some rows led. */
struct pp_pt_successor {
	pp_id to;     /* 0 if unknown */
	bool ends;    /* its last branch turned tracing off */
	bool breaks;  /* the next row does not begin there */
	bool toggles; /* that branch changed the interrupt flag */
};

struct pp_pt_taken {
	pp_id from, to; /* `to` is 0 for the path's last instruction */
	uint16_t index, flags;
	bool wanted; /* by b, c or r */
};

/* A path's taken branches, and where it first uses a packet. */
struct pp_pt_path_info {
	uint32_t first_branch;
	uint16_t length, branch_count, first_packet;
	pp_id start;
};

struct pp_pt_output {
	const struct pp_trace_host *host;
	const struct pp_itrace *itrace;
	const struct pp_pt_params *params;
	struct pp_image *image;
	struct pp_pt_params clock; /* for the times in records */
	enum pp_pt_detail detail;
	bool flow, stacks; /* the exact flow is wanted; call stacks are kept */
	uint64_t period;   /* in instructions or ticks */
	bool untimely;     /* what comes is outside --time, and only keeps the stacks up */
	bool muted;        /* it is that, or outside --inside */

	struct pp_pt_records records;
	struct pp_path_sums sums;
	struct pp_pt_stack_sums stack_sums;
	const struct pp_pt_joins *joins;
	struct pp_call_graph graph;
	struct pp_thread_contexts contexts;
	pp_id events[PP_PT_RECORD_TYPES];
	pp_id nowhere;
	PP_VEC(struct pp_path_ends) path_ends;     /* by path */
	PP_VEC(uint32_t) edge_guesses;             /* by path */
	PP_VEC(struct pp_pt_path_info) path_infos; /* by path */
	PP_VEC(struct pp_pt_taken) taken;
	PP_VEC(uint8_t) emulating; /* by path: what emulated.c has found */
};

/* `output` must not move afterwards. */
void pp_pt_output_init(struct pp_pt_output *output, const struct pp_trace_host *host,
		       const struct pp_pt_params *params, const struct pp_pt_code *code);
void pp_pt_output_deinit(struct pp_pt_output *output);

void pp_pt_output_rows(struct pp_pt_output *output, struct pp_pt_state *state,
		       struct pp_pt_rows span, struct pp_pt_successor successor);
void pp_pt_output_event(struct pp_pt_output *output, struct pp_pt_state *state,
			const struct pp_pt_event *event);

/* Takes from an event only the state that it leaves, for a stretch that is not wanted. */
void pp_pt_output_pass(struct pp_pt_output *output, struct pp_pt_state *state,
		       const struct pp_pt_event *event);

/* Sends all that is held. If this is the `last` time, calls that are still open end here. */
void pp_pt_output_flush(struct pp_pt_output *output, bool last);
void pp_pt_output_carry(struct pp_pt_output *output, struct pp_importer *carry);

/* For the parts of the output. */

pp_id pp_pt_define_event(struct pp_pt_output *output, enum pp_pt_record_type type);

/* The record of a PTWRITE, power or event-trace packet, if that is wanted. */
void pp_pt_add_event_record(struct pp_pt_output *output, struct pp_pt_state *state,
			    const struct pp_pt_event *event);

struct pp_pt_path_info pp_pt_learn_path_info(struct pp_pt_output *output, pp_id path);

static inline struct pp_pt_path_info pp_pt_path_info(struct pp_pt_output *output, pp_id path)
{
	return PP_LIKELY(path < output->path_infos.count && output->path_infos.items[path].length)
		       ? output->path_infos.items[path]
		       : pp_pt_learn_path_info(output, path);
}

static inline struct pp_pt_origin pp_pt_origin_of(struct pp_pt_output *output,
						  const struct pp_pt_state *state,
						  enum pp_pt_record_type type)
{
	return (struct pp_pt_origin){ output->events[type] ? output->events[type]
							   : pp_pt_define_event(output, type),
				      state->thread, state->cpu };
}

/* Address 0, which perf gives for the far side of a trace's start or end. */
static inline pp_id pp_pt_nowhere(struct pp_pt_output *output)
{
	if (!output->nowhere)
		output->nowhere =
			pp_defs_append(output->host->defs, PP_LOCATION, &(struct pp_location){ 0 });
	return output->nowhere;
}

/* Whether the next record is one of those to be dropped; it is then counted. */
static inline bool pp_pt_skips(struct pp_pt_output *output)
{
	return output->muted || (*output->host->skip && (--*output->host->skip, true));
}

/* Adds a record at the buffer's time. */
static inline struct pp_batch *pp_pt_add_record(struct pp_pt_output *output,
						const struct pp_pt_state *state,
						enum pp_pt_record_type type, pp_id ip)
{
	pp_pt_record(&output->records, pp_pt_origin_of(output, state, type), ip,
		     pp_pt_time(&output->clock, state->tsc));
	return &output->records.batch;
}

static inline void pp_pt_count_cycles(struct pp_pt_state *state, uint32_t low_cycles)
{
	state->cycles_exact = low_cycles != state->low_cycles;
	state->totals.cycles += low_cycles - state->low_cycles;
	state->low_cycles = low_cycles;
}

/* Where the row before `row` led, if `last` is where the span does. */
static inline struct pp_pt_successor pp_pt_successor_before(const struct pp_pt_output *output,
							    struct pp_pt_rows span, size_t row,
							    struct pp_pt_successor last)
{
	if (row == span.end)
		return last;
	return (struct pp_pt_successor){
		pp_path(output->host->defs, span.paths[row]).insns[0].location
	};
}
