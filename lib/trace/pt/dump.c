#include "trace/pt/dump.h"

#include "base/escape.h"
#include "trace/pt/packet.h"

enum {
	PADDED_SIZE = 8, /* padding is listed with the packet before it, up to this size */
	TEXT_SIZE = 1 << 16,
	ERROR_CONTEXT_SIZE = 256, /* bytes that are listed before an error */
};

static const char *const names[] = {
	[PP_PT_BAD] = "Bad packet!",   [PP_PT_PAD] = "PAD",
	[PP_PT_TNT] = "TNT",           [PP_PT_TIP] = "TIP",
	[PP_PT_TIP_PGE] = "TIP.PGE",   [PP_PT_TIP_PGD] = "TIP.PGD",
	[PP_PT_FUP] = "FUP",           [PP_PT_MODE_EXEC] = "MODE.Exec",
	[PP_PT_MODE_TSX] = "MODE.TSX", [PP_PT_TSC] = "TSC",
	[PP_PT_TMA] = "TMA",           [PP_PT_MTC] = "MTC",
	[PP_PT_CYC] = "CYC",           [PP_PT_CBR] = "CBR",
	[PP_PT_SYNC] = "PSB",          [PP_PT_PSBEND] = "PSBEND",
	[PP_PT_OVF] = "OVF",           [PP_PT_PIP] = "PIP",
	[PP_PT_VMCS] = "VMCS",         [PP_PT_STOP] = "TraceSTOP",
	[PP_PT_MNT] = "MNT",           [PP_PT_PTW] = "PTWRITE",
	[PP_PT_EXSTOP] = "EXSTOP",     [PP_PT_MWAIT] = "MWAIT",
	[PP_PT_PWRE] = "PWRE",         [PP_PT_PWRX] = "PWRX",
	[PP_PT_BBP] = "BBP",           [PP_PT_BIP] = "BIP",
	[PP_PT_BEP] = "BEP",           [PP_PT_CFE] = "CFE",
	[PP_PT_EVD] = "EVD",           [PP_PT_TRIG] = "TRIG",
};

static void describe_bits(struct pp_buf *out, uint64_t bits)
{
	const int count = 63 - __builtin_clzll(bits | 1);

	pp_buf_byte(out, ' ');
	for (int i = count; i-- > 0;)
		pp_buf_byte(out, bits >> i & 1 ? 'T' : 'N');
	pp_buf_printf(out, " (%d)", count);
}

static void describe(struct pp_buf *out, const struct pp_pt_packet *packet)
{
	const uintmax_t value = packet->payload;

	pp_buf_text(out, names[packet->type]);
	switch (packet->type) {
	case PP_PT_TNT:
		describe_bits(out, value);
		break;
	case PP_PT_TIP:
	case PP_PT_TIP_PGE:
	case PP_PT_TIP_PGD:
	case PP_PT_FUP:
		pp_buf_text(out, packet->ip_bytes ? " 0x" : " no ip");
		if (packet->ip_bytes)
			pp_buf_hex(out, value);
		break;
	case PP_PT_TSC:
	case PP_PT_MTC:
	case PP_PT_CYC:
	case PP_PT_CBR:
	case PP_PT_VMCS:
	case PP_PT_MNT:
	case PP_PT_TRIG:
		pp_buf_printf(out, " 0x%jx", value);
		break;
	case PP_PT_TMA:
		pp_buf_printf(out, " CTC 0x%jx FC 0x%jx", value & PP_PT_TMA_CTC_MASK,
			      value >> PP_PT_TMA_FC_SHIFT & PP_PT_TMA_FC_MASK);
		break;
	case PP_PT_MODE_EXEC:
		pp_buf_printf(out, " IF:%ju %d", value >> 2 & 1,
			      value & 1   ? 64
			      : value & 2 ? 32
					  : 16);
		break;
	case PP_PT_MODE_TSX:
		pp_buf_printf(out, " TXAbort:%ju InTX:%ju", value >> 1 & 1, value & 1);
		break;
	case PP_PT_PIP:
		pp_buf_printf(out, " 0x%jx (NR=%ju)", value >> 1, value & 1);
		break;
	case PP_PT_PTW:
		pp_buf_printf(out, " 0x%jx IP:%d", value, packet->has_fup);
		break;
	case PP_PT_EXSTOP:
	case PP_PT_BEP:
		pp_buf_printf(out, " IP:%d", packet->has_fup);
		break;
	case PP_PT_MWAIT:
		pp_buf_printf(out, " 0x%jx Hints 0x%jx Extensions 0x%jx", value, value & 0xff,
			      value >> 32 & 3);
		break;
	case PP_PT_PWRE:
		pp_buf_printf(out, " 0x%jx HW:%ju CState:%ju Sub-CState:%ju", value, value >> 7 & 1,
			      value >> 12 & 15, value >> 8 & 15);
		break;
	case PP_PT_PWRX:
		pp_buf_printf(out, " 0x%jx Last CState:%ju Deepest CState:%ju Wake Reason 0x%jx",
			      value, value >> 4 & 15, value & 15, value >> 8 & 15);
		break;
	case PP_PT_BBP:
		pp_buf_printf(out, " SZ %d-byte Type 0x%x", value & PP_PT_BBP_NARROW ? 4 : 8,
			      packet->id);
		break;
	case PP_PT_BIP:
		pp_buf_printf(out, " ID 0x%02x Value 0x%jx", packet->id, value);
		break;
	case PP_PT_CFE:
		pp_buf_printf(out, " IP:%d Type 0x%02x Vector 0x%jx", packet->has_fup, packet->id,
			      value);
		break;
	case PP_PT_EVD:
		pp_buf_printf(out, " Type 0x%02x Payload 0x%jx", packet->id, value);
		break;
	default:
		break;
	}
}

static void add_line(struct pp_buf *out, uint64_t offset, struct pp_bytes bytes,
		     const struct pp_pt_packet *packet)
{
	pp_buf_printf(out, ".  %08jx: ", (uintmax_t)offset);
	for (size_t i = 0; i < bytes.size; i++) {
		pp_buf_byte(out, ' ');
		pp_buf_hex_bytes(out, (struct pp_bytes){ bytes.data + i, 1 });
	}
	pp_buf_fill(out, ' ', 3 * (PP_PT_PACKET_MAX - bytes.size) + 1);
	describe(out, packet);
	pp_buf_byte(out, '\n');
}

/* Lists the packets that begin before the last `reserve` bytes. */
static void list(struct pp_pt_dump *dump, const struct pp_trace_host *host, size_t reserve)
{
	const struct pp_bytes bytes = pp_buf_view(&dump->pending);
	struct pp_pt_reader reader = { bytes.data, bytes.data + bytes.size, dump->item_size };
	struct pp_pt_packet packet;

	while ((size_t)(reader.end - reader.at) > reserve) {
		const uint8_t *start = reader.at;

		if (!pp_pt_read(&reader, &packet)) {
			packet.type = PP_PT_BAD;
			reader.at++;
		}
		while (packet.type != PP_PT_BAD && reader.at - start < PADDED_SIZE &&
		       reader.at < reader.end && !*reader.at)
			reader.at++;
		add_line(&dump->text, dump->offset,
			 (struct pp_bytes){ start, (size_t)(reader.at - start) }, &packet);
		dump->offset += (uint64_t)(reader.at - start);
		if (dump->text.size > TEXT_SIZE)
			host->print(host->context, &dump->text);
	}
	host->print(host->context, &dump->text);
	dump->item_size = reader.item_size;
	pp_buf_drop(&dump->pending, (size_t)(reader.at - bytes.data));
}

void pp_pt_dump_finish(struct pp_pt_dump *dump, const struct pp_trace_host *host)
{
	if (dump->pending.size)
		list(dump, host, 0);
	pp_buf_free(&dump->pending);
	pp_buf_free(&dump->text);
	*dump = (struct pp_pt_dump){ 0 };
}

/* The offsets in the lines that follow count from `offset`. */
static void add_heading(struct pp_buf *out, uint32_t cpu, int32_t tid, uint64_t offset)
{
	pp_buf_text(out, "# Intel PT");
	if (cpu != PP_NO_CPU)
		pp_buf_printf(out, ", cpu %u", cpu);
	if (tid != -1)
		pp_buf_printf(out, ", tid %d", tid);
	pp_buf_printf(out, ", offset 0x%jx\n", (uintmax_t)offset);
}

void pp_pt_dump_chunk(struct pp_pt_dump *dump, const struct pp_trace_host *host,
		      const struct pp_trace_chunk *chunk)
{
	if (!chunk->bytes.size)
		return;
	if (!chunk->continued) {
		pp_pt_dump_finish(dump, host);
		add_heading(&dump->text, chunk->cpu,
			    chunk->thread ? pp_thread(host->defs, chunk->thread).tid : -1,
			    chunk->offset);
	}
	pp_buf_bytes(&dump->pending, chunk->bytes);
	list(dump, host, PP_PT_PACKET_MAX);
}

/* The first packet that begins at or after `start`, by way of the last PSB before it. */
static struct pp_pt_reader reader_at(struct pp_bytes bytes, const uint8_t *start)
{
	const uint8_t *end = bytes.data + bytes.size;
	struct pp_pt_reader reader = { pp_pt_find_psb(bytes.data, end), end };
	struct pp_pt_packet packet;

	for (const uint8_t *psb = reader.at; psb && psb <= start;
	     psb = pp_pt_find_psb(psb + PP_PT_PACKET_MAX, end))
		reader.at = psb;
	while (reader.at && reader.at < start && pp_pt_read(&reader, &packet))
		continue;
	return reader;
}

void pp_pt_dump_error(const struct pp_trace_host *host, const struct pp_pt_input *input,
		      const struct pp_pt_event *error)
{
	const size_t at = error->offset - input->offset;
	const uint8_t *bytes = input->bytes.data;
	struct pp_pt_reader reader =
		reader_at(input->bytes, bytes + at - PP_MIN(at, ERROR_CONTEXT_SIZE));
	struct pp_pt_packet packet;
	struct pp_buf text = { 0 };

	add_heading(&text, input->cpu, input->owner.tid, 0);
	for (const uint8_t *start = reader.at;
	     start && start <= bytes + at && pp_pt_read(&reader, &packet); start = reader.at)
		add_line(&text, input->offset + (uint64_t)(start - bytes),
			 (struct pp_bytes){ start, packet.size }, &packet);
	pp_buf_printf(&text, "# error at 0x%jx: ", (uintmax_t)error->offset);
	pp_escape_text(&text,
		       (struct pp_bytes){ (const uint8_t *)error->reason, strlen(error->reason) });
	pp_buf_byte(&text, '\n');
	host->print(host->context, &text);
	pp_buf_free(&text);
}
