#include "code/elf/composed.h"

struct builder {
	struct pp_elf_target target;
	struct pp_buf out;
};

static void put(struct builder *builder, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		pp_buf_byte(
			&builder->out,
			(uint8_t)(value >> 8 * (builder->target.big_endian ? size - 1 - i : i)));
}

static void put_word(struct builder *builder, uint64_t value)
{
	put(builder, builder->target.word_size, value);
}

static void put_section_header(struct builder *builder, GElf_Shdr header)
{
	put(builder, 4, header.sh_name);
	put(builder, 4, header.sh_type);
	put_word(builder, 0); /* flags */
	put_word(builder, header.sh_addr);
	put_word(builder, header.sh_offset);
	put_word(builder, header.sh_size);
	put(builder, 8, 0);   /* link and info */
	put_word(builder, 1); /* alignment */
	put_word(builder, 0); /* the size of an entry */
}

/* Returns where the section headers, which follow it, end. The last is that of their names. */
static size_t put_file_header(struct builder *builder, size_t sections)
{
	const bool wide = builder->target.word_size == 8;
	const size_t size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr),
		     entry_size = wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);

	pp_buf_text(&builder->out, ELFMAG);
	put(builder, 1, wide ? ELFCLASS64 : ELFCLASS32);
	put(builder, 1, builder->target.big_endian ? ELFDATA2MSB : ELFDATA2LSB);
	put(builder, 1, EV_CURRENT);
	pp_buf_fill(&builder->out, 0, EI_NIDENT - builder->out.size);
	put(builder, 2, ET_DYN);
	put(builder, 2, builder->target.machine);
	put(builder, 4, EV_CURRENT);
	put_word(builder, 0); /* the entry point */
	put_word(builder, 0); /* where the segments are */
	put_word(builder, size);
	put(builder, 4, 0); /* flags */
	put(builder, 2, size);
	put(builder, 4, 0); /* the size and number of segments */
	put(builder, 2, entry_size);
	put(builder, 2, sections);
	put(builder, 2, sections - 1);
	return size + sections * entry_size;
}

static void lend(Elf_Data *data, struct pp_bytes bytes)
{
	if (!data)
		return;
	memcpy(&data->d_buf, &bytes.data, sizeof(data->d_buf)); /* libdw only reads it */
	data->d_size = bytes.size;
}

struct pp_composed_elf pp_elf_compose(struct pp_elf_target target,
				      const struct pp_composed_section *sections, size_t count)
{
	struct builder builder = { target };
	const size_t names = put_file_header(&builder, count + 2);
	GElf_Word names_size = 1;

	put_section_header(&builder, (GElf_Shdr){ 0 });
	for (size_t i = 0; i < count; names_size += (GElf_Word)strlen(sections[i++].name) + 1)
		put_section_header(&builder, (GElf_Shdr){ names_size, SHT_PROGBITS,
							  .sh_addr = sections[i].address,
							  .sh_offset = names, .sh_size = 1 });
	put_section_header(&builder,
			   (GElf_Shdr){ 0, SHT_STRTAB, .sh_offset = names, .sh_size = names_size });
	pp_buf_byte(&builder.out, 0);
	for (size_t i = 0; i < count; i++)
		pp_buf_add(&builder.out, sections[i].name, strlen(sections[i].name) + 1);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)builder.out.data, builder.out.size);

	for (size_t i = 0; elf && i < count; i++) {
		lend(elf_getdata(elf_getscn(elf, i + 1), NULL), sections[i].bytes);
		lend(elf_rawdata(elf_getscn(elf, i + 1), NULL), sections[i].bytes);
	}
	return (struct pp_composed_elf){ elf, builder.out };
}

void pp_composed_elf_free(struct pp_composed_elf *composed)
{
	elf_end(composed->elf);
	pp_buf_free(&composed->headers);
	composed->elf = NULL;
}
