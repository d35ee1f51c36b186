/* symbolize: name the functions in a stream. */
#include "cli/filter.h"
#include "symbolize/symbolizer.h"

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct pp_symbolize_options settings = { 0 };
	const struct pp_option options[] = {
		PP_SEARCH_OPTIONS(&settings.search),
		{ "kallsyms", 0, "FILE", "take the kernel's symbols from FILE", PP_OPTION_TEXT,
		  &settings.kallsyms },
		{ "no-demangle", 0, NULL, "keep C++ and Rust names as they are linked",
		  PP_OPTION_FLAG, &settings.no_demangle },
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = { "[FILE...]",
					    "Name the function at each address in a stream.",
					    { options } };
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	struct pp_notes notes = { 0 };
	struct pp_filter filter;
	struct pp_item item;

	pp_filter_open(&filter, files, &(struct pp_read_options){ .opaque_rows = true }, &output);

	struct pp_symbolizer *symbolizer = pp_symbolizer_create(&filter.input.defs, &settings);

	while (pp_filter_next(&filter, &item)) {
		if (item.type == PP_ITEM_NOTE && pp_is_symbolizer_note(&item.note))
			continue;
		pp_symbolize_new(symbolizer, &notes);
		if (item.type == PP_ITEM_WATERMARK || item.type == PP_ITEM_END)
			pp_filter_put_notes(&filter, &notes);
		pp_filter_put(&filter, &item);
		if (item.type == PP_ITEM_RESET || item.type == PP_ITEM_END)
			pp_symbolizer_forget(symbolizer);
	}
	pp_symbolizer_destroy(symbolizer);
	pp_notes_free(&notes);
	return pp_filter_close(&filter);
}
