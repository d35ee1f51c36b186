#include "trace/pt/emulated.h"

#include "code/x86/insn.h"

#define MARKER "\x0f\x0bperf,ptwrite  "

enum {
	MARKER_SIZE = sizeof(MARKER) - 1,
	JUMP_SIZE_MAX = 5,
	OPERAND_BITS = 64,
};

enum verdict {
	UNSEEN,
	ORDINARY,
	MARKED,
};

static bool jumps_over_marker(const struct pp_pt_output *output, struct pp_insn insn)
{
	const struct pp_location at = pp_location(output->host->defs, insn.location);
	uint8_t bytes[JUMP_SIZE_MAX + MARKER_SIZE];
	const size_t size = (size_t)insn.size + MARKER_SIZE;

	return insn.kind == PP_INSN_JUMP && size <= sizeof(bytes) &&
	       pp_image_read(output->image, at.mapping, at.address, bytes, size) == size &&
	       !memcmp(bytes + insn.size, MARKER, MARKER_SIZE) &&
	       pp_x86_decode((struct pp_bytes){ bytes, size }, at.address, 64).target ==
		       at.address + size;
}

static bool is_marked(struct pp_pt_output *output, pp_id id)
{
	if (PP_LIKELY(id < output->emulating.count && output->emulating.items[id] != UNSEEN))
		return output->emulating.items[id] == MARKED;

	const struct pp_path path = pp_path(output->host->defs, id);
	bool marked = false;

	for (size_t i = 0; !marked && i < path.length; i++)
		marked = jumps_over_marker(output, path.insns[i]);
	PP_VEC_EXTEND(&output->emulating, (size_t)id + 1)[id] = marked ? MARKED : ORDINARY;
	return marked;
}

/* Returns whether the path completes an operand. An interrupt's code may run in between. */
static bool run(const struct pp_pt_output *output, struct pp_emulated_ptwrite *emulation, pp_id id)
{
	const struct pp_path path = pp_path(output->host->defs, id);

	for (size_t i = 0; i < path.length; i++) {
		const struct pp_insn insn = path.insns[i];
		const uint64_t address = pp_location(output->host->defs, insn.location).address;

		if (insn.kind == PP_INSN_JUMP && jumps_over_marker(output, insn)) {
			*emulation = (struct pp_emulated_ptwrite){ .start = address + insn.size +
									    MARKER_SIZE };
			emulation->next = emulation->start;
		} else if (address == emulation->next) {
			emulation->next += insn.size;
			if (insn.kind != PP_INSN_CONDITIONAL)
				continue;
			emulation->operand = emulation->operand << 1 | (insn.flags & PP_INSN_TAKEN);
			if (++emulation->bit_count == OPERAND_BITS) {
				emulation->next = 0;
				return true;
			}
		}
	}
	return false;
}

size_t pp_pt_follow_emulation(struct pp_pt_output *output, const struct pp_pt_state *state,
			      struct pp_pt_rows span)
{
	struct pp_emulated_ptwrite *emulation = &state->context->emulation;

	for (size_t row = span.first; row < span.end; row++)
		if ((emulation->next || is_marked(output, span.paths[row])) &&
		    run(output, emulation, span.paths[row]))
			return row + 1;
	return 0;
}

void pp_pt_add_emulated(struct pp_pt_output *output, struct pp_pt_state *state,
			struct pp_pt_rows span)
{
	struct pp_defs *defs = output->host->defs;
	const struct pp_emulated_ptwrite *emulation = &state->context->emulation;
	struct pp_location start =
		pp_location(defs, pp_path(defs, span.paths[span.first]).insns[0].location);

	start.address = emulation->start;
	state->tsc = PP_MAX(state->tsc, span.tick->tsc);
	pp_pt_add_event_record(output, state,
			       &(struct pp_pt_event){ .type = PP_PT_ON_PTWRITE,
						      .ip = pp_add_location(defs, start),
						      .payload = emulation->operand });
}
