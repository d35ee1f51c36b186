#include "record/probe/layout.h"

void pp_layout_arrange(struct pp_layout *layout)
{
	size_t strings = 0;

	for (size_t i = 0; i < layout->values.count; i++)
		strings += pp_argument_is_string(&layout->values.items[i]);

	const size_t spare_words = PP_PROBE_RAW_MAX / 8 - 1 - layout->values.count;

	layout->offsets[0] = 8;
	for (size_t i = 0; i < layout->values.count; i++)
		layout->offsets[i + 1] =
			(uint16_t)(layout->offsets[i] + 8 +
				   (strings && pp_argument_is_string(&layout->values.items[i])
					    ? spare_words / strings * 8
					    : 0));
}

char *pp_layout_format(const struct pp_layout *layout)
{
	struct pp_buf text = { 0 };

	pp_buf_text(
		&text,
		"name: probe\nID: 0\nformat:\n\tfield:u64 common_absent;\toffset:0;\tsize:8;\tsigned:0;\n\n");
	for (size_t i = 0; i < layout->values.count; i++) {
		const struct pp_argument *value = &layout->values.items[i];
		const int size = layout->offsets[i + 1] - layout->offsets[i];

		if (pp_argument_is_string(value))
			pp_buf_printf(&text, "\tfield:char %s[%d];", value->name, size);
		else
			pp_buf_printf(&text, "\tfield:%s %s;",
				      value->format == PP_ARGUMENT_HEX      ? "void *"
				      : value->format == PP_ARGUMENT_SIGNED ? "s64"
									    : "u64",
				      value->name);
		pp_buf_printf(&text, "\toffset:%d;\tsize:%d;\tsigned:%d;\n", layout->offsets[i],
			      size, value->format == PP_ARGUMENT_SIGNED);
	}
	pp_buf_text(&text, "\nprint fmt: \"\"\n");
	pp_buf_c_string(&text);
	return (char *)text.data;
}
