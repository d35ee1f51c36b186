/* Compiled unwinding tables, against libdw's reading of the C library. */
#include "../support/unit.h"

#include "code/unwind/cache.h"

#include <dlfcn.h>
#include <dwarf.h>

static struct pp_elf *library;
static struct pp_unwind_table table;

/* In words from the CFA, or 0. */
static int64_t saved_at(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(frame, number, room, &ops, &count) == 0 && count == 2 &&
			       ops[1].atom == DW_OP_plus_uconst
		       ? (int64_t)ops[1].number / 8
		       : 0;
}

static bool agrees(Dwarf_CFI *cfi, const struct pp_unwind_row *row, uint64_t offset)
{
	const bool x86 = library->header.e_machine == EM_X86_64;
	const unsigned int sp = x86 ? 7 : 31, fp = x86 ? 6 : 29, second = x86 ? 3 : 30;
	const enum pp_unwind_kind kind = pp_unwind_row_kind(row);
	Dwarf_Frame *frame;
	Dwarf_Op *cfa;
	uint64_t vaddr;
	size_t count;

	if (!pp_elf_vaddr(library, offset, &vaddr) || dwarf_cfi_addrframe(cfi, vaddr, &frame) != 0)
		return kind == PP_ROW_GAP;

	const bool same = kind < PP_ROW_FROM_SP || kind > PP_ROW_FROM_SECOND
				  ? kind != PP_ROW_GAP
				  : dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
					    cfa->number == (kind == PP_ROW_FROM_SP   ? sp
							    : kind == PP_ROW_FROM_FP ? fp
										     : second) &&
					    cfa->number2 == pp_unwind_row_distance(row) &&
					    saved_at(frame, (int)fp) == row->fp &&
					    saved_at(frame, (int)second) == row->second;

	free(frame);
	return same;
}

static void rows_are_libdws(void)
{
	const struct pp_unwind_row *rows = table.rows.items;
	Dwarf_CFI *cfi = dwarf_getcfi_elf(library->elf);
	size_t intricate = 0;

	CHECK(table.rows.count > 5000);
	for (size_t i = 0; i + 1 < table.rows.count; i++) {
		CHECK(agrees(cfi, &rows[i], rows[i].start));
		CHECK(agrees(cfi, &rows[i], rows[i + 1].start - 1));
		intricate += pp_unwind_row_kind(&rows[i]) == PP_ROW_INTRICATE;
	}
	CHECK(intricate * 100 < table.rows.count);
	dwarf_cfi_end(cfi);
}

static void the_cache_refuses_any_damage(void)
{
	struct pp_unwind_table read = { 0 };
	struct pp_buf bytes = { 0 };
	uint64_t seed = 1;

	pp_unwind_cache_encode(&bytes, 7, &table);
	for (size_t i = 0; i < 200; i++) {
		const size_t at = i < 24 ? i : unit_random(&seed) % bytes.size;
		const uint8_t bit = (uint8_t)(1 << unit_random(&seed) % 8);

		bytes.data[at] ^= bit;
		CHECK(pp_unwind_cache_decode(pp_buf_view(&bytes), 7, &read) != PP_CACHE_SOUND);
		bytes.data[at] ^= bit;
		CHECK(pp_unwind_cache_decode((struct pp_bytes){ bytes.data, at }, 7, &read) ==
		      PP_CACHE_DAMAGED);
	}
	CHECK(pp_unwind_cache_decode(pp_buf_view(&bytes), 9, &read) == PP_CACHE_STALE);
	CHECK(!read.rows.count);
	CHECK(pp_unwind_cache_decode(pp_buf_view(&bytes), 7, &read) == PP_CACHE_SOUND);
	CHECK(read.rows.count == table.rows.count &&
	      !memcmp(read.rows.items, table.rows.items,
		      read.rows.count * sizeof(*read.rows.items)));
	PP_VEC_FREE(&read.rows);
	pp_buf_free(&bytes);
}

int main(void)
{
	struct pp_error error;
	Dl_info place;

	if (!dladdr(dlsym(RTLD_NEXT, "getppid"), &place) ||
	    !(library = pp_elf_open(place.dli_fname, &error)))
		return 1;
	if (library->header.e_machine == EM_X86_64 || library->header.e_machine == EM_AARCH64) {
		const struct pp_frame_section section = pp_eh_frame_of(library);

		pp_unwind_table_compile(&table, library, &section);
		RUN(rows_are_libdws);
		RUN(the_cache_refuses_any_damage);
	} else {
		puts("ok - unwinding tables # skip they are for x86-64 and arm64");
	}
	PP_VEC_FREE(&table.rows);
	pp_elf_close(library);
	return 0;
}
