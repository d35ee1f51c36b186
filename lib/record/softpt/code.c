#include "record/softpt/code.h"

#include "code/x86/insn.h"

#define COPY_VEC(to, from)                                                                         \
	do                                                                                         \
		if ((from)->count)                                                                 \
			memcpy(PP_VEC_EXTEND(to, (from)->count), (from)->items,                    \
			       (from)->count * sizeof(*(from)->items));                            \
	while (0)

/* Whole instructions of a block. */
struct span {
	const struct pp_soft_block *block;
	uint64_t address;
	struct pp_bytes bytes;
};

void pp_soft_code_init(struct pp_soft_code *code, struct pp_soft_files *files)
{
	*code = (struct pp_soft_code){ .epoch = 1, .files = files };
	PP_VEC_EXTEND(&code->origins, 1);
	PP_VEC_EXTEND(&code->sources, 1);
}

void pp_soft_code_copy(struct pp_soft_code *to, const struct pp_soft_code *from)
{
	*to = (struct pp_soft_code){ .epoch = from->epoch + 1,
				     .files = from->files,
				     .origin = from->origin };
	COPY_VEC(&to->blocks, &from->blocks);
	COPY_VEC(&to->origins, &from->origins);
	PP_VEC_EXTEND(&to->sources, 1);
	COPY_VEC(&to->handlers, &from->handlers);
	pp_buf_bytes(&to->texts, pp_buf_view(&from->texts));
}

void pp_soft_code_deinit(struct pp_soft_code *code)
{
	PP_VEC_FREE(&code->blocks);
	PP_VEC_FREE(&code->origins);
	PP_VEC_FREE(&code->sources);
	PP_VEC_FREE(&code->handlers);
	pp_space_free(&code->shown);
	pp_buf_free(&code->texts);
	pp_buf_free(&code->images);
}

void pp_soft_code_set_origin(struct pp_soft_code *code, struct pp_soft_range range,
			     const struct pp_soft_file *file)
{
	const struct pp_soft_origin origin = { range, file };

	code->origin = 0; /* which stands for all memory of no file */
	if (!origin.file)
		return;
	while (code->origin < code->origins.count &&
	       memcmp(&code->origins.items[code->origin], &origin, sizeof(origin)) != 0)
		code->origin++;
	if (code->origin == code->origins.count)
		PP_VEC_PUSH(&code->origins, origin);
}

static uint64_t file_offset(const struct pp_soft_origin *origin, uint64_t address)
{
	return address - origin->range.start + origin->range.pgoff;
}

static bool is_in_file(const struct pp_soft_code *code, struct span span)
{
	const struct pp_soft_origin *origin = &code->origins.items[span.block->origin];

	return span.block->pristine ||
	       (origin->file && pp_soft_file_holds(code->files, origin->file,
						   file_offset(origin, span.address), span.bytes));
}

static enum pp_soft_exit exit_of(enum pp_insn_kind kind)
{
	switch (kind) {
	case PP_INSN_PLAIN:
	case PP_INSN_PTWRITE:
		return PP_SOFT_FALL;
	case PP_INSN_CONDITIONAL:
		return PP_SOFT_CONDITIONAL;
	case PP_INSN_JUMP:
		return PP_SOFT_JUMP;
	case PP_INSN_CALL:
		return PP_SOFT_CALL;
	case PP_INSN_INDIRECT_JUMP:
		return PP_SOFT_INDIRECT_JUMP;
	case PP_INSN_INDIRECT_CALL:
		return PP_SOFT_INDIRECT_CALL;
	case PP_INSN_RETURN:
		return PP_SOFT_RETURN;
	default:
		return PP_SOFT_FAR;
	}
}

bool pp_soft_code_add_block(struct pp_soft_code *code, const struct pp_soft_message *message,
			    struct pp_bytes payload)
{
	const size_t count = message->block.count, number = message->block.number;
	size_t size = 0;

	if (!count || count > PP_MIN(payload.size, (size_t)PP_SOFT_BLOCK_INSNS) ||
	    number > code->blocks.count)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!payload.data[i])
			return false;
		size += payload.data[i];
	}
	if (count + size > payload.size || message->block.address > UINT64_MAX - payload.size)
		return false;
	if (!number)
		code->blocks.count = code->texts.size = 0;

	struct pp_soft_block block = {
		.address = message->block.address,
		.text = (uint32_t)code->texts.size,
		.origin = code->origin,
		.size = (uint16_t)size,
		.count = (uint16_t)count,
		.ahead = (uint16_t)(payload.size - count - size),
		.last_size = payload.data[count - 1],
	};
	const struct pp_x86_insn last = pp_x86_decode(
		(struct pp_bytes){ payload.data + count + size - block.last_size, block.last_size },
		pp_soft_block_last(&block), 64);

	block.exit = (uint8_t)(message->block.repeats ? PP_SOFT_REPEAT : exit_of(last.kind));
	block.target = last.target;
	block.pristine = is_in_file(
		code, (struct span){ &block, block.address, { payload.data + count, size } });
	pp_buf_bytes(&code->texts, payload);
	PP_VEC_EXTEND(&code->blocks, number + 1)[number] = block;
	return true;
}

bool pp_soft_code_is_handler(const struct pp_soft_code *code, uint64_t address)
{
	for (size_t i = 0; i < code->handlers.count; i++)
		if (code->handlers.items[i] == address)
			return true;
	return false;
}

void pp_soft_code_add_handler(struct pp_soft_code *code, uint64_t address)
{
	if (pp_soft_code_is_handler(code, address))
		return;
	PP_VEC_PUSH(&code->handlers, address);
	code->epoch++;
}

struct pp_soft_block pp_soft_code_prefix(const struct pp_soft_code *code,
					 const struct pp_soft_block *block, size_t count)
{
	struct pp_soft_block prefix = { block->address, .count = (uint16_t)count,
					.exit = PP_SOFT_FALL };

	for (size_t i = 0; i < count; i++)
		prefix.size += code->texts.data[block->text + i];
	return prefix;
}

/* An empty span before the block's first instruction. */
static struct span start_of(const struct pp_soft_code *code, const struct pp_soft_block *block)
{
	return (struct span){ block,
			      block->address,
			      { code->texts.data + block->text + block->count, 0 } };
}

/* Moves on to the instruction with this index, from the one before it. */
static struct span advance(const struct pp_soft_code *code, struct span span, size_t index)
{
	return (struct span){ span.block,
			      span.address + span.bytes.size,
			      { span.bytes.data + span.bytes.size,
				code->texts.data[span.block->text + index] } };
}

static pp_id source_at(const struct pp_soft_code *code, uint64_t address)
{
	return pp_space_find(&code->shown, address, PP_NOW);
}

/* Whether a source is the block's own file at the same place, or like it has none. */
static bool is_related(const struct pp_soft_code *code, pp_id source,
		       const struct pp_soft_block *block)
{
	const struct pp_soft_origin *a = &code->origins.items[code->sources.items[source].origin],
				    *b = &code->origins.items[block->origin];

	return source && a->file == b->file && file_offset(a, 0) == file_offset(b, 0);
}

static bool is_shown(const struct pp_soft_code *code, struct span span)
{
	struct pp_range same = PP_WHOLE_RANGE;
	const pp_id id = pp_space_find_around(&code->shown, span.address, PP_NOW, &same);
	const struct pp_soft_source *source = &code->sources.items[id];

	if (!pp_range_holds(same, span.address + span.bytes.size - 1) ||
	    !is_related(code, id, span.block))
		return false;
	if (!source->image_size)
		return is_in_file(code, span);
	return !memcmp(code->images.data + source->image + (span.address - source->start),
		       span.bytes.data, span.bytes.size);
}

/* A block may lie in several regions, but an instruction may not. */
static bool is_block_shown(const struct pp_soft_code *code, const struct pp_soft_block *block)
{
	struct span insn = start_of(code, block), whole = insn;

	whole.bytes.size = block->size;
	if (is_shown(code, whole))
		return true;
	for (size_t i = 0; i < block->count; i++) {
		insn = advance(code, insn, i);
		if (!is_shown(code, insn))
			return false;
	}
	return true;
}

bool pp_soft_code_check(struct pp_soft_code *code, struct pp_soft_block *block)
{
	if (block->epoch != code->epoch && !is_block_shown(code, block))
		return false;
	/* A handler's first block stays off the fast way, which takes it for a target. */
	if (!pp_soft_code_is_handler(code, block->address))
		block->epoch = code->epoch;
	return true;
}

struct audience {
	struct pp_soft_output *output;
	const struct pp_soft_task *task;
};

static struct pp_soft_mapping mapping_of(const struct pp_soft_code *code, struct pp_region region)
{
	const struct pp_soft_source *source = &code->sources.items[region.mapping];
	const struct pp_soft_origin *origin = &code->origins.items[source->origin];
	struct pp_soft_mapping mapping = { region.start, region.end, .file = origin->file };

	if (source->image_size)
		mapping.image = (struct pp_bytes){ code->images.data + source->image +
							   (region.start - source->start),
						   region.end - region.start };
	else
		mapping.pgoff = file_offset(origin, region.start);
	return mapping;
}

bool pp_soft_code_mapping(const struct pp_soft_code *code, uint64_t address,
			  struct pp_soft_mapping *mapping)
{
	const struct pp_region *region = pp_space_next(&code->shown, address);

	if (!region || region->start > address)
		return false;
	*mapping = mapping_of(code, *region);
	return true;
}

bool pp_soft_code_displaces(const struct pp_soft_code *code, const struct pp_soft_block *block)
{
	const struct pp_soft_origin *origin = &code->origins.items[block->origin];
	const struct pp_region *region =
		pp_space_next(&code->shown, origin->file ? origin->range.start : block->address);

	return region && region->start < PP_MAX(origin->file ? origin->range.end : 0,
						pp_soft_block_end(block) + block->ahead);
}

static void announce(const struct pp_soft_code *code, struct pp_region region, struct audience to)
{
	const struct pp_soft_mapping mapping = mapping_of(code, region);

	pp_soft_output_map(to.output, to.task, &mapping);
}

/*
 * A decoder follows direct branches within a mapping without looking it up again. So what is left
 * of a mapping that was partly replaced is announced anew, with its new bounds.
 */
static void replace(struct pp_soft_code *code, struct pp_soft_source source, uint64_t end,
		    struct audience to)
{
	const struct pp_region region = { source.start, end,
					  .mapping = (pp_id)code->sources.count };

	for (const struct pp_region *next = pp_space_next(&code->shown, region.start);
	     next && next->start < end; next = pp_space_next(&code->shown, next->end)) {
		const struct pp_region old = *next;

		code->epoch++;
		if (old.start < region.start)
			announce(code,
				 (struct pp_region){ old.start, region.start,
						     .mapping = old.mapping },
				 to);
		if (old.end > end)
			announce(code, (struct pp_region){ end, old.end, .mapping = old.mapping },
				 to);
	}
	PP_VEC_PUSH(&code->sources, source);
	pp_space_replace(&code->shown, region, false);
	announce(code, region, to);
}

static void show_span(struct pp_soft_code *code, struct span span, struct audience to)
{
	struct pp_soft_source source = { span.block->origin, span.address };

	if (!span.bytes.size)
		return;
	if (!is_in_file(code, span)) {
		source.image = code->images.size;
		source.image_size = span.bytes.size;
		pp_buf_bytes(&code->images, span.bytes);
	}
	replace(code, source, span.address + span.bytes.size, to);
}

/* How much of what follows a block is worth showing with it: all up to a region that is right. */
static size_t size_ahead(const struct pp_soft_code *code, const struct pp_soft_block *block)
{
	const uint64_t start = pp_soft_block_end(block), end = start + block->ahead;
	const uint8_t *bytes = start_of(code, block).bytes.data + block->size;

	for (const struct pp_region *next = pp_space_next(&code->shown, start); next;
	     next = pp_space_next(&code->shown, next->end)) {
		const struct pp_region region = *next;

		if (region.start >= end)
			break;
		if (region.start >= start &&
		    is_shown(code, (struct span){ block,
						  region.start,
						  { bytes + (region.start - start),
						    PP_MIN(region.end, end) - region.start } }))
			return region.start - start;
	}
	return block->ahead;
}

void pp_soft_code_show(struct pp_soft_code *code, const struct pp_soft_block *block,
		       struct pp_soft_output *output, const struct pp_soft_task *task)
{
	const struct pp_soft_origin *origin = &code->origins.items[block->origin];
	const struct audience to = { output, task };
	struct span insn = start_of(code, block), wrong = insn;

	if (origin->file && !is_related(code, source_at(code, block->address), block))
		replace(code, (struct pp_soft_source){ block->origin, origin->range.start },
			origin->range.end, to);
	if (block->ahead) {
		insn.bytes.size = block->size + size_ahead(code, block);
		show_span(code, insn, to);
		return;
	}
	for (size_t i = 0; i < block->count; i++) {
		insn = advance(code, insn, i);
		if (is_shown(code, insn)) {
			show_span(code, wrong, to);
			wrong.bytes.size = 0;
		} else if (wrong.bytes.size) {
			wrong.bytes.size += insn.bytes.size;
		} else {
			wrong = insn;
		}
	}
	show_span(code, wrong, to);
}
