#include "trace/ptt/tlp.h"

enum format_bit {
	FOUR_WORDS = 1,
	WITH_DATA = 2,
	PREFIX = 4
};
enum routing {
	BY_ADDRESS = 1,
	BY_ID = 2
};
enum layout {
	RESERVED,
	ADDRESSED,
	CONFIGURATION,
	COMPLETION,
	MESSAGE
};

struct type {
	enum layout layout;
	const char *names[2]; /* without data, and with */
};

static const struct type *type_of(uint32_t format, uint32_t number)
{
	static const struct type reserved = { RESERVED, { "Reserved", "Reserved" } };
	static const struct type types[32] = {
		[0x00] = { ADDRESSED, { "MRd", "MWr" } },
		[0x01] = { ADDRESSED, { "MRdLk", NULL } },
		[0x02] = { ADDRESSED, { "IORd", "IOWr" } },
		[0x04] = { CONFIGURATION, { "CfgRd0", "CfgWr0" } },
		[0x05] = { CONFIGURATION, { "CfgRd1", "CfgWr1" } },
		[0x0a] = { COMPLETION, { "Cpl", "CplD" } },
		[0x0b] = { COMPLETION, { "CplLk", "CplDLk" } },
		[0x0c] = { ADDRESSED, { NULL, "FetchAdd" } },
		[0x0d] = { ADDRESSED, { NULL, "Swap" } },
		[0x0e] = { ADDRESSED, { NULL, "CAS" } },
		[0x10] = { MESSAGE, { "Msg", "MsgD" } }, /* the low three bits are its routing */
		[0x1b] = { ADDRESSED, { NULL, "DMWr" } },
	};
	const struct type *type = &types[number >> 3 == 2 ? 0x10 : number];

	return format & PREFIX || !type->names[format >> 1 & 1] ? &reserved : type;
}

const char *pp_tlp_type_name(uint32_t format, uint32_t type)
{
	return type_of(format, type)->names[format >> 1 & 1];
}

const char *pp_tlp_status_name(uint32_t status)
{
	static const char *const names[8] = { "SC", "UR", "CRS", [4] = "CA" };

	return names[status] ? names[status] : "Reserved";
}

static uint32_t word(const uint8_t *bytes, size_t index)
{
	return pp_load_le32(bytes + 4 * index);
}

struct pp_ptt_entry pp_ptt_read_4dw(const uint8_t *bytes)
{
	const uint32_t first = word(bytes, 0);

	return (struct pp_ptt_entry){
		.format = pp_bits(first, 31, 30),
		.type = pp_bits(first, 29, 25),
		.t9 = pp_bit(first, 24),
		.t8 = pp_bit(first, 23),
		.th = pp_bit(first, 22),
		.so = pp_bit(first, 21),
		.length = pp_bits(first, 20, 11),
		.time = pp_bits(first, 10, 0),
		.dw1 = word(bytes, 1),
		.dw2 = word(bytes, 2),
		.dw3 = word(bytes, 3),
	};
}

static struct pp_ptt_entry read_8dw(const uint8_t *bytes)
{
	const uint32_t first = word(bytes, 2);

	return (struct pp_ptt_entry){
		.prefix = word(bytes, 1),
		.format = pp_bits(first, 31, 29),
		.type = pp_bits(first, 28, 24),
		.t9 = pp_bit(first, 23),
		.t8 = pp_bit(first, 19),
		.th = pp_bit(first, 16),
		.length = pp_bits(first, 9, 0),
		.dw1 = word(bytes, 3),
		.dw2 = word(bytes, 4),
		.dw3 = word(bytes, 5),
		.time = word(bytes, 7),
	};
}

static void take_address(struct pp_tlp *tlp, const struct pp_ptt_entry *entry)
{
	const uint64_t address =
		entry->format & FOUR_WORDS ? (uint64_t)entry->dw2 << 32 | entry->dw3 : entry->dw2;

	tlp->has_address = true;
	tlp->address = address & ~UINT64_C(3); /* those bits are a processing hint */
}

static void take_completion(struct pp_tlp *tlp, const struct pp_ptt_entry *entry)
{
	tlp->completer = entry->dw1 >> 16;
	tlp->status = pp_bits(entry->dw1, 15, 13);
	tlp->byte_count = pp_bits(entry->dw1, 11, 0) ? pp_bits(entry->dw1, 11, 0) : 4096;
}

static void take_message(struct pp_tlp *tlp, const struct pp_ptt_entry *entry)
{
	tlp->message_code = pp_bits(entry->dw1, 7, 0);
	if ((entry->type & 7) == BY_ADDRESS)
		take_address(tlp, entry);
	if ((entry->type & 7) == BY_ID)
		tlp->completer = entry->dw2 >> 16;
}

static void take_header(struct pp_tlp *tlp, const struct pp_ptt_entry *entry)
{
	const enum layout layout = type_of(entry->format, entry->type)->layout;
	const uint32_t transaction = layout == COMPLETION ? entry->dw2 : entry->dw1;

	if (layout == RESERVED)
		return;
	if (entry->format & WITH_DATA || layout == ADDRESSED || layout == CONFIGURATION)
		tlp->length = entry->length ? entry->length : 1024;
	else
		tlp->length = 0;
	tlp->requester = transaction >> 16;
	tlp->tag =
		(uint32_t)entry->t9 << 9 | (uint32_t)entry->t8 << 8 | pp_bits(transaction, 15, 8);
	if (entry->prefix)
		tlp->pasid = pp_bits(entry->prefix, 19, 0);
	if (layout == ADDRESSED) {
		take_address(tlp, entry);
	} else if (layout == COMPLETION) {
		take_completion(tlp, entry);
	} else if (layout == MESSAGE) {
		take_message(tlp, entry);
	} else {
		tlp->completer = entry->dw2 >> 16;
		tlp->config_register = entry->dw2 & 0xffc;
	}
}

__attribute__((flatten)) void pp_tlp_decode(struct pp_tlp *tlp, struct pp_bytes entry)
{
	const struct pp_ptt_entry words =
		entry.size == PP_PTT_8DW_SIZE ? read_8dw(entry.data) : pp_ptt_read_4dw(entry.data);

	memset(tlp, 0xff, sizeof(*tlp)); /* PP_TLP_ABSENT */
	tlp->has_address = false;
	tlp->format = words.format;
	tlp->type = words.type;
	tlp->time = words.time;
	take_header(tlp, &words);
}
