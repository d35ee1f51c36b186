/*
 * Interrupts, softirqs and work items. Each class pairs on its own, so one may interrupt another;
 * a run time includes what interrupted it.
 */
#include "analyze/spans/rules.h"

/* A work item may start on another CPU than the one that queued it, and may move as it runs. */
static struct pp_span_key key_of(const struct pp_occurrence *at, unsigned int family, int class)
{
	static const char *const fields[] = { "trace.irq", "trace.vec", "trace.work" };
	const uint32_t worker = family == PP_FAMILY_RUNNING ? (uint32_t)at->thread.tid : 0;

	return pp_span_key(family + (unsigned int)class,
			   class == PP_KWORK_WORKQUEUE ? worker : at->cpu,
			   pp_occurrence_field(at, fields[class]));
}

/* `entry` is the record of the work's start. */
static void emit(struct pp_pairer *pairer, const struct pp_open_span *entry, int class,
		 const char *event, uint64_t start, uint64_t end)
{
	const struct pp_occurrence fields = { pp_pairer_load(pairer, entry, true) };
	const struct pp_column *handler = pp_batch_find(fields.batch, "trace.name");
	const pp_id name = handler && handler->spec.kind == PP_STRING && !handler->spec.list
				   ? pp_get_id(handler, 0)
				   : 0;
	const uint64_t function = pp_occurrence_field(&fields, "trace.function");
	struct pp_batch *span = pp_pairer_load(pairer, entry, false);

	pp_batch_drop_column(span, span->col[PP_COL_IP]);
	if (class == PP_KWORK_WORKQUEUE)
		pp_span_set_work(span, pairer->defs,
				 pp_pairer_kernel_location(pairer, function, PP_ROLE_CODE));
	else
		pp_span_set_interrupt(span, pairer->defs, (enum pp_kwork_class) class,
				      entry->detail, pp_string(pairer->defs, name));
	pp_pairer_emit(pairer, event, start, end);
}

/* Raising what is pending starts nothing new. As in perf, latency counts from the last time. */
static void on_raise(struct pp_pairer *pairer, const struct pp_occurrence *at, int class)
{
	pp_pending_pop(&pairer->pending, key_of(at, PP_FAMILY_RAISED, class));
	pp_pairer_begin(pairer, key_of(at, PP_FAMILY_RAISED, class), at);
}

static void on_entry(struct pp_pairer *pairer, const struct pp_occurrence *at, int class)
{
	const struct pp_span_key key = key_of(at, PP_FAMILY_RAISED, class);
	struct pp_open_span *entry =
		pp_pairer_begin(pairer, key_of(at, PP_FAMILY_RUNNING, class), at);
	const struct pp_open_span *raised = pp_pending_top(&pairer->pending, key);

	entry->detail = key.what;
	if (raised)
		emit(pairer, entry, class, PP_EVENT_KWORK_LATENCY, raised->start, at->time);
	pp_pending_pop(&pairer->pending, key);
}

static void on_finish(struct pp_pairer *pairer, const struct pp_occurrence *at, int class)
{
	const struct pp_span_key key = key_of(at, PP_FAMILY_RUNNING, class);
	const struct pp_open_span *entry = pp_pairer_match(pairer, key);

	if (entry)
		emit(pairer, entry, class, PP_EVENT_KWORK_RUNTIME, entry->start, at->time);
	pp_pending_pop(&pairer->pending, key);
}

const struct pp_span_rule pp_kwork_rules[] = {
	{ "irq:irq_handler_entry", on_entry, PP_KWORK_IRQ },
	{ "irq:irq_handler_exit", on_finish, PP_KWORK_IRQ },
	{ "irq:softirq_raise", on_raise, PP_KWORK_SOFTIRQ },
	{ "irq:softirq_entry", on_entry, PP_KWORK_SOFTIRQ },
	{ "irq:softirq_exit", on_finish, PP_KWORK_SOFTIRQ },
	{ "workqueue:workqueue_activate_work", on_raise, PP_KWORK_WORKQUEUE },
	{ "workqueue:workqueue_execute_start", on_entry, PP_KWORK_WORKQUEUE },
	{ "workqueue:workqueue_execute_end", on_finish, PP_KWORK_WORKQUEUE },
	{ 0 },
};
