/*
 * pt-random SEED STEPS FEATURES: makes a random program, runs it, and encodes the run with libipt.
 * Writes ./program (ELF), ./trace, ./ran (each address that was traced) and ./libipt (the same,
 * from libipt's instruction decoder).
 *
 * FEATURES are letters: d deferred TIPs, l long TNTs, o overflows, x transactions, m 32-bit code,
 * i interrupts, w PTWRITE, p power events, t MTC, c CYC, n no return compression.
 */
#include "../support/unit.h"

#include <elf.h>
#include <intel-pt.h>
#include <stdlib.h>
#include <string.h>

enum {
	SLOTS = 600,
	SLOT_SIZE = 6, /* each instruction is followed by one-byte NOPs up to this size */
	BASE = 0x401000,
	HIGH_SLOTS = SLOTS / 2, /* from here on, the code runs in 32-bit mode if that is wanted */
	TRACE_MAX = 1 << 26,
	STACK_MAX = 64,
};

enum op {
	PLAIN,
	CONDITIONAL,
	JUMP,
	CALL,
	CALL_NEXT,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	FAR_JUMP,
	SYSCALL,
	PTWRITE,
	XBEGIN,
	XEND,
	OP_END
};

static const struct {
	const char *bytes;
	uint8_t size, weight;
	char feature;
} ops[OP_END] = {
	[PLAIN] = { "\x89\xd8", 2, 10 },
	[CONDITIONAL] = { "\x0f\x85", 6, 14 },
	[JUMP] = { "\xe9", 5, 2 },
	[CALL] = { "\xe8", 5, 4 },
	[CALL_NEXT] = { "\xe8", 5, 1 },
	[INDIRECT_JUMP] = { "\xff\xe0", 2, 2 },
	[INDIRECT_CALL] = { "\xff\xd0", 2, 2 },
	[RETURN] = { "\xc3", 1, 6 },
	[FAR_JUMP] = { "\xff\x28", 2, 1, 'm' },
	[SYSCALL] = { "\x0f\x05", 2, 1 },
	[PTWRITE] = { "\xf3\x0f\xae\xe0", 4, 1, 'w' },
	[XBEGIN] = { "\xc7\xf8", 6, 1, 'x' },
	[XEND] = { "\x0f\x01\xd5", 3, 2, 'x' },
};

static struct machine {
	uint64_t seed;
	const char *features;
	struct {
		enum op op;
		uint32_t target;
	} slots[SLOTS];
	uint8_t code[SLOTS * SLOT_SIZE];
	uint64_t ip, stack[STACK_MAX];
	size_t depth;
	bool in_tx;

	struct pt_encoder *encoder;
	uint64_t last_ip, bits, tsc, last_psb, deferred[4];
	uint8_t bit_count, bit_limit;
	size_t deferred_count;
	FILE *ran;
} m;

static uint64_t below(uint64_t limit)
{
	return unit_random(&m.seed) % limit;
}

static bool has(char feature)
{
	return !feature || strchr(m.features, feature);
}

static bool sometimes(char feature, uint64_t one_in)
{
	return has(feature) && !below(one_in);
}

static uint64_t address_of(uint64_t slot)
{
	return BASE + slot * SLOT_SIZE;
}

static size_t slot_of(uint64_t address)
{
	return (address - BASE) / SLOT_SIZE;
}

/* Anywhere in the half of the program that `slot` is in. */
static uint32_t near_slot(size_t slot)
{
	return (uint32_t)(slot / HIGH_SLOTS * HIGH_SLOTS + below(HIGH_SLOTS));
}

static enum op random_op(void)
{
	for (;;) {
		const enum op op = (enum op)below(OP_END);

		if (has(ops[op].feature) && below(14) < ops[op].weight)
			return op;
	}
}

/* Direct jumps and calls only go forward, so that no loop is without packets. */
static void make_program(void)
{
	memset(m.code, 0x90, sizeof(m.code));
	for (size_t i = 0; i < SLOTS; i++) {
		const size_t left = HIGH_SLOTS - 1 - i % HIGH_SLOTS;
		const enum op op = left > 1 ? random_op() : INDIRECT_JUMP;
		uint8_t *at = m.code + i * SLOT_SIZE;

		m.slots[i].op = op;
		m.slots[i].target =
			op == JUMP || op == CALL ? (uint32_t)(i + 1 + below(left)) : near_slot(i);
		memcpy(at, ops[op].bytes, strlen(ops[op].bytes));

		const uint32_t distance = op == CALL_NEXT
						  ? 0
						  : (uint32_t)(address_of(m.slots[i].target) -
							       address_of(i) - ops[op].size);

		if (ops[op].size >= 5)
			memcpy(at + ops[op].size - 4, &distance, 4);
	}
}

static void put(struct pt_packet packet)
{
	if (pt_enc_next(m.encoder, &packet) < 0)
		abort();
}

static void put_cycles(void)
{
	if (has('c'))
		put((struct pt_packet){ ppt_cyc,
					.payload.cyc = { 1 + below(below(20) ? 30 : 5000) } });
}

/* Any compression that fits may be used. */
static void put_ip(enum pt_packet_type type, uint64_t ip)
{
	static const enum pt_ip_compression kinds[] = { pt_ipc_full,      pt_ipc_sext_48,
							pt_ipc_update_48, pt_ipc_update_32,
							pt_ipc_update_16, pt_ipc_update_16 };
	const size_t fitting = !m.last_ip ? 2 : (ip ^ m.last_ip) >> 16 ? 4 : 6;

	put((struct pt_packet){
		type, .payload.ip = { ip ? kinds[below(fitting)] : pt_ipc_suppressed, ip } });
	m.last_ip = ip ? ip : m.last_ip;
}

static void flush(void)
{
	if (m.bit_count) {
		put_cycles();
		put((struct pt_packet){ m.bit_count > 6 ? ppt_tnt_64 : ppt_tnt_8,
					.payload.tnt = { m.bit_count, m.bits } });
	}
	for (size_t i = 0; i < m.deferred_count; i++)
		put_ip(ppt_tip, m.deferred[i]);
	m.bits = m.bit_count = 0;
	m.deferred_count = 0;
	m.bit_limit = sometimes('l', 2) ? (uint8_t)(7 + below(41)) : 6;
}

static void put_bit(bool bit)
{
	m.bits = m.bits << 1 | bit;
	if (++m.bit_count == m.bit_limit)
		flush();
}

static void put_mode(uint64_t ip)
{
	const bool narrow = has('m') && slot_of(ip) >= HIGH_SLOTS;

	put((struct pt_packet){
		ppt_mode, .payload.mode = { pt_mol_exec, .bits.exec = { !narrow, narrow } } });
}

static void put_tx(bool in_tx, bool abort)
{
	put((struct pt_packet){ ppt_mode,
				.payload.mode = { pt_mol_tsx, .bits.tsx = { in_tx, abort } } });
	m.in_tx = in_tx;
}

/* The crystal ticks once in 100 TSC ticks, and an MTC comes every 8 of those. */
static void pass_time(void)
{
	m.tsc = (m.tsc / 800 + 1) * 800;
	if (has('t'))
		put((struct pt_packet){ ppt_mtc, .payload.mtc = { (uint8_t)(m.tsc / 800) } });
}

static void put_psb(bool enabled)
{
	flush();
	pt_enc_get_offset(m.encoder, &m.last_psb);
	put((struct pt_packet){ ppt_psb });
	m.last_ip = m.depth = 0;
	m.tsc += has('c') ? 2000000 : 100;
	put((struct pt_packet){ ppt_tsc, .payload.tsc = { m.tsc } });
	put((struct pt_packet){ ppt_tma, .payload.tma = { (uint16_t)(m.tsc / 100), 0 } });
	put((struct pt_packet){ ppt_cbr,
				.payload.cbr = { (uint8_t)(sometimes('p', 2) ? 20 : 30) } });
	put_tx(m.in_tx, false);
	if (enabled) {
		put_mode(m.ip);
		put_ip(ppt_fup, m.ip);
	}
	put((struct pt_packet){ ppt_psbend });
}

static void enable(void)
{
	pass_time();
	if (!below(20))
		put_psb(false);
	put_mode(m.ip);
	put_ip(ppt_tip_pge, m.ip);
}

static void go_indirect(uint64_t target, bool may_defer)
{
	m.ip = target;
	if (may_defer && m.bit_count && m.deferred_count < 4 && sometimes('d', 2)) {
		m.deferred[m.deferred_count++] = target;
		return;
	}
	flush();
	put_cycles();
	put_ip(ppt_tip, target);
}

static void push(uint64_t address)
{
	if (m.depth == STACK_MAX)
		memmove(m.stack, m.stack + 1, --m.depth * sizeof(*m.stack));
	m.stack[m.depth++] = address;
}

static void do_return(size_t slot)
{
	if (!m.depth) {
		go_indirect(address_of(near_slot(slot)), false);
	} else if (has('n')) {
		go_indirect(m.stack[--m.depth], false);
	} else {
		m.ip = m.stack[--m.depth];
		put_bit(true);
	}
}

static void sleep_a_while(void)
{
	flush();
	put((struct pt_packet){ ppt_mwait, .payload.mwait = { 0x20, 1 } });
	put((struct pt_packet){ ppt_pwre, .payload.pwre = { 2, 1 } });
	put((struct pt_packet){ ppt_exstop, .payload.exstop = { 1 } });
	put_ip(ppt_fup, m.ip);
	put((struct pt_packet){ ppt_pwrx, .payload.pwrx = { 1, 2, 1 } });
}

/* What may happen between two instructions. */
static void disturb(void)
{
	uint64_t offset;

	pt_enc_get_offset(m.encoder, &offset);
	if (offset - m.last_psb > 2000 && !below(8))
		put_psb(true);
	if (!m.bit_count && !below(40))
		pass_time();
	if (!m.bit_count && !below(200))
		put((struct pt_packet){ ppt_pad });
	if (sometimes('p', 900))
		sleep_a_while();
	if (m.in_tx ? !below(100) : sometimes('i', 400)) {
		const bool handled = m.in_tx || below(2);

		flush();
		if (m.in_tx)
			put_tx(false, true);
		put_ip(ppt_fup, m.ip);
		m.ip = handled ? address_of(near_slot(slot_of(m.ip))) : m.ip;
		put_ip(handled ? ppt_tip : ppt_tip_pgd, handled ? m.ip : 0);
		if (!handled)
			enable();
	}
}

/* It comes right after a TNT, so that all that ran before it is known. */
static void overflow(void)
{
	flush();
	put((struct pt_packet){ ppt_ovf });
	m.last_ip = m.depth = 0;
	m.ip = address_of(near_slot(slot_of(m.ip)));
	if (below(2))
		put_ip(ppt_fup, m.ip);
	else
		enable();
}

static void execute(void)
{
	const size_t slot = slot_of(m.ip);
	const enum op op = m.ip == address_of(slot) ? m.slots[slot].op : OP_END;
	const uint64_t at = m.ip, target = address_of(m.slots[slot].target);

	fprintf(m.ran, "%jx\n", (uintmax_t)at);
	m.ip += op == OP_END ? 1 : ops[op].size;
	if (op == CALL || op == INDIRECT_CALL)
		push(m.ip);
	if (op == JUMP || op == CALL) {
		m.ip = target;
	} else if (op == CONDITIONAL) {
		const bool taken = below(2);

		m.ip = taken ? target : m.ip;
		put_bit(taken);
		if (!m.in_tx && sometimes('o', 300))
			overflow();
	} else if (op == INDIRECT_JUMP || op == INDIRECT_CALL) {
		go_indirect(address_of(near_slot(slot)), true);
	} else if (op == RETURN) {
		do_return(slot);
	} else if (op == FAR_JUMP) {
		/* Only with nothing to return to, since a near return cannot change the mode back.
		 */
		m.ip = address_of(m.depth ? near_slot(slot) : below(SLOTS));
		flush();
		put_mode(m.ip);
		put_ip(ppt_tip, m.ip);
	} else if (op == SYSCALL) {
		flush();
		put_ip(ppt_tip_pgd, 0);
		enable();
	} else if (op == PTWRITE) {
		flush();
		put((struct pt_packet){ ppt_ptw, .payload.ptw = { (uint32_t)unit_random(&m.seed),
								  (uint8_t)below(2), 1 } });
		put_ip(ppt_fup, at);
	} else if (op == (m.in_tx ? XEND : XBEGIN)) {
		flush();
		put_tx(!m.in_tx, false);
		put_ip(ppt_fup, at);
	}
}

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		abort();
	return file;
}

static void write_program(void)
{
	const Elf64_Ehdr header = { { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
				    ET_EXEC,
				    EM_X86_64,
				    EV_CURRENT,
				    BASE,
				    sizeof(header),
				    .e_ehsize = sizeof(header),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = 1 };
	const Elf64_Phdr segment = { PT_LOAD, PF_R | PF_X,    0x1000,         BASE,
				     BASE,    sizeof(m.code), sizeof(m.code), 0x1000 };
	FILE *file = create("program");

	fwrite(&header, sizeof(header), 1, file);
	fwrite(&segment, sizeof(segment), 1, file);
	fseek(file, 0x1000, SEEK_SET);
	fwrite(m.code, sizeof(m.code), 1, file);
	fclose(file);
}

static void ask_libipt(const struct pt_config *config)
{
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(config);
	FILE *file = create("libipt");
	int status;

	pt_image_add_file(pt_insn_get_image(decoder), "program", 0x1000, sizeof(m.code), NULL,
			  BASE);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_insn insn = { 0 };
		struct pt_event event;

		if (status & pts_event_pending)
			status = pt_insn_event(decoder, &event, sizeof(event));
		else
			status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass != ptic_error)
			fprintf(file, "%jx\n", (uintmax_t)insn.ip);
	}
	if (status != -pte_eos)
		fprintf(file, "%s\n", pt_errstr(pt_errcode(status)));
	fclose(file);
	pt_insn_free_decoder(decoder);
}

int main(int argc, char **argv)
{
	static uint8_t trace[TRACE_MAX];
	struct pt_config config = { sizeof(config), trace, trace + sizeof(trace) };
	uint64_t size;

	if (argc != 4) {
		fputs("usage: pt-random SEED STEPS FEATURES\n", stderr);
		return 2;
	}
	m = (struct machine){ strtoull(argv[1], NULL, 0),
			      argv[3],
			      .ip = BASE,
			      .tsc = 3000000000000,
			      .encoder = pt_alloc_encoder(&config),
			      .ran = create("ran") };
	make_program();
	write_program();
	put_psb(false);
	enable();
	for (uint64_t steps = strtoull(argv[2], NULL, 0); steps; steps--) {
		execute();
		disturb();
	}
	flush();
	put_ip(ppt_fup, m.ip);
	put_ip(ppt_tip_pgd, 0);
	pt_enc_get_offset(m.encoder, &size);
	pt_free_encoder(m.encoder);
	fclose(m.ran);

	FILE *file = create("trace");

	fwrite(trace, size, 1, file);
	fclose(file);
	config.end = trace + size;
	ask_libipt(&config);
	return 0;
}
