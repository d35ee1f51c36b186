#include "analyze/embed/packer.h"

#include "base/file.h"
#include "base/parse.h"
#include "base/ranges.h"
#include "code/elf/binaries.h"
#include "code/elf/embedded.h"
#include "code/elf/host.h"
#include "code/kernel/identity.h"
#include "code/kernel/kallsyms.h"

struct pp_packer {
	const struct pp_defs *defs;
	struct pp_embed_options options;
	struct pp_binaries *binaries;
	struct pp_pool keys;     /* of the modules that have been dealt with */
	struct pp_pool dwz_keys; /* many modules share one such file */
	struct pp_batch batch;
	char *release;          /* of the recorded kernel */
	struct pp_notes *notes; /* during a call */
};

struct pp_packer *pp_packer_create(const struct pp_defs *defs,
				   const struct pp_embed_options *options)
{
	struct pp_packer *packer = pp_alloc(1, sizeof(*packer));

	*packer = (struct pp_packer){ defs, *options, pp_binaries_create(&options->search) };
	pp_batch_init(&packer->batch, PP_TABLE_FILES);
	return packer;
}

void pp_packer_destroy(struct pp_packer *packer)
{
	pp_binaries_destroy(packer->binaries);
	pp_pool_free(&packer->keys);
	pp_pool_free(&packer->dwz_keys);
	pp_batch_deinit(&packer->batch);
	free(packer->release);
	free(packer);
}

void pp_packer_begin(struct pp_packer *packer, const struct pp_meta *meta, uint64_t written)
{
	free(packer->release);
	packer->release = pp_strdup(pp_meta_get(meta, PP_META_KERNEL));
	pp_binaries_set_origin(packer->binaries,
			       (struct pp_origin){ pp_host_kernel_is(packer->release), written });
}

void pp_packer_end(struct pp_packer *packer, struct pp_notes *notes)
{
	pp_binaries_note_changes(packer->binaries, notes);
}

static bool is_carried(const struct pp_packer *packer, const char *key, enum pp_part part)
{
	return pp_embedded_serial(packer->options.search.embedded, key, part);
}

/* The stretches in `blanks` are sent as zeros. */
static void send_file(struct pp_packer *packer, const char *key, enum pp_part part,
		      struct pp_bytes bytes, const struct pp_ranges *blanks)
{
	uint8_t *room = pp_realloc(NULL, PP_PIECE_SIZE, 1);

	for (uint64_t start = 0; start < bytes.size; start += PP_PIECE_SIZE) {
		const uint64_t end = PP_MIN(bytes.size, start + PP_PIECE_SIZE);
		const struct pp_piece piece = {
			key, part, bytes.size, start, { room, end - start }
		};

		memcpy(room, bytes.data + start, end - start);
		for (size_t i = 0; i < blanks->list.count; i++) {
			const uint64_t from = PP_MAX(blanks->list.items[i].start, start),
				       to = PP_MIN(blanks->list.items[i].end, end);

			if (from < to)
				memset(room + (from - start), 0, to - from);
		}
		pp_piece_append(&packer->batch, &piece);
		packer->options.send(packer->options.context, &packer->batch);
	}
	free(room);
}

static bool is_needed(const char *section, enum pp_embed_level level)
{
	const char *kind = pp_starts_with(section, ".debug_")    ? section + strlen(".debug_")
			   : pp_starts_with(section, ".zdebug_") ? section + strlen(".zdebug_")
								 : NULL;

	if (!kind || !strcmp(kind, "frame"))
		return strcmp(section, ".gdb_index") != 0;
	/* These tell of variables and macros, or are indices. */
	return level == PP_EMBED_LINES && !pp_starts_with(kind, "loc") &&
	       !pp_starts_with(kind, "mac") && !strstr(kind, "pub") && strcmp(kind, "names") != 0;
}

/* A section that is left out keeps its place, so that offsets hold, and loses its header. */
static void send_elf(struct pp_packer *packer, const char *key, enum pp_part part,
		     const struct pp_elf *file)
{
	struct pp_ranges blanks = { 0 };
	GElf_Shdr header;

	if (!file)
		return;
	if (file->bytes.size > PP_EMBEDDED_SIZE_MAX) {
		pp_notes_addf(
			packer->notes, PP_LEVEL_WARNING, PP_NOTE_NOT_EMBEDDED, 0,
			"%s is not embedded: it is larger than 4 GiB; give a stripped copy to rec-cat --embed --symfs DIR",
			file->path);
		return;
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const size_t entry_size = gelf_fsize(file->elf, ELF_T_SHDR, 1, EV_CURRENT);
		const uint64_t entry = file->header.e_shoff + elf_ndxscn(section) * entry_size;

		if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_ALLOC ||
		    header.sh_type == SHT_NOBITS ||
		    is_needed(pp_elf_section_name(file->elf, &header), packer->options.level))
			continue;
		pp_ranges_add(&blanks, header.sh_offset, header.sh_offset + header.sh_size, 0);
		pp_ranges_add(&blanks, entry, entry + entry_size, 0);
	}
	send_file(packer, key, part, file->bytes, &blanks);
	PP_VEC_FREE(&blanks.list);
}

static bool carries_dwarf(const struct pp_packer *packer, const char *key, enum pp_part part)
{
	struct pp_error ignored;
	struct pp_elf *copy =
		pp_embedded_open(packer->options.search.embedded, key, part, "", &ignored);
	const bool found = copy && pp_elf_has_dwarf(copy);

	pp_elf_close(copy);
	return found;
}

/* A stream that has only a binary's code may gain its lines. */
static bool would_gain_lines(const struct pp_packer *packer, const char *key,
			     const struct pp_elf *debug)
{
	return packer->options.level == PP_EMBED_LINES && debug && pp_elf_has_dwarf(debug) &&
	       !carries_dwarf(packer, key, PP_PART_BINARY) &&
	       !carries_dwarf(packer, key, PP_PART_DEBUG);
}

static void send_dwz_file(struct pp_packer *packer, const struct pp_elf *dwz)
{
	char *key = pp_embedded_build_id_key(dwz->build_id);

	if (pp_pool_add(&packer->dwz_keys, key) && !is_carried(packer, key, PP_PART_DWZ))
		send_elf(packer, key, PP_PART_DWZ, dwz);
	free(key);
}

static void send_binary(struct pp_packer *packer, const char *key, pp_id module)
{
	struct pp_binaries *binaries = packer->binaries;
	const struct pp_binary *binary = pp_binaries_find(binaries, packer->defs, module);
	const struct pp_elf *debug = pp_binaries_debug_file(binaries, binary);
	const bool has_code = is_carried(packer, key, PP_PART_BINARY);
	const bool has_names = has_code || is_carried(packer, key, PP_PART_DEBUG);

	if (!binary->file)
		pp_notes_addf(packer->notes, PP_LEVEL_WARNING, PP_NOTE_NOT_EMBEDDED, 0,
			      "a binary is not embedded: %s", binary->problem);
	if (!has_code && !pp_module(packer->defs, module).image)
		send_elf(packer, key, PP_PART_BINARY, binary->file);
	if (has_names ? would_gain_lines(packer, key, debug) : debug != binary->file)
		send_elf(packer, key, PP_PART_DEBUG, debug);
	if (packer->options.level != PP_EMBED_LINES)
		return;
	if (pp_binaries_dwz_file(binaries, binary))
		send_dwz_file(packer, pp_binaries_dwz_file(binaries, binary));
	if (!is_carried(packer, key, PP_PART_PACKAGE))
		send_elf(packer, key, PP_PART_PACKAGE, pp_binaries_package(binaries, binary));
}

static void send_kallsyms(struct pp_packer *packer, const char *key)
{
	const struct pp_kernel_identity kernel = pp_kernel_identity(packer->defs);
	struct pp_buf text = { 0 };

	if (is_carried(packer, key, PP_PART_KALLSYMS))
		return;
	if (pp_kernel_is_running(&kernel, packer->release) &&
	    pp_kallsyms_address(PP_LIVE_KALLSYMS, "_stext") &&
	    pp_read_file(PP_LIVE_KALLSYMS, &text) == 0)
		send_file(packer, key, PP_PART_KALLSYMS, pp_buf_view(&text),
			  &(struct pp_ranges){ 0 });
	else
		pp_notes_addf(
			packer->notes, PP_LEVEL_WARNING, PP_NOTE_NOT_EMBEDDED, 0,
			"the kernel's symbols are not embedded: it is not running, or hides them; put symbolize --kallsyms FILE before rec-cat --embed");
	pp_buf_free(&text);
}

void pp_pack_module(struct pp_packer *packer, pp_id id, struct pp_notes *notes)
{
	const struct pp_module module = pp_module(packer->defs, id);
	char *key = pp_embedded_key(packer->defs, module);
	struct pp_notes unwanted = { 0 };

	packer->notes = notes ? notes : &unwanted;
	if (pp_pool_add(&packer->keys, key)) {
		if (module.kind == PP_MODULE_KERNEL)
			send_kallsyms(packer, key);
		else
			send_binary(packer, key, id);
	}
	if (pp_binaries_are_many(packer->binaries))
		pp_binaries_close_idle(packer->binaries);
	packer->notes = NULL;
	pp_notes_free(&unwanted);
	free(key);
}
