/* The extent of each function, from the unwinding tables that strip leaves in place. */
#include "code/symbols/table.h"

#include "base/cursor.h"
#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* A value in one of the fixed-size formats of DW_EH_PE, which are the ones that compilers use. */
static uint64_t take_encoded(struct pp_cursor *in, unsigned int encoding, size_t word_size)
{
	const unsigned int format = encoding & 7;
	const size_t size = format == DW_EH_PE_absptr ? word_size : (size_t)1 << (format - 1);
	const struct pp_bytes bytes =
		pp_cursor_bytes(in, size >= 2 && size <= 8 ? size : UINT64_MAX);
	const uint64_t value = pp_load(bytes.data, bytes.size, in->big_endian);

	return encoding & DW_EH_PE_signed ? pp_sign_extend(value, 8 * (unsigned int)bytes.size)
					  : value;
}

static unsigned int address_encoding(const Dwarf_CIE *cie, size_t word_size)
{
	struct pp_cursor in = pp_cursor_over(
		(struct pp_bytes){ cie->augmentation_data, cie->augmentation_data_size }, false);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return pp_cursor_u8(&in);
		if (*letter == 'L')
			pp_cursor_u8(&in);
		else if (*letter == 'P')
			take_encoded(&in, pp_cursor_u8(&in), word_size);
	}
	return DW_EH_PE_absptr;
}

void pp_symbol_table_add_eh_frame(struct pp_symbol_table *table, const struct pp_elf *file)
{
	const size_t word_size = pp_elf_word_size(file);
	GElf_Shdr section;
	Elf_Data *data = elf_getdata(pp_elf_section(file->elf, ".eh_frame", &section), NULL);
	struct pp_map encodings = { 0 }; /* by the offset of a CIE */
	Dwarf_CFI_Entry entry;

	if (!data || !data->d_buf || file->header.e_type == ET_REL)
		return;
	for (Dwarf_Off at = 0, next;
	     dwarf_next_cfi(file->header.e_ident, data, true, at, &next, &entry) == 0; at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*pp_map_at(&encodings, at, 0) = address_encoding(&entry.cie, word_size);
			continue;
		}

		const unsigned int encoding =
			(unsigned int)pp_map_get(&encodings, entry.fde.CIE_pointer, 0);
		const uint64_t here = section.sh_addr +
				      (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
		struct pp_cursor in = { entry.fde.start, entry.fde.end,
					pp_elf_is_big_endian(file) };
		const uint64_t start = take_encoded(&in, encoding, word_size) +
				       (encoding & DW_EH_PE_pcrel ? here : 0);
		const uint64_t size = take_encoded(&in, encoding, word_size);

		if (!in.overrun && size && encoding < DW_EH_PE_textrel)
			PP_VEC_PUSH(&table->symbols,
				    (struct pp_table_symbol){
					    .start = word_size == 4 ? (uint32_t)start : start,
					    .size = size,
					    .name = "" });
	}
	pp_map_free(&encodings);
}
