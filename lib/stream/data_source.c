#include "stream/data_source.h"

#define NOT_AVAILABLE "N/A"

struct pp_mem_source pp_mem_source_unpack(uint64_t word)
{
	return (struct pp_mem_source){
		.op = pp_bits(word, 4, 0),
		.levels = pp_bits(word, 18, 5),
		.snoop = pp_bits(word, 23, 19) | pp_bits(word, 39, 38) << 5,
		.lock = pp_bits(word, 25, 24),
		.tlb = pp_bits(word, 32, 26),
		.level_number = pp_bits(word, 36, 33),
		.remote = pp_bits(word, 37, 37),
		.blocked = pp_bits(word, 42, 40),
		.hops = pp_bits(word, 45, 43),
	};
}

bool pp_mem_is_remote(struct pp_mem_source source)
{
	/* One hop is another core of the same node, though it comes with the remote flag. */
	if (source.hops)
		return source.hops > 1;
	return source.remote || source.levels & (PP_MEM_REMOTE_RAM | PP_MEM_FAR_RAM |
						 PP_MEM_REMOTE_CACHE | PP_MEM_FAR_CACHE);
}

/* Appends the names of the bits that are set and have one. Returns whether there were any. */
static bool describe_set(struct pp_buf *out, uint32_t set, const char *const *names, size_t count)
{
	bool any = false;

	for (size_t bit = 0; bit < count; bit++) {
		if (!(set >> bit & 1) || !names[bit])
			continue;
		pp_buf_text(out, any ? " or " : "");
		pp_buf_text(out, names[bit]);
		any = true;
	}
	if (!any)
		pp_buf_text(out, NOT_AVAILABLE);
	return any;
}

static void describe_outcome(struct pp_buf *out, bool hit, bool miss)
{
	if (hit || miss)
		pp_buf_text(out, hit ? " hit" : " miss");
}

void pp_mem_describe_op(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { NULL, "LOAD", "STORE", "PFETCH", "EXEC" };

	describe_set(out, source.op, names, PP_COUNT(names));
}

static void describe_numbered_level(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const hops[] = { "", "core, same node ", "node, same socket ",
					    "socket, same board ", "board " };
	static const char *const names[PP_MEM_NUMBER_NA] = {
		"",    "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
		"L0",  "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM"
	};

	pp_buf_printf(out, "%s%s%s", source.remote ? "Remote " : "",
		      source.hops < PP_COUNT(hops) ? hops[source.hops] : "",
		      names[source.level_number]);
}

void pp_mem_describe_level(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { NULL,
					     NULL,
					     NULL,
					     "L1",
					     "LFB/MAB",
					     "L2",
					     "L3",
					     "Local RAM",
					     "Remote RAM (1 hop)",
					     "Remote RAM (2 hops)",
					     "Remote Cache (1 hop)",
					     "Remote Cache (2 hops)",
					     "I/O",
					     "Uncached" };

	if (source.level_number && source.level_number < PP_MEM_NUMBER_NA)
		describe_numbered_level(out, source);
	else if (!describe_set(out, source.levels, names, PP_COUNT(names)))
		return;
	describe_outcome(out, source.levels & PP_MEM_HIT, source.levels & PP_MEM_MISS);
}

void pp_mem_describe_snoop(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { NULL, "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };

	describe_set(out, source.snoop, names, PP_COUNT(names));
}

void pp_mem_describe_tlb(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { NULL, NULL, NULL, "L1", "L2", "Walker", "Fault" };

	describe_set(out, source.tlb, names, PP_COUNT(names));
	describe_outcome(out, source.tlb & PP_MEM_TLB_HIT, source.tlb & PP_MEM_TLB_MISS);
}

void pp_mem_describe_lock(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { "No", NOT_AVAILABLE, "Yes", NOT_AVAILABLE };

	pp_buf_text(out, names[source.lock]);
}

void pp_mem_describe_blocked(struct pp_buf *out, struct pp_mem_source source)
{
	static const char *const names[] = { NULL, "Data", "Addr" };

	describe_set(out, source.blocked, names, PP_COUNT(names));
}
