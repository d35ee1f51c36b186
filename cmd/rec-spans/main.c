/* rec-spans: pair begin and end records into records with a duration. */
#include "listing.h"

#include "analyze/spans/pairer.h"
#include "analyze/spans/view.h"
#include "cli/filter.h"

struct run {
	struct pp_filter filter;
	struct pp_wait_view view;
};

static void send_rows(void *context, struct pp_batch *batch)
{
	struct run *run = context;

	pp_wait_view_apply(&run->view, &run->filter.input.defs, batch);
	pp_filter_put_rows(&run->filter, batch);
}

static void forget_view(void *view)
{
	pp_wait_view_forget(view);
}

/* Returns whether the item is to be passed on. */
static bool handle(struct pp_filter *filter, struct pp_pairer *pairer, struct pp_item *item)
{
	struct pp_notes notes = { 0 };
	struct pp_error error;

	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		if (pp_pairer_add_records(pairer, item->batch, &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s: %s", filter->input.name, error.text);
		return false;
	}
	if (pp_item_has_rows(item, PP_TABLE_HISTORY))
		pp_pairer_add_history(pairer, item->batch);
	if (item->type == PP_ITEM_WATERMARK)
		item->time = pp_pairer_flush(pairer, item->time);
	if (item->type == PP_ITEM_END && (!item->failure || filter->input.batches)) {
		pp_pairer_finish(pairer, &notes);
		pp_filter_put_notes(filter, &notes);
	}
	return true;
}

static int pair(struct run *run, const struct pp_pairing *pairing, struct pp_operands files,
		const struct pp_time_range *time, const struct pp_output_options *output)
{
	struct pp_filter *filter = &run->filter;
	struct pp_pairer *pairer = NULL;
	struct pp_item item;

	pp_filter_open(filter, files, &(struct pp_read_options){ 0 }, output);
	pp_filter_limit_output_time(filter, time);
	filter->input.holders[1] = (struct pp_id_holder){ &run->view, .forget = forget_view };
	while (pp_filter_next(filter, &item)) {
		if (item.type == PP_ITEM_HEADER) {
			pp_pairer_destroy(pairer);
			pairer = pp_pairer_create(&filter->input.defs, pairing, item.meta,
						  send_rows, run);
			filter->input.holders[0] = pp_pairer_holder(pairer);
			pp_meta_set(item.meta, PP_META_ORDER, PP_ORDER_NONE);
			pp_meta_set(item.meta, PP_META_SPANS, "rec-spans");
			if (*pp_meta_get(item.meta, PP_META_NEEDS))
				pp_meta_set(item.meta, PP_META_NEEDS, "");
		}
		if (handle(filter, pairer, &item))
			pp_filter_put(filter, &item);
	}
	pp_pairer_destroy(pairer);
	pp_wait_view_forget(&run->view);
	return pp_filter_close(filter);
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct pp_pairing pairing = { 0 };
	struct run run = { 0 };
	int stack = PP_WAIT_STACK_USER;
	bool listing = false;
	struct pp_time_range time = { 0 };
	const struct pp_option options[] = {
		{ "no-idle", 0, NULL, "leave out waits for work", PP_OPTION_FLAG,
		  &run.view.no_idle },
		{ "stack", 0, "user|kernel|waker", "the stack that a wait is shown under",
		  PP_OPTION_CHOICE, &stack },
		{ "listing", 'l', NULL, "list system calls as text, as strace does", PP_OPTION_FLAG,
		  &listing },
		{ "begin", 0, "EVENT", "pair this event, in place of those above,", PP_OPTION_TEXT,
		  &pairing.begin },
		{ "end", 0, "EVENT", "with this one", PP_OPTION_TEXT, &pairing.end },
		{ "key", 0, "FIELDS", "where they agree in these fields (tid)", PP_OPTION_TEXT,
		  &pairing.keys },
		{ "name", 0, "EVENT", "what to call those spans (as --begin)", PP_OPTION_TEXT,
		  &pairing.name },
		PP_TIME_OPTION(&time),
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]",
		"Pair scheduler, lock, futex and kernel-work events into records with a duration.",
		{ options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);

	if (!pairing.begin != !pairing.end || (!pairing.begin && (pairing.keys || pairing.name)))
		pp_usage_error("give --begin and --end together");
	if (pairing.begin && !strcmp(pairing.begin, pairing.end))
		pp_usage_error("--begin and --end must be different events");
	if (listing && (pairing.begin || output.compress ||
			(output.format != PP_OUTPUT_AUTOMATIC && output.format != PP_OUTPUT_TEXT)))
		pp_usage_error("--listing writes plain text, and pairs nothing");
	if (listing)
		return list_syscalls(files, &time, output.path);
	pairing.keys = pairing.keys ? pairing.keys : "tid";
	pairing.name = pairing.name ? pairing.name : pairing.begin;
	run.view.stack = (enum pp_wait_stack)stack;
	return pair(&run, &pairing, files, &time, &output);
}
