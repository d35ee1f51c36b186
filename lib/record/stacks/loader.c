#include "record/stacks/loader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/thread_pool.h"
#include "code/elf/host.h"
#include "code/elf/process.h"
#include "code/unwind/cache.h"
#include "record/capture/existing.h"
#include "record/stacks/mapped.h"
#include "record/stacks/python.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	ALLOCATION_ATTEMPTS = 8,
	OPEN_ATTEMPTS = 8,
};

struct pp_table_loader {
	int files, chunks, interpreters, requests; /* maps */
	char *cache;
	PP_VEC(struct pp_walk_file) loaded;
	struct pp_map places; /* a file's key, 0; or 0, its digest -> 1 + index */
	uint32_t chunk_count, interpreter_count;
	struct pp_map failures; /* by a file's key */
	struct pp_notes notes;

	struct ring_buffer *ring;
	int end; /* an eventfd */
	pthread_t thread;
	bool started;
};

/* The kernel serves these from a small reserve, which it refills soon after. */
static int put_chunk(int map, uint32_t key, const struct pp_row_chunk *chunk)
{
	int result = bpf_map_update_elem(map, &key, chunk, BPF_ANY);

	for (int i = 1; result < 0 && errno == ENOMEM && i < ALLOCATION_ATTEMPTS; i++) {
		usleep(100);
		result = bpf_map_update_elem(map, &key, chunk, BPF_ANY);
	}
	return result;
}

/* A table that does not fit leaves its room to smaller ones. */
static void put_table(struct pp_table_loader *loader, const struct pp_unwind_table *table,
		      struct pp_walk_file *entry)
{
	struct pp_row_chunk chunk;

	entry->first_chunk = loader->chunk_count;
	for (size_t done = 0; done < table->rows.count; done += PP_CHUNK_ROWS, entry->chunks++) {
		for (size_t i = 0; i < PP_CHUNK_ROWS; i++)
			chunk.rows[i] = done + i < table->rows.count
						? table->rows.items[done + i]
						: (struct pp_unwind_row){ UINT32_MAX };
		if (put_chunk(loader->chunks, entry->first_chunk + entry->chunks, &chunk) == 0)
			continue;
		pp_notes_addf(
			&loader->notes, PP_LEVEL_INFO, "unwind-tables-full", 1,
			"files' unwinding tables had no room in the kernel, so their stacks were copied and unwound by the recorder; PERFPIPE_UNWIND_MB sets the room");
		while (entry->chunks)
			bpf_map_delete_elem(loader->chunks,
					    &(uint32_t){ entry->first_chunk + --entry->chunks });
		return;
	}
	loader->chunk_count += entry->chunks;
}

static uint32_t put_interpreter(struct pp_table_loader *loader, const struct pp_elf *file)
{
	struct pp_python python;

	if (!pp_python_recognise(file, &python, &loader->notes))
		return 0;
	if (bpf_map_update_elem(loader->interpreters, &loader->interpreter_count, &python,
				BPF_ANY) == 0)
		return ++loader->interpreter_count;
	pp_notes_addf(&loader->notes, PP_LEVEL_WARNING, "unknown-interpreter", 1,
		      "builds of Python beyond the first %d have native frames only",
		      PP_INTERPRETERS);
	return 0;
}

static void publish(const struct pp_table_loader *loader, uint64_t key, struct pp_walk_file entry)
{
	bpf_map_update_elem(loader->files, &key, &entry, BPF_ANY);
}

/* Copies of one build, as in many containers, share a table. */
static void load_elf(struct pp_table_loader *loader, uint64_t key, const struct pp_elf *file)
{
	const uint64_t digest = pp_unwind_cache_digest(file);
	uint64_t place = pp_map_get(&loader->places, 0, digest);

	if (!place) {
		struct pp_walk_file entry = { .interpreter = put_interpreter(loader, file) };
		struct pp_unwind_table table = { 0 };

		if (entry.interpreter) /* its frames need not wait for the table */
			publish(loader, key, entry);
		pp_unwind_cache_get(loader->cache, file, &table, &loader->notes);
		put_table(loader, &table, &entry);
		PP_VEC_FREE(&table.rows);
		entry.state = PP_FILE_LOADED;
		PP_VEC_PUSH(&loader->loaded, entry);
		place = loader->loaded.count;
	}
	if (digest)
		*pp_map_at(&loader->places, 0, digest) = place;
	*pp_map_at(&loader->places, key, 0) = place;
	publish(loader, key, loader->loaded.items[place - 1]);
}

/* A file that is neither ELF nor a zip archive of such is one that a JIT writes to. */
static void load_open(struct pp_table_loader *loader, uint64_t key, int fd, const char *name)
{
	struct pp_error ignored;
	uint8_t magic[SELFMAG] = { 0 };

	if (pp_map_get(&loader->places, key, 0))
		return;

	const bool is_elf =
		pp_read_into(fd, magic, sizeof(magic), 0) == 0 && !memcmp(magic, ELFMAG, SELFMAG);
	struct pp_elf *file = is_elf ? pp_elf_open_copy(fd, name, &ignored) : NULL;

	if (file)
		load_elf(loader, key, file);
	else
		publish(loader, key,
			(struct pp_walk_file){ is_elf || !memcmp(magic, "PK", 2)
						       ? PP_FILE_LOADED
						       : PP_FILE_GENERATED });
	pp_elf_close(file);
}

/* Closes `fd`, which may be -1. An overlay may show another inode than the walker saw, so that is
 * not compared. */
static bool load_file(struct pp_table_loader *loader, int fd, const char *name,
		      const struct pp_file_request *request)
{
	struct stat status = { 0 };
	const bool opened = fd >= 0 && fstat(fd, &status) == 0;
	const uint64_t size = (uint64_t)status.st_size, mtime = pp_nanoseconds(status.st_mtim);
	const bool is_it =
		opened && (!request || (request->size == size && request->mtime == mtime));

	if (is_it)
		load_open(loader, request ? request->key : pp_file_key(status.st_ino, size, mtime),
			  fd, name);
	if (fd >= 0)
		close(fd);
	return is_it;
}

/* If the process has gone, the next one to run the file asks again. */
static int answer(void *context, void *data, size_t size)
{
	struct pp_table_loader *loader = context;
	const struct pp_file_request *request = data;
	char *maps = pp_read_proc(request->tid, "maps"), *rest = maps;
	bool refused = !maps && errno == EACCES, found = false;
	struct pp_mapped_file mapped;

	(void)size;
	while (!found && pp_next_mapped_file(&rest, &mapped))
		found = request->address - mapped.start < mapped.end - mapped.start;
	if (found &&
	    !load_file(loader, pp_open_mapped_file(request->tid, &mapped), mapped.path, request)) {
		refused = ++*pp_map_at(&loader->failures, request->key, 0) >= OPEN_ATTEMPTS;
		found = false;
	}
	if (refused)
		publish(loader, request->key, (struct pp_walk_file){ PP_FILE_LOADED });
	else if (!found)
		bpf_map_delete_elem(loader->files, &request->key);
	free(maps);
	return 0;
}

static void load_process(struct pp_table_loader *loader, int32_t tid, bool only_c_library)
{
	char *maps = pp_read_proc(tid, "maps"), *rest = maps;

	for (struct pp_mapped_file mapped; pp_next_mapped_file(&rest, &mapped);)
		if (!only_c_library || strstr(mapped.path, "/libc.so") ||
		    strstr(mapped.path, "/ld-"))
			load_file(loader, pp_open_mapped_file(tid, &mapped), mapped.path, NULL);
	free(maps);
}

void pp_table_loader_add_process(struct pp_table_loader *loader, int32_t pid)
{
	load_process(loader, pp_live_thread(pid), false);
}

void pp_table_loader_add_command(struct pp_table_loader *loader, const char *name)
{
	char *path = pp_find_program(name);

	load_process(loader, getpid(), true);
	if (path)
		load_file(loader, pp_open_regular(path), path, NULL);
	free(path);
}

struct pp_table_loader *pp_table_loader_create(const struct pp_bpf *bpf)
{
	struct pp_table_loader *loader = pp_alloc(1, sizeof(*loader));
	struct pp_error ignored;
	struct pp_elf *vdso =
		pp_host_vdso().size ? pp_elf_open_image("[vdso]", pp_host_vdso(), &ignored) : NULL;

	*loader = (struct pp_table_loader){
		pp_bpf_map(bpf, "files"),        pp_bpf_map(bpf, "chunks"),
		pp_bpf_map(bpf, "interpreters"), pp_bpf_map(bpf, "requests"),
		pp_unwind_cache_open(),          .end = eventfd(0, EFD_CLOEXEC)
	};
	if (vdso)
		load_elf(loader, PP_VDSO_KEY, vdso);
	else
		publish(loader, PP_VDSO_KEY, (struct pp_walk_file){ PP_FILE_LOADED });
	pp_elf_close(vdso);
	return loader;
}

static void *serve(void *context)
{
	const struct pp_table_loader *loader = context;
	struct pollfd waits[] = { { loader->requests, POLLIN }, { loader->end, POLLIN } };

	while (poll(waits, PP_COUNT(waits), -1) < 0 || !waits[1].revents)
		ring_buffer__consume(loader->ring);
	return NULL;
}

int pp_table_loader_start(struct pp_table_loader *loader, struct pp_error *error)
{
	if (loader->end < 0 ||
	    !(loader->ring = ring_buffer__new(loader->requests, answer, loader, NULL)))
		return pp_fail_errno(error, "cannot listen to the BPF programs");
	errno = pp_start_thread(&loader->thread, serve, loader);
	loader->started = !errno;
	return loader->started ? 0 : pp_fail_errno(error, "cannot start a thread");
}

static void stop(struct pp_table_loader *loader)
{
	if (!loader->started)
		return;
	eventfd_write(loader->end, 1);
	pthread_join(loader->thread, NULL);
	loader->started = false;
}

void pp_table_loader_finish(struct pp_table_loader *loader, struct pp_notes *notes)
{
	stop(loader);
	pp_notes_add_all(notes, &loader->notes);
}

void pp_table_loader_destroy(struct pp_table_loader *loader)
{
	if (!loader)
		return;
	stop(loader);
	ring_buffer__free(loader->ring);
	if (loader->end >= 0)
		close(loader->end);
	PP_VEC_FREE(&loader->loaded);
	pp_map_free(&loader->places);
	pp_map_free(&loader->failures);
	pp_notes_free(&loader->notes);
	free(loader->cache);
	free(loader);
}
