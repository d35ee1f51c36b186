#include "sums.h"

#include "cli/output.h"

static void add_all(struct pp_selection *to, const struct pp_selection *from)
{
	for (size_t i = 0; i < from->fields.count; i++)
		pp_selection_add(to, from->fields.items[i].field.name);
}

void choose_kept_fields(struct pp_selection *kept, const struct settings *settings)
{
	const struct pp_profile_options *profile = &settings->profile;
	const enum pp_view view = profile->histogram.view;

	add_all(kept, &settings->required);
	if (!profile->keys)
		pp_profile_default_keys(kept, NULL, view);
	if (profile->histogram.label) {
		pp_selection_add(kept, "ip");
		pp_selection_add(kept, "stack");
	}
	if (view == PP_VIEW_MEMORY) {
		pp_selection_add(kept, "weight");
		pp_selection_add(kept, "data_src");
		pp_selection_add(kept, "addr");
	}
	if (profile->find_branches || view == PP_VIEW_BRANCHES || view == PP_VIEW_HISTORY) {
		pp_selection_add(kept, "branch_from");
		pp_selection_add(kept, "branch_to");
		pp_selection_add(kept, "branch_info");
	}
}

int write_sums(int fd, struct pp_reducer *reducer, struct pp_meta *meta,
	       const struct pp_input *input, const struct settings *settings)
{
	const struct pp_write_options options =
		pp_output_resolve(&(struct pp_output_options){ .format = PP_OUTPUT_BINARY,
							       .compress = settings->compress },
				  fd);
	struct pp_writer *writer = pp_writer_create(fd, pp_reducer_defs(reducer), &options);
	struct pp_item item = { .type = PP_ITEM_HEADER, .meta = meta };

	pp_meta_set(meta, PP_META_ORDER, PP_ORDER_NONE);

	int failure = pp_writer_put(writer, &item);

	for (size_t i = 0; !failure && i < input->notes.list.count; i++)
		failure = pp_writer_put(writer,
					&(struct pp_item){ .type = PP_ITEM_NOTE,
							   .note = input->notes.list.items[i] });
	for (item.type = PP_ITEM_ROWS; !failure && (item.batch = pp_reducer_next(reducer));)
		failure = pp_writer_put(writer, &item);
	if (!failure)
		failure = pp_writer_put(
			writer, &(struct pp_item){
					.type = PP_ITEM_END,
					.failure = input->status ? "histo: its input was incomplete"
								 : NULL });

	const int closing = pp_writer_close(writer, NULL);

	if (!pp_defers_notes(fd, &options))
		pp_say_stream_notes(&input->notes, &input->local_notes);
	return failure ? failure : closing;
}
