/* perf.data. In the pipe form, mutations keep the sizes of records true. */
#include "fuzz.h"

enum {
	PIPE_HEADER_SIZE = 16,
	RECORD_HEADER_SIZE = 8,
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
};

static bool is_pipe_form(const uint8_t *data, size_t size)
{
	return size >= PIPE_HEADER_SIZE && pp_load_le64(data + 8) == PIPE_HEADER_SIZE;
}

/* Two types are followed by bytes that their size leaves out. */
static bool has_trailer(struct pp_bytes record)
{
	const uint32_t type = pp_load_le32(record.data);

	return (type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE) &&
	       record.size >= RECORD_HEADER_SIZE + 4;
}

static size_t measure(struct pp_bytes rest)
{
	size_t size = rest.size < RECORD_HEADER_SIZE ? 0 : pp_load_le16(rest.data + 6);

	if (size < RECORD_HEADER_SIZE)
		return 0;
	size += has_trailer(rest) ? pp_load_le32(rest.data + RECORD_HEADER_SIZE) : 0;
	return size <= rest.size ? size : 0;
}

static void change_word(uint8_t *data, size_t size, unsigned int *seed)
{
	const uint64_t number = fuzz_edge_number(seed);
	uint8_t *word = data + (size_t)rand_r(seed) % (size / 8) * 8;

	if (rand_r(seed) % 2)
		pp_store_le64(word, number);
	else
		pp_store_le32(word + (size_t)rand_r(seed) % 2 * 4, (uint32_t)number);
}

static void mutate(struct pp_buf *out, struct pp_bytes record, unsigned int *seed)
{
	const int choice = rand_r(seed) % 4;

	if (choice)
		pp_buf_bytes(out, record);
	else
		fuzz_add_mutated(out, record);
	if (choice == 1)
		change_word(out->data, out->size, seed);
	else if (choice)
		LLVMFuzzerMutate(out->data, out->size, out->size);
	if (out->size >= RECORD_HEADER_SIZE && !has_trailer(pp_buf_view(out)))
		pp_store_le16(out->data + 6, (uint16_t)out->size);
}

static const struct fuzz_container records = { PIPE_HEADER_SIZE, measure, mutate };

/* The file form is full of offsets, so nothing in it is moved. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	if (size < PIPE_HEADER_SIZE || is_pipe_form(data, size))
		return fuzz_mutate(&records, data, size, room, seed);

	const size_t at = (size_t)rand_r(&seed) % size, part = PP_MIN(size - at, 32);

	if (rand_r(&seed) % 2)
		change_word(data, size, &seed);
	else
		LLVMFuzzerMutate(data + at, part, part);
	return rand_r(&seed) % 4 || size == room ? size
						 : LLVMFuzzerMutate(data + size, 0, 1) + size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
				 size_t other_size, uint8_t *out, size_t room, unsigned int seed)
{
	if (!is_pipe_form(data, size) || !is_pipe_form(other, other_size))
		return 0;
	return fuzz_cross(&records, (struct pp_bytes){ data, size },
			  (struct pp_bytes){ other, other_size }, out, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_recording((struct pp_bytes){ data, size });
	return 0;
}
