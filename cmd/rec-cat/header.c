#include "header.h"

#include "base/escape.h"
#include "base/file.h"
#include "cli/input.h"
#include "cli/output.h"

#include <errno.h>

static void add_line(struct pp_buf *text, const char *key, const char *value)
{
	if (!*value)
		return;
	pp_escape_text(text, pp_bytes_of(key));
	pp_buf_text(text, ": ");
	pp_escape_text(text, pp_bytes_of(value));
	pp_buf_byte(text, '\n');
}

/* Reads no further than it takes to tell that the file can be read at all. */
static enum pp_exit add_header(struct pp_buf *text, struct pp_operands file)
{
	struct pp_input input;
	struct pp_item item;

	pp_input_open(&input, file, &(struct pp_read_options){ 0 });
	while (pp_input_next(&input, &item) && item.type == PP_ITEM_HEADER)
		for (size_t i = 0; i < item.meta->entries.count; i++)
			add_line(text, item.meta->entries.items[i].key,
				 item.meta->entries.items[i].value);

	const enum pp_exit status = input.status;

	pp_input_close(&input);
	return status;
}

int print_headers(struct pp_operands files, const char *path)
{
	const struct pp_output output = pp_open_output(path, files);
	struct pp_buf text = { 0 };
	bool failed = false;

	for (size_t i = 0; i < PP_MAX(files.count, 1); i++) {
		if (files.count > 1) {
			pp_buf_fill(&text, '\n', i > 0);
			add_line(&text, "file", files.names[i]);
		}
		if (add_header(&text, (struct pp_operands){ files.names + i, files.count > 0 }))
			failed = true;
	}
	if (pp_close_output(output, pp_write_all(output.fd, pp_buf_view(&text)) < 0 ? errno : 0,
			    !failed))
		failed = true;
	pp_buf_free(&text);
	return failed ? PP_EXIT_FAILED : PP_EXIT_OK;
}
