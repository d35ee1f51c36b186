#include "code/dwarf/package.h"

#include "base/cursor.h"
#include "base/map.h"
#include "code/elf/composed.h"

#include <dwarf.h>

enum {
	/* The columns of the index. The last has another meaning before DWARF 5. */
	SECTION_INFO = 1,
	SECTION_ABBREV = 3,
	SECTION_STR_OFFSETS = 6,
	SECTION_RNGLISTS = 8,

	RNGLISTS_HEADER_SIZE = 12,
	RANGES_PADDING = 16, /* to dwarf_ranges(), the offsets 0 and 1 are none */
};

struct split_unit {
	struct pp_composed_elf file;
	Dwarf *dwarf;
	Dwarf_Half version;
	Dwarf_Addr low_pc;
	uint64_t ranges_base;
	struct pp_bytes info, rnglists;
};

struct pp_dwarf_package {
	const struct pp_elf *file;
	const struct pp_dwarf_sections *main;
	struct pp_map rows; /* a unit's id -> its row, from 1 */
	uint32_t columns;
	struct pp_bytes kinds, offsets, sizes;
	struct pp_buf ranges; /* the binary's .debug_ranges, after padding */
	PP_VEC(struct split_unit) units;
	struct pp_map places; /* a unit's Dwarf -> 1 + index in `units` */
};

static struct pp_bytes content(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = pp_elf_section(elf, name, &header);

	return pp_elf_section_bytes(section && header.sh_flags & SHF_COMPRESSED &&
						    elf_compress(section, 0, 0) < 0
					    ? NULL
					    : section);
}

static struct pp_cursor cursor_at(const struct pp_dwarf_package *package, struct pp_bytes bytes,
				  uint64_t offset)
{
	return pp_cursor_at(bytes, offset, package->main->big_endian);
}

static uint32_t u32_at(const struct pp_dwarf_package *package, struct pp_bytes bytes,
		       uint64_t index)
{
	struct pp_cursor in = cursor_at(package, bytes, 4 * index);

	return pp_cursor_u32(&in);
}

struct pp_dwarf_package *pp_dwarf_package_create(const struct pp_elf *file,
						 const struct pp_dwarf_sections *main)
{
	struct pp_dwarf_package *package = pp_alloc(1, sizeof(*package));

	*package = (struct pp_dwarf_package){ file, main };

	struct pp_cursor in = cursor_at(package, content(file->elf, ".debug_cu_index"), 4);
	const uint64_t columns = pp_cursor_u32(&in), units = pp_cursor_u32(&in),
		       slots = pp_cursor_u32(&in);
	struct pp_cursor ids = pp_cursor_sub(&in, 8 * slots), rows = pp_cursor_sub(&in, 4 * slots);

	package->kinds = pp_cursor_array(&in, columns, 4);
	package->offsets = pp_cursor_array(&in, columns * units, 4);
	package->sizes = pp_cursor_array(&in, columns * units, 4);
	package->columns = (uint32_t)columns;
	while (!in.overrun && pp_cursor_left(&rows)) {
		const uint64_t id = pp_cursor_u64(&ids), row = pp_cursor_u32(&rows);

		if (row && row <= units)
			*pp_map_at(&package->rows, id, 0) = row;
	}
	return package;
}

void pp_dwarf_package_destroy(struct pp_dwarf_package *package)
{
	if (!package)
		return;
	for (size_t i = 0; i < package->units.count; i++) {
		dwarf_end(package->units.items[i].dwarf);
		pp_composed_elf_free(&package->units.items[i].file);
	}
	PP_VEC_FREE(&package->units);
	pp_map_free(&package->places);
	pp_map_free(&package->rows);
	pp_buf_free(&package->ranges);
	free(package);
}

static struct pp_bytes slice(const struct pp_dwarf_package *package, uint64_t row, uint32_t kind,
			     const char *name)
{
	for (uint64_t column = 0; column < package->columns; column++) {
		const uint64_t cell = (row - 1) * package->columns + column;

		if (u32_at(package, package->kinds, column) != kind)
			continue;

		struct pp_cursor in = cursor_at(package, content(package->file->elf, name),
						u32_at(package, package->offsets, cell));

		return pp_cursor_bytes(&in, u32_at(package, package->sizes, cell));
	}
	return (struct pp_bytes){ 0 };
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static struct pp_bytes padded_ranges(struct pp_dwarf_package *package)
{
	if (!package->ranges.size) {
		pp_buf_fill(&package->ranges, 0, RANGES_PADDING);
		pp_buf_bytes(&package->ranges, content(package->main->elf, ".debug_ranges"));
	}
	return pp_buf_view(&package->ranges);
}

bool pp_dwarf_package_unit(struct pp_dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	struct split_unit unit = { .ranges_base = number_of(skeleton, DW_AT_GNU_ranges_base) };
	uint64_t id = 0, row;
	uint8_t offset_size = 0;
	Dwarf_CU *first;

	if (dwarf_cu_info(skeleton->cu, &unit.version, NULL, NULL, NULL, &id, NULL, &offset_size) !=
		    0 ||
	    offset_size != 4 || !(row = pp_map_get(&package->rows, id, 0)))
		return false;
	dwarf_lowpc(skeleton, &unit.low_pc);
	unit.info = slice(package, row, SECTION_INFO, ".debug_info.dwo");
	unit.rnglists = slice(package, row, SECTION_RNGLISTS, ".debug_rnglists.dwo");

	struct pp_cursor addresses = cursor_at(
		package, content(package->main->elf, ".debug_addr"),
		number_of(skeleton, unit.version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base));
	const struct pp_composed_section sections[] = {
		{ ".debug_info", unit.info },
		{ ".debug_abbrev", slice(package, row, SECTION_ABBREV, ".debug_abbrev.dwo") },
		{ ".debug_str_offsets",
		  slice(package, row, SECTION_STR_OFFSETS, ".debug_str_offsets.dwo") },
		{ ".debug_str", content(package->file->elf, ".debug_str.dwo") },
		{ ".debug_addr", pp_cursor_bytes(&addresses, pp_cursor_left(&addresses)) },
		{ unit.version < 5 ? ".debug_ranges" : ".debug_rnglists",
		  unit.version < 5 ? padded_ranges(package) : unit.rnglists },
	};

	unit.file = pp_elf_compose(pp_elf_target_of(package->file), sections, PP_COUNT(sections));
	unit.dwarf = unit.file.elf ? dwarf_begin_elf(unit.file.elf, DWARF_C_READ, NULL) : NULL;
	PP_VEC_PUSH(&package->units, unit);
	*pp_map_at(&package->places, (uintptr_t)unit.dwarf, 0) = package->units.count;
	return dwarf_get_units(unit.dwarf, NULL, &first, NULL, NULL, split, NULL) == 0 &&
	       split->addr;
}

ptrdiff_t pp_dwarf_package_ranges(const struct pp_dwarf_package *package, Dwarf_Die *die,
				  Dwarf_Addr *base)
{
	const uint64_t place =
		pp_map_get(&package->places, (uintptr_t)dwarf_cu_getdwarf(die->cu), 0);
	Dwarf_Attribute attribute;

	if (!place || !dwarf_attr(die, DW_AT_ranges, &attribute))
		return 0;

	const struct split_unit *unit = &package->units.items[place - 1];
	struct pp_cursor in =
		cursor_at(package, unit->info, (uint64_t)(attribute.valp - unit->info.data));

	*base = unit->low_pc;
	if (attribute.form == DW_FORM_rnglistx)
		return RNGLISTS_HEADER_SIZE +
		       (ptrdiff_t)u32_at(package, unit->rnglists,
					 RNGLISTS_HEADER_SIZE / 4 + pp_cursor_varint(&in));
	if (attribute.form != DW_FORM_sec_offset)
		return 0;
	return (ptrdiff_t)(pp_cursor_u32(&in) +
			   (unit->version < 5 ? RANGES_PADDING + unit->ranges_base : 0));
}
