#include "analyze/report/terminal.h"

#include "base/escape.h"

#include <sys/ioctl.h>
#include <unistd.h>

struct pp_style pp_style_of(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *type = getenv("TERM");
	const char *colour = getenv("CLICOLOR");
	struct winsize size = { 0 };

	if (!isatty(fd))
		return (struct pp_style){ 0 };
	ioctl(fd, TIOCGWINSZ, &size);
	return (struct pp_style){ size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24,
				  !(no_colour && *no_colour) && !(colour && !strcmp(colour, "0")) &&
					  !(type && !strcmp(type, "dumb")) };
}

struct pp_bytes pp_clip(struct pp_bytes text, size_t width)
{
	size_t at = 0;

	while (at < text.size) {
		const uint8_t *code_end = text.data[at] == '\033'
						  ? memchr(text.data + at, 'm', text.size - at)
						  : NULL;
		uint32_t code;
		const size_t decoded = pp_utf8_decode(text, at, &code), size = PP_MAX(decoded, 1);
		const size_t columns =
			code_end ? 0 : pp_text_width((struct pp_bytes){ text.data + at, size });

		if (columns > width)
			break;
		width -= columns;
		at = code_end ? (size_t)(code_end - text.data) + 1 : at + size;
	}
	return (struct pp_bytes){ text.data, at };
}

void pp_draw_frame(struct pp_buf *out, struct pp_bytes text, struct pp_style style)
{
	size_t lines = 0;

	pp_buf_text(out, "\r\033[J");
	for (size_t at = 0; at < text.size && lines < pp_frame_height(style); lines++) {
		const uint8_t *end = memchr(text.data + at, '\n', text.size - at);
		const size_t size = end ? (size_t)(end - text.data) - at : text.size - at;

		pp_buf_byte(out, '\n');
		pp_buf_bytes(out, pp_clip((struct pp_bytes){ text.data + at, size }, style.width));
		pp_buf_text(out, style.colour ? PP_PLAIN : "");
		at += size + 1;
	}
	if (lines)
		pp_buf_printf(out, "\r\033[%zuA", lines);
}
