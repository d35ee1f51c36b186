#include "cli/config.h"

#include "base/file.h"
#include "base/parse.h"
#include "cli/message.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <unistd.h>

#define BLANKS " \t\f\v"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define NO_BREAK_SPACE "\xc2\xa0" /* as pasted from a web page */
#define UTF8_MARK "\xef\xbb\xbf"

static const struct counterpart {
	const char *section, *key, *tool;
} counterparts[] = {
	{ "annotate", "disassembler-style", "annot" },
	{ "intel-pt", "mispred-all", "pt-decode" },
};

struct parser {
	struct pp_config *config;
	const char *path;
	bool from_perf;
	size_t line;
	char *section;
};

static char *skip_blanks(char *text)
{
	while (text += strspn(text, BLANKS), pp_starts_with(text, NO_BREAK_SPACE))
		text += strlen(NO_BREAK_SPACE);
	return text;
}

static bool ends_line(const char *text)
{
	return !*text || *text == '#' || *text == ';';
}

static char *normal_name(const char *text, size_t length)
{
	char *name = pp_strndup(text, length);

	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return name;
}

/* The quote that closes the one at `text`, or NULL. */
static char *closing_quote(char *text)
{
	for (char *at = text + 1; *at; at++) {
		if (*at == *text)
			return at;
		at += *at == '\\' && at[1];
	}
	return NULL;
}

/* Drops the comment and the blanks around the value, and quotes that enclose all of it. */
static char *parse_value(char *text)
{
	char *const start = skip_blanks(text), *end = start, *closing;

	for (char *at = start; *at && !(ends_line(at) && strchr(BLANKS, at[-1])); at++) {
		if ((*at == '"' || *at == '\'') && (closing = closing_quote(at)))
			at = closing;
		if (pp_starts_with(at, NO_BREAK_SPACE))
			at++;
		else if (!strchr(BLANKS, *at))
			end = at + 1;
	}
	*end = '\0';
	if ((*start == '"' || *start == '\'') && closing_quote(start) == end - 1) {
		char *to = start;

		for (const char *at = start + 1; at < end - 1; at++) {
			at += *at == '\\' && strchr("\"'\\", at[1]);
			*to++ = *at;
		}
		*to = '\0';
	}
	if (pp_starts_with(start, "~/") && getenv("HOME"))
		return pp_format("%s%s", getenv("HOME"), start + 1);
	return pp_strdup(start);
}

static const char *tool_for_perf_key(const char *section, const char *key)
{
	for (size_t i = 0; i < PP_COUNT(counterparts); i++)
		if (!strcmp(counterparts[i].section, section) && !strcmp(counterparts[i].key, key))
			return counterparts[i].tool;
	return NULL;
}

/* These two return what is wrong with the line, or NULL. */
static const char *parse_setting(struct parser *parser, char *text)
{
	const size_t length = strspn(text, NAME_CHARACTERS);
	char *rest = skip_blanks(text + length);

	if (!length || (*rest != '=' && !ends_line(rest)))
		return "expected 'tool.option = value' or '[tool]'";

	char *key = normal_name(text, length), *dot = strchr(key, '.');
	const char *tool = dot ? key : parser->section, *option = dot ? dot + 1 : key;

	if (dot)
		*dot = '\0';
	if (tool && parser->from_perf)
		tool = tool_for_perf_key(tool, option);
	if (tool)
		PP_VEC_PUSH(&parser->config->settings,
			    (struct pp_setting){ pp_strdup(tool), pp_strdup(option),
						 *rest == '=' ? parse_value(rest + 1) : NULL,
						 pp_format("%s:%zu", parser->path, parser->line),
						 parser->from_perf });

	const char *problem =
		tool ? NULL
		     : "the key names no tool; write 'tool.option', or put '[tool]' above it";

	free(key);
	return problem;
}

static const char *parse_line(struct parser *parser, char *text)
{
	text = skip_blanks(text);
	if (*text == '[') {
		char *name = skip_blanks(text + 1);
		const size_t length = strspn(name, NAME_CHARACTERS);

		free(parser->section);
		parser->section = NULL;
		text = skip_blanks(name + length);
		if (!length || *text != ']')
			return "expected a section such as '[histo]'";
		parser->section = normal_name(name, length);
		text = skip_blanks(text + 1);
	}
	return ends_line(text) ? NULL : parse_setting(parser, text);
}

/* Windows tools write UTF-16 after a byte-order mark. */
static void convert_utf16(struct pp_buf *text)
{
	if (text->size < 2 ||
	    (pp_load_le16(text->data) != 0xfeff && pp_load_le16(text->data) != 0xfffe))
		return;

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	struct pp_buf utf8 = { 0 };
	size_t left = text->size, room = 2 * text->size;
	char *from = (char *)text->data, *to = (char *)pp_buf_room(&utf8, room);

	if ((intptr_t)converter != -1) {
		if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
			text->size = 0;
			pp_buf_add(text, utf8.data, (size_t)(to - (char *)utf8.data));
		}
		iconv_close(converter);
	}
	pp_buf_free(&utf8);
}

/* Mistakes in perf's file are for perf to report. */
static void parse_text(struct parser *parser, struct pp_buf *text)
{
	convert_utf16(text);
	if (strlen(pp_buf_c_string(text)) != text->size && !parser->from_perf)
		pp_die(PP_EXIT_USAGE, "%s: not a text file; save it as UTF-8", parser->path);
	for (char *line = (char *)text->data, *next; *line; line = next) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (pp_starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
		parser->line++;
		while (pp_starts_with(line, UTF8_MARK))
			line += strlen(UTF8_MARK);

		const char *problem = parse_line(parser, line);

		if (problem && !parser->from_perf)
			pp_die(PP_EXIT_USAGE, "%s:%zu: %s (see perfpipe-config(7))", parser->path,
			       parser->line, problem);
	}
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* The file that the variable `override` names, or else the one at `directory`/`name`. */
static void load(struct pp_config *config, const char *override, const char *directory,
		 const char *name, bool from_perf)
{
	const char *named = variable(override);

	if (named ? !strcmp(named, "/dev/null") : !directory)
		return;

	char *path = named ? pp_strdup(named) : pp_format("%s/%s", directory, name);
	struct parser parser = { config, path, from_perf };
	struct pp_buf text = { 0 };

	/* A directory that cannot be searched, such as another user's home, has no file for us. */
	if (pp_read_file(path, &text) == 0)
		parse_text(&parser, &text);
	else if (!from_perf && (named || access(path, F_OK) == 0))
		pp_say("warning: %s is ignored: %s", path,
		       errno == EINVAL ? "not a regular file" : strerror(errno));
	pp_buf_free(&text);
	free(parser.section);
	free(path);
}

void pp_config_load(struct pp_config *config)
{
	const char *home = variable("HOME"), *base = variable("XDG_CONFIG_HOME");

	load(config, "PERF_CONFIG", home, ".perfconfig", true);
	load(config, "PERFPIPE_CONFIG", base ? base : home,
	     base ? "perfpipe/config" : ".config/perfpipe/config", false);
}

int pp_setting_truth(const struct pp_setting *setting)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	if (!setting->value)
		return 1;
	for (size_t i = 0; i < PP_COUNT(words); i++)
		if (!strcasecmp(setting->value, words[i]))
			return (int)(i % 2);
	return -1;
}

void pp_config_free(struct pp_config *config)
{
	for (size_t i = 0; i < config->settings.count; i++) {
		free(config->settings.items[i].tool);
		free(config->settings.items[i].option);
		free(config->settings.items[i].value);
		free(config->settings.items[i].place);
	}
	PP_VEC_FREE(&config->settings);
}
