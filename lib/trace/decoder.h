/* What pt-decode asks of the decoder for each type of trace, and what it gives them. */
#pragma once

#include "code/elf/binaries.h"
#include "stream/branch.h"
#include "stream/event.h"
#include "stream/history/history.h"
#include "stream/meta.h"
#include "stream/notes.h"
#include "stream/trace.h"
#include "trace/itrace.h"
#include "trace/sideband.h"

struct pp_trace_options {
	struct pp_itrace itrace;
	struct pp_time_window time;
	bool counts;                 /* sums in place of the flow */
	bool dump;                   /* a list of the packets in place of records */
	bool mispred_all;            /* mark every branch as mispredicted */
	bool stacks;                 /* give each record its exact call stack */
	bool calls;                  /* a record for each call */
	bool call_graph;             /* with `counts`: also a row for each call site and callee */
	size_t threads;              /* how many may decode at once; at least 1 */
	const char *vmlinux, *kcore; /* where the kernel's code is, or NULL */
	const char *guest_vmlinux;   /* and that of a virtual machine's kernel */
	bool guest_code;             /* a guest runs its hypervisor's code, at the same addresses */
};

struct pp_inside;

struct pp_trace_host {
	const struct pp_trace_options *options;
	struct pp_defs *defs;
	const struct pp_meta *meta;
	struct pp_history *history; /* the host applies changes, and carries it over resets */
	const struct pp_sideband *sideband;
	struct pp_binaries *binaries;
	struct pp_notes *notes;
	uint64_t *skip; /* the events that are still to be dropped: --skip plus --itrace=s */
	struct pp_inside *inside; /* which calls are wanted; NULL for the whole trace */

	/* Writes a batch of records, and clears it. */
	void (*send)(void *context, struct pp_batch *batch);
	/* Writes whole lines of --dump (or of --itrace=d, to stderr), and empties `text`. */
	void (*print)(void *context, struct pp_buf *text);
	/* Reports more bytes as decoded. False if nobody wants the rest. */
	bool (*progress)(void *context, size_t size);
	/* Says that most definitions are no longer needed. */
	void (*ask_for_reset)(void *context);
	void *context;
};

/* One for each stream and type of trace. It borrows the host. */
struct pp_trace_decoder {
	void (*feed)(struct pp_trace_decoder *decoder, const struct pp_trace_chunk *chunk);
	/* This and `carry` are the steps of struct pp_id_holder. */
	void (*flush)(struct pp_trace_decoder *decoder, bool last);
	void (*destroy)(struct pp_trace_decoder *decoder);

	/* The rest may be NULL. */

	/* Sees the records that came with the trace, and removes those that it will send itself. */
	void (*take_samples)(struct pp_trace_decoder *decoder, struct pp_batch *batch);
	/* At a watermark: sends what it can, and returns a time that no later record precedes. */
	uint64_t (*catch_up)(struct pp_trace_decoder *decoder);
	void (*carry)(struct pp_trace_decoder *decoder, struct pp_importer *carry);
};

typedef struct pp_trace_decoder *pp_trace_decoder_create(const struct pp_trace_host *host);

pp_trace_decoder_create pp_pt_decoder_create, pp_bts_decoder_create, pp_spe_decoder_create,
	pp_ptt_decoder_create;
