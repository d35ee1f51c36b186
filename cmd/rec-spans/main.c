/* rec-spans: pair begin and end records into records with a duration. */
#include "analyze/spans/pairer.h"
#include "cli/filter.h"

static void send_rows(void *filter, struct pp_batch *batch)
{
	pp_filter_put_rows(filter, batch);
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

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct pp_pairing pairing = { 0 };
	struct pp_time_range time = { 0 };
	const struct pp_option options[] = {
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
	struct pp_pairer *pairer = NULL;
	struct pp_filter filter;
	struct pp_item item;

	if (!pairing.begin != !pairing.end || (!pairing.begin && (pairing.keys || pairing.name)))
		pp_usage_error("give --begin and --end together");
	if (pairing.begin && !strcmp(pairing.begin, pairing.end))
		pp_usage_error("--begin and --end must be different events");
	pairing.keys = pairing.keys ? pairing.keys : "tid";
	pairing.name = pairing.name ? pairing.name : pairing.begin;
	pp_filter_open(&filter, files, &(struct pp_read_options){ 0 }, &output);
	pp_filter_limit_output_time(&filter, &time);
	while (pp_filter_next(&filter, &item)) {
		if (item.type == PP_ITEM_HEADER) {
			pp_pairer_destroy(pairer);
			pairer = pp_pairer_create(&filter.input.defs, &pairing, send_rows, &filter);
			filter.input.holders[0] = pp_pairer_holder(pairer);
			pp_meta_set(item.meta, PP_META_ORDER, PP_ORDER_NONE);
			pp_meta_set(item.meta, PP_META_SPANS, "rec-spans");
			if (*pp_meta_get(item.meta, PP_META_NEEDS))
				pp_meta_set(item.meta, PP_META_NEEDS, "");
		}
		if (handle(&filter, pairer, &item))
			pp_filter_put(&filter, &item);
	}
	pp_pairer_destroy(pairer);
	return pp_filter_close(&filter);
}
