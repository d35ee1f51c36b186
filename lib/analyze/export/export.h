/* Exporters: each turns a stream into the format of some other tool. */
#pragma once

#include "base/error.h"
#include "base/io/sink.h"
#include "stream/event.h"
#include "stream/item.h"

#define PP_EXPORT_NEEDS_NAMES "the input has no function names; put symbolize before rec-export"

enum pp_export_weight {
	PP_EXPORT_PERIOD,
	PP_EXPORT_SAMPLES,
	PP_EXPORT_DURATION,
};

/* What colours a differential flame graph. */
enum pp_export_change {
	PP_EXPORT_CHANGE_AUTO,
	PP_EXPORT_CHANGE_COST,
	PP_EXPORT_CHANGE_SHARE,
};

struct pp_export_options {
	const char *event; /* the only ones to export, or NULL */
	enum pp_export_weight weight;
	bool no_comm, no_inline;
	const char *title;
	bool has_baseline; /* the streams before `in_baseline` is cleared are to be compared with */
	enum pp_export_change change;
	uint64_t min_duration;
	bool pipe_form;
	const char *elf;
};

/* Owned by the caller, and alive for as long as the exporter. */
struct pp_export_context {
	const struct pp_defs *defs; /* may change after an end item */
	struct pp_export_options options;
	bool in_baseline;
	struct pp_sink *out;
	struct pp_notes *notes; /* the input's; an exporter adds its own */
};

struct pp_exporter {
	/* Takes every item of every stream. After a failure, only `destroy` is called. */
	int (*put)(struct pp_exporter *exporter, const struct pp_item *item,
		   struct pp_error *error);
	/* Writes the result, or writes nothing and says what the input lacks. */
	int (*finish)(struct pp_exporter *exporter, struct pp_error *error);
	void (*destroy)(struct pp_exporter *exporter);
};

/* NULL, with a message, if something that the options name cannot be had. */
typedef struct pp_exporter *pp_exporter_create(const struct pp_export_context *context,
					       struct pp_error *error);

pp_exporter_create pp_export_folded, pp_export_flamegraph, pp_export_pprof, pp_export_chrome,
	pp_export_perf, pp_export_autofdo, pp_export_llvm, pp_export_bolt, pp_export_callgrind,
	pp_export_lcov, pp_export_firefox;

static inline bool pp_export_wants(const struct pp_export_context *context, pp_id event)
{
	return !context->options.event ||
	       pp_event_matches(context->defs, event, context->options.event, false);
}

/* The name of the profile that an event's records belong to. It may lie in `stem`. */
static inline const char *pp_export_profile(const struct pp_export_context *context, pp_id event,
					    struct pp_event_stem *stem)
{
	return pp_profile_name(context->defs, pp_event_name(context->defs, event),
			       context->options.event, stem);
}

/* Says that there were no records, or none of the event asked for. Returns -1. */
static inline int pp_export_fail_empty(const struct pp_export_context *context,
				       struct pp_error *error)
{
	if (context->options.event)
		return pp_fail(
			error,
			"no records of the event %s; histo --sort event lists those there are",
			context->options.event);
	return pp_fail(error, "the input has no records to export");
}
