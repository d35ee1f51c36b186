#include "format/foreign.h"

#include "base/alloc.h"
#include "format/binary/frame.h"
#include "format/raw.h"

#include <regex.h>

#define UNREADABLE "not a perfpipe stream, NDJSON or perf.data"
#define UTF16 "this is UTF-16 text; convert it with: iconv -f utf-16 -t utf-8"
#define MANGLED "this stream was copied as text, which changed its bytes; copy it again as binary"
#define MAGIC(text) text, sizeof(text) - 1

enum {
	JSON_SAMPLE_SIZE = 64,
	TEXT_SAMPLE_SIZE = 16 << 10,
};

static const struct {
	size_t offset;
	const char *magic;
	size_t size;
	const char *advice;
} containers[] = {
	{ 0, MAGIC("\177ELF"),
	  "this is an ELF file, not a recording; to profile it, run: pcap-record -- PROGRAM" },
	{ 0, MAGIC("#!/"),
	  "this is a script, not a recording; to profile it, run: pcap-record -- SCRIPT" },
	{ 0, MAGIC("\x1f\x8b"), "this is gzip data; pipe it through zcat" },
	{ 0, MAGIC("\3757zXZ"), "this is xz data; pipe it through xzcat" },
	{ 0, MAGIC("BZh"),
	  "this is bzip2 data; pipe it through bzcat, or unpack it if it is from perf archive" },
	{ 0, MAGIC("\x04\x22\x4d\x18"), "this is lz4 data; pipe it through lz4cat" },
	{ 0, MAGIC("PK\3\4"), "this is a zip archive; unpack it, and name the recording inside" },
	{ 257, MAGIC("ustar"), "this is a tar archive; unpack it, and name the recording inside" },
	{ 0, MAGIC("PERFFILE"),
	  "this is a perf.data of version 1, from before Linux 3.4, which is not supported" },
	{ 1, MAGIC("PPIPE"), MANGLED },
	{ 3, MAGIC("PPIPE"), MANGLED },
	{ 4, MAGIC("P\0P\0I\0P\0E\0"), MANGLED },
	{ 0, MAGIC("\xff\xfe"), UTF16 },
	{ 0, MAGIC("\xfe\xff"), UTF16 },
	{ 0, MAGIC("{\0"), UTF16 },
};

/* The first pattern that matches some line wins. */
static const struct {
	const char *pattern, *advice;
} texts[] = {
	{ "^\\{\"",
	  "line 1: not a JSON object, though later lines are; keep only those, as grep '^{' does" },
	{ "^[[:space:]]*<(\\?xml|svg|!DOCTYPE|html)",
	  UNREADABLE ": it looks like a flame graph or a page; open it in a browser" },
	{ " [0-9]+\\.[0-9]{6,9}: ", UNREADABLE
	  ": it looks like the text of perf script or rec-cat, which cannot be read back; give the recording itself, or use rec-cat --ndjson" },
	{ "^# .* of event '|^# no samples|^event[,\t]samples[,\t]", UNREADABLE
	  ": it looks like a table of histo or perf report, which cannot be read back; put histo last, or give it --format stream or ndjson" },
	{ "^[^ ;]+;.* [0-9]+\r?$", UNREADABLE
	  ": it looks like folded stacks, which cannot be read back; give the recording itself" },
};

static bool has_at(struct pp_bytes bytes, size_t offset, const char *magic, size_t size)
{
	return bytes.size >= offset + size && !memcmp(bytes.data + offset, magic, size);
}

static bool has_key(struct pp_bytes start, const char *key)
{
	return memmem(start.data, PP_MIN(start.size, JSON_SAMPLE_SIZE), key, strlen(key)) != NULL;
}

bool pp_is_exported_json(struct pp_bytes start)
{
	return has_key(start, "\"traceEvents\":") || has_key(start, "\"linux-perf-json-version\":");
}

static bool matches(const char *text, const char *pattern)
{
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		return false;

	const bool found = regexec(&regex, text, 0, NULL, 0) == 0;

	regfree(&regex);
	return found;
}

static const char *explain_text(struct pp_bytes start)
{
	char *text = pp_strndup((const char *)start.data, PP_MIN(start.size, TEXT_SAMPLE_SIZE));
	const char *advice = NULL;

	for (size_t i = 0; !advice && i < PP_COUNT(texts); i++)
		if (matches(text, texts[i].pattern))
			advice = texts[i].advice;
	free(text);
	return advice ? advice : UNREADABLE "; text that a tool printed cannot be read back";
}

const char *pp_explain_foreign(struct pp_bytes start)
{
	if (!start.size)
		return "the input is empty; did an earlier command fail?";
	if (start.size < PP_MAGIC_SIZE && !memcmp(start.data, PP_MAGIC, start.size))
		return "the stream is cut short within its first bytes";
	for (size_t i = 0; i < PP_COUNT(containers); i++)
		if (has_at(start, containers[i].offset, containers[i].magic, containers[i].size))
			return containers[i].advice;
	if (pp_is_exported_json(start))
		return "this is JSON for a viewer, which cannot be read back; give the recording itself";
	if (pp_has_psb(start))
		return "this is bare Intel PT; decode it first: pt-decode --raw pt --elf PROGRAM";
	if (memchr(start.data, 0, start.size))
		return UNREADABLE
			"; if it is a bare hardware trace, decode it with pt-decode --raw";
	return explain_text(start);
}
