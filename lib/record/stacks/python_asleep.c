#include "record/stacks/python_asleep.h"

#include "base/file.h"
#include "record/capture/existing.h"
#include "record/stacks/mapped.h"
#include "record/stacks/python.h"

#include <sys/uio.h>
#include <unistd.h>

struct reader {
	struct pp_sleeping_python *python;
	const struct pp_python *layout;
	int32_t tid;
};

void pp_sleeping_python_free(struct pp_sleeping_python *python)
{
	pp_map_free(&python->threads);
	PP_VEC_FREE(&python->frames);
}

static bool read_bytes(const struct reader *reader, void *room, uint64_t address, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's */
	const struct iovec local = { room, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(reader->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* 0 if it cannot be read. */
static uint64_t word(const struct reader *reader, uint64_t address)
{
	uint64_t value;

	return read_bytes(reader, &value, address, sizeof(value)) ? value : 0;
}

/* Sets `frames`, with the addresses of code objects for tokens. False if the chain is broken. */
static bool list_frames(const struct reader *reader, uint64_t thread, bool to_first_anchor)
{
	const struct pp_python *layout = reader->layout;
	struct pp_sleeping_python *python = reader->python;
	uint64_t cframe = word(reader, thread + layout->thread_frame), anchor = 0;
	uint64_t frame =
		layout->cframe_previous ? word(reader, cframe + layout->cframe_frame) : cframe;

	for (python->frames.count = 0;
	     frame && python->frames.count < PP_WALK_FRAMES && !(anchor && to_first_anchor);) {
		const uint8_t entry = (uint8_t)word(reader, frame + layout->frame_entry);
		const uint64_t code =
			word(reader, frame + layout->frame_code) & ~(uint64_t)PP_PY_REFERENCE_TAGS;
		const bool is_shim = layout->entry_is_shim && entry >= PP_PY_OWNED_BY_EVALUATOR;

		if (!is_shim && word(reader, code + PP_PY_TYPE) != python->base + layout->code_type)
			return false;
		if (!is_shim)
			PP_VEC_PUSH(&python->frames,
				    (struct pp_walk_frame){
					    code, word(reader, frame + layout->frame_instruction) -
							  code - layout->code_instructions });
		anchor = is_shim ? frame : !layout->entry_is_shim && entry ? cframe : 0;
		if (anchor)
			PP_VEC_PUSH(&python->frames, (struct pp_walk_frame){ 0, anchor });
		if (anchor && !is_shim)
			cframe = word(reader, cframe + layout->cframe_previous);
		frame = word(reader, frame + layout->frame_previous);
	}
	return anchor && (!frame || to_first_anchor);
}

static void list_threads(const struct reader *reader)
{
	const struct pp_python *layout = reader->layout;
	struct pp_sleeping_python *python = reader->python;
	uint64_t interpreter =
			 word(reader, python->base + layout->runtime + layout->first_interpreter),
		 thread = 0;

	for (size_t i = 0; (thread || interpreter) && i < PP_PY_THREADS_MAX; i++) {
		if (thread) {
			thread = word(reader, thread + PP_PY_THREAD_NEXT);
		} else {
			thread = word(reader, interpreter + layout->first_thread);
			interpreter = word(reader, interpreter + layout->next_interpreter);
		}
		if (thread && list_frames(reader, thread, true))
			*pp_map_at(&python->threads,
				   python->frames.items[python->frames.count - 1].place, 0) =
				thread;
	}
}

/* The notes are left to the loader of tables, which meets the same files. */
static bool find_interpreter(struct pp_sleeping_python *python, int32_t tid)
{
	char *maps = pp_read_proc(tid, "maps"), *rest = maps;
	struct pp_notes notes = { 0 };
	struct pp_error ignored;
	bool found = false;

	for (struct pp_mapped_file mapped; !found && pp_next_mapped_file(&rest, &mapped);) {
		const int fd = strstr(pp_basename(mapped.path), "python")
				       ? pp_open_mapped_file(tid, &mapped)
				       : -1;

		if (fd < 0)
			continue;

		struct pp_elf *file = pp_elf_open_copy(fd, mapped.path, &ignored);

		found = file && pp_python_recognise(file, &python->layout, &notes);
		python->base = mapped.start - mapped.offset;
		pp_elf_close(file);
		close(fd);
	}
	pp_notes_free(&notes);
	free(maps);
	return found;
}

static struct pp_walk_text read_text(const struct reader *reader, uint64_t string, uint8_t *room,
				     size_t limit)
{
	const uint64_t state = word(reader, string + PP_PY_STRING_STATE);
	const uint8_t width = state & PP_PY_IS_COMPACT ? state >> PP_PY_WIDTH_SHIFT & 7 : 0;
	const uint64_t whole = word(reader, string + PP_PY_LENGTH) * width,
		       size = PP_MIN(whole, limit);
	const uint64_t start = string + (state & PP_PY_IS_ASCII ? reader->layout->ascii_size
								: reader->layout->compact_size);

	return (struct pp_walk_text){ read_bytes(reader, room, start, size) ? (__u16)size : 0,
				      width, size < whole };
}

/* Returns its token, which unlike the walker's lacks the top bit. */
static uint64_t add_code(const struct reader *reader, uint64_t address, struct pp_codes *codes)
{
	const struct pp_python *layout = reader->layout;
	const uint64_t lines = word(reader, address + layout->code_lines);
	const uint64_t whole = word(reader, lines + PP_PY_LENGTH),
		       size = PP_MIN(whole, PP_PY_LINES_MAX);
	struct pp_walk_code *code = pp_alloc(1, sizeof(*code) + size);

	code->token = ++reader->python->tokens;
	code->first_line = (__u32)word(reader, address + layout->code_first_line);
	code->name_text = read_text(reader, word(reader, address + layout->code_name), code->name,
				    sizeof(code->name));
	code->file_text = read_text(reader, word(reader, address + layout->code_file), code->file,
				    sizeof(code->file));
	code->lines_size =
		read_bytes(reader, code + 1, lines + PP_PY_BYTES_DATA, size) ? (__u32)size : 0;
	pp_codes_add(codes, code);
	free(code);
	return reader->python->tokens;
}

bool pp_sleeping_python_read(struct pp_sleeping_python *python, struct pp_thread thread,
			     uint64_t stack, size_t size, struct pp_codes *codes)
{
	const struct reader reader = { python, &python->layout, thread.tid };
	uint64_t state = 0;

	if (python->pid != thread.pid) {
		python->pid = thread.pid;
		pp_map_free(&python->threads);
		if (find_interpreter(python, thread.tid))
			list_threads(&reader);
	}
	for (size_t i = 0; i < python->threads.entries.count; i++) {
		const struct pp_map_entry *entry = &python->threads.entries.items[i];

		/* Small stacks lie side by side, so the nearest is the thread's own. */
		if (entry->key - stack < size) {
			size = entry->key - stack;
			state = entry->value;
		}
	}
	if (!state || !list_frames(&reader, state, false))
		return false;
	for (size_t i = 0; i < python->frames.count; i++)
		if (python->frames.items[i].code)
			python->frames.items[i].code =
				add_code(&reader, python->frames.items[i].code, codes);
	return true;
}
