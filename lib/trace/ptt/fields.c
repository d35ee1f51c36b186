/* Fields of a packet on a PCIe link. */
#include "stream/fields/field.h"

const struct pp_field pp_pcie_fields[] = {
	{ "tlp_type", "tlp_type", NULL, "the type of PCIe packet", NULL, "pt-decode" },
	{ "tlp_len", "tlp_len", NULL, "the words of data that it carries or asks for", NULL,
	  "pt-decode" },
	{ "tlp_time", "tlp_time", NULL, "the tracing device's timestamp", NULL, "pt-decode" },
	{ "requester", "requester", NULL, "the function that began the transaction", NULL,
	  "pt-decode" },
	{ "completer", "completer", NULL, "the function that answers it", NULL, "pt-decode" },
	{ "tag", "tag", NULL, "the transaction's tag", NULL, "pt-decode" },
	{ "status", "status", NULL, "a completion's status", "cpl_status", "pt-decode" },
	{ "byte_count", "byte_count", NULL, "the bytes that remain to be completed", NULL,
	  "pt-decode" },
	{ "cfg_reg", "cfg_reg", NULL, "the configuration register's offset", NULL, "pt-decode" },
	{ "msg_code", "msg_code", NULL, "a message's code", NULL, "pt-decode" },
	{ "pasid", "pasid", NULL, "the process address space id", NULL, "pt-decode" },
	{ 0 },
};
