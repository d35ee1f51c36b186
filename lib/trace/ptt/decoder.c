/* HiSilicon's PCIe tune and trace device: one record for each packet on the link. */
#include "trace/entries.h"
#include "trace/ptt/tlp.h"

#include <stdio.h>

enum {
	DUMP_WIDTH = 14,
	LOOKAHEAD = 3 * PP_PTT_8DW_SIZE,
};

/* A buffer holds one format throughout. */
enum state {
	UNDECIDED,
	SHORT_ENTRIES,
	LONG_ENTRIES,
	SEEKING_MARKER
};

enum column {
	TYPE,
	LENGTH,
	REQUESTER,
	COMPLETER,
	TAG,
	STATUS,
	BYTE_COUNT,
	CONFIG_REGISTER,
	MESSAGE_CODE,
	PASID,
	TIME
};

static const struct pp_column_spec columns[] = {
	[TYPE] = { "tlp_type", PP_TYPE_ID, PP_STRING },
	[LENGTH] = { "tlp_len", PP_TYPE_UINT },
	[REQUESTER] = { "requester", PP_TYPE_ID, PP_STRING },
	[COMPLETER] = { "completer", PP_TYPE_ID, PP_STRING },
	[TAG] = { "tag", PP_TYPE_HEX },
	[STATUS] = { "status", PP_TYPE_ID, PP_STRING },
	[BYTE_COUNT] = { "byte_count", PP_TYPE_UINT },
	[CONFIG_REGISTER] = { "cfg_reg", PP_TYPE_HEX },
	[MESSAGE_CODE] = { "msg_code", PP_TYPE_HEX },
	[PASID] = { "pasid", PP_TYPE_UINT },
	[TIME] = { "tlp_time", PP_TYPE_UINT },
};

struct ptt_decoder {
	struct pp_entry_decoder entries;
	pp_id event;
	struct {
		pp_id types[8][32], statuses[8], functions[1 << 16];
	} names;
};

typedef void entry_handler(struct ptt_decoder *decoder, struct pp_bytes entry, uint64_t offset);

static void begin(struct pp_entry_decoder *entries, pp_id trace_event)
{
	struct ptt_decoder *decoder = (struct ptt_decoder *)entries;
	struct pp_defs *defs = entries->host->defs;

	(void)trace_event;
	memset(&decoder->names, 0, sizeof(decoder->names));
	decoder->event = pp_add_event(
		defs, (struct pp_event){ .name = pp_add_string(defs, PP_TRACE_HISI_PTT),
					 .flags = PP_EVENT_EXACT });
}

static void set_number(struct ptt_decoder *decoder, enum column column, uint32_t value)
{
	if (value != PP_TLP_ABSENT)
		pp_entry_set(&decoder->entries, column, value);
}

static void set_name(struct ptt_decoder *decoder, enum column column, pp_id *id, const char *name)
{
	if (!*id)
		*id = pp_add_string(decoder->entries.host->defs, name);
	pp_entry_set(&decoder->entries, column, *id);
}

static void set_function(struct ptt_decoder *decoder, enum column column, uint32_t id)
{
	char name[32];

	if (id == PP_TLP_ABSENT)
		return;
	if (!decoder->names.functions[id])
		snprintf(name, sizeof(name), "%02x:%02x.%x", id >> 8, pp_bits(id, 7, 3), id & 7);
	set_name(decoder, column, &decoder->names.functions[id], name);
}

static void add_row(struct ptt_decoder *decoder, struct pp_bytes bytes, uint64_t offset)
{
	/* A bus address belongs to no process. */
	struct pp_tlp tlp;

	(void)offset;
	if (!pp_entry_add_row(&decoder->entries, decoder->event))
		return;
	pp_tlp_decode(&tlp, bytes);
	set_name(decoder, TYPE, &decoder->names.types[tlp.format][tlp.type],
		 pp_tlp_type_name(tlp.format, tlp.type));
	set_number(decoder, LENGTH, tlp.length);
	set_function(decoder, REQUESTER, tlp.requester);
	set_function(decoder, COMPLETER, tlp.completer);
	set_number(decoder, TAG, tlp.tag);
	if (tlp.has_address)
		pp_batch_set(&decoder->entries.batch, PP_COL_ADDR,
			     pp_locate_data(&decoder->entries.locator, NULL, tlp.address,
					    PP_CPUMODE_UNKNOWN));
	if (tlp.status != PP_TLP_ABSENT)
		set_name(decoder, STATUS, &decoder->names.statuses[tlp.status],
			 pp_tlp_status_name(tlp.status));
	set_number(decoder, BYTE_COUNT, tlp.byte_count);
	set_number(decoder, CONFIG_REGISTER, tlp.config_register);
	set_number(decoder, MESSAGE_CODE, tlp.message_code);
	set_number(decoder, PASID, tlp.pasid);
	pp_entry_set(&decoder->entries, TIME, tlp.time);
}

static void list_entry(struct ptt_decoder *decoder, struct pp_bytes bytes, uint64_t offset)
{
	static const char *const long_words[] = { NULL,         "Prefix",     "Header DW0",
						  "Header DW1", "Header DW2", "Header DW3",
						  NULL,         "Time" };
	const bool is_long = bytes.size == PP_PTT_8DW_SIZE;
	const char *const *words = is_long ? long_words : long_words + 2;
	const struct pp_ptt_entry entry = pp_ptt_read_4dw(bytes.data);
	struct pp_buf *text = &decoder->entries.text;

	for (size_t at = 0; at < bytes.size; at += 4) {
		if (!words[at / 4])
			continue;
		pp_entry_dump_bytes(&decoder->entries, offset + at,
				    (struct pp_bytes){ bytes.data + at, 4 }, DUMP_WIDTH);
		if (is_long || at)
			pp_buf_printf(text, " %s\n", words[at / 4]);
		else
			pp_buf_printf(
				text,
				" Format %x Type %x T9 %x T8 %x TH %x SO %x Length %x Time %x\n",
				entry.format, entry.type, entry.t9, entry.t8, entry.th, entry.so,
				entry.length, entry.time);
	}
}

/* The part of a buffer that the device never wrote. */
static bool is_blank(const uint8_t *bytes)
{
	return !(pp_load_le64(bytes) | pp_load_le64(bytes + 8));
}

/* Addresses can look like the marker; after damage, the reserved bits must be right too. */
static bool begins_long_entry(const uint8_t *bytes, enum state state)
{
	return pp_ptt_is_marker(bytes) &&
	       (state == LONG_ENTRIES ||
		(pp_load_le32(bytes) == UINT32_MAX && !pp_load_le32(bytes + 24)));
}

/* The bytes may begin within an 8DW entry, or with a damaged one: then two whole ones follow. */
static enum state decide(struct pp_bytes bytes)
{
	if (pp_ptt_is_marker(bytes.data))
		return LONG_ENTRIES;
	for (size_t at = 1;
	     at <= PP_PTT_8DW_SIZE && at + PP_PTT_8DW_SIZE + PP_PTT_8DW_SIZE <= bytes.size; at++)
		if (begins_long_entry(bytes.data + at, SEEKING_MARKER) &&
		    begins_long_entry(bytes.data + at + PP_PTT_8DW_SIZE, SEEKING_MARKER))
			return LONG_ENTRIES;
	return SHORT_ENTRIES;
}

static size_t walk(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		   struct pp_bytes bytes, bool last, entry_handler *handle)
{
	size_t at = 0;

	while (bytes.size - at >= (last ? PP_PTT_4DW_SIZE : LOOKAHEAD)) {
		const struct pp_bytes rest = { bytes.data + at, bytes.size - at };

		if (source->state != SEEKING_MARKER && is_blank(rest.data)) {
			at += PP_PTT_4DW_SIZE;
			continue;
		}
		if (source->state == UNDECIDED)
			source->state = decide(rest);

		const size_t size =
			source->state == SHORT_ENTRIES ? PP_PTT_4DW_SIZE : PP_PTT_8DW_SIZE;

		if (rest.size < size)
			break;
		if (size == PP_PTT_4DW_SIZE || begins_long_entry(rest.data, source->state)) {
			handle((struct ptt_decoder *)entries, (struct pp_bytes){ rest.data, size },
			       source->offset - source->start + at);
			source->state = size == PP_PTT_4DW_SIZE ? SHORT_ENTRIES : LONG_ENTRIES;
			at += size;
			continue;
		}
		if (source->state == LONG_ENTRIES)
			pp_entry_damage(entries, source->offset + at);
		source->state = SEEKING_MARKER;
		at++;
	}
	return last && source->state == SEEKING_MARKER ? bytes.size : at;
}

static size_t decode(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		     struct pp_bytes bytes, bool last)
{
	return walk(entries, source, bytes, last, add_row);
}

static size_t dump(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		   struct pp_bytes bytes, bool last)
{
	return walk(entries, source, bytes, last, list_entry);
}

struct pp_trace_decoder *pp_ptt_decoder_create(const struct pp_trace_host *host)
{
	static const struct pp_entry_format format = { "HiSilicon PTT", sizeof(struct ptt_decoder),
						       decode,          dump,
						       begin,           columns };

	return pp_entry_decoder_create(host, &format);
}
