/* The header of a PCIe transaction layer packet, and the entries in which HiSilicon PTT logs it. */
#pragma once

#include "base/bytes.h"

enum {
	PP_PTT_4DW_SIZE = 16,
	PP_PTT_8DW_SIZE = 32,
};

struct pp_ptt_entry {
	uint32_t format, type, length; /* as in the TLP's first word */
	bool t9, t8, th, so;
	uint32_t dw1, dw2, dw3;
	uint32_t prefix; /* 0 if there is none */
	uint32_t time;
};

/* Whether the four bytes are the marker that begins an 8DW entry. */
static inline bool pp_ptt_is_marker(const uint8_t *bytes)
{
	return pp_load_le32(bytes) >> 11 == 0x1fffff;
}

struct pp_ptt_entry pp_ptt_read_4dw(const uint8_t *bytes);

/* A member that the type of packet does not have. */
#define PP_TLP_ABSENT UINT32_MAX

struct pp_tlp {
	uint32_t format, type, time;
	uint32_t length; /* in words of four bytes */
	uint32_t requester, completer, tag;
	uint32_t status, byte_count; /* of a completion */
	uint32_t config_register, message_code, pasid;
	bool has_address;
	uint64_t address;
};

/* `entry` is one of either size. */
void pp_tlp_decode(struct pp_tlp *tlp, struct pp_bytes entry);

/* The specification's names, such as MWr and UR, or "Reserved". */
const char *pp_tlp_type_name(uint32_t format, uint32_t type);
const char *pp_tlp_status_name(uint32_t status);
