/* Symbols by address. All zero is empty. */
#pragma once

#include "base/pool.h"
#include "code/elf/file.h"

/* Of a symbol in an ELF file. */
enum pp_symbol_rank {
	PP_RANK_OBSOLETE, /* kept for old programs, as cfree is beside free */
	PP_RANK_LOCAL,
	PP_RANK_WEAK,
	PP_RANK_GLOBAL,
};

struct pp_table_symbol {
	uint64_t start, size; /* a size of 0 reaches to the next symbol, or to `limit` */
	uint64_t limit;
	const char *name;
	uint8_t rank; /* among aliases, the higher is preferred */
	bool data;
	bool locking;   /* among the kernel's functions that lock or schedule */
	bool unsized;   /* its size is a guess: the distance to the next symbol */
	bool indirect;  /* an IFUNC, whose code is the resolver */
	bool label;     /* local and without a type */
	bool has_twins; /* see pp_symbol_table_twins() */
	const char
		*owner; /* in kallsyms: its module, such as "[ext4]"; NULL for the kernel proper */
	uint32_t enclosing; /* 1 + the index of an earlier symbol that covers this start */
};

struct pp_twin {
	uint64_t start;
	const char *name;
};

struct pp_symbol_table {
	PP_VEC(struct pp_table_symbol) symbols;
	PP_VEC(struct pp_twin) twins;
	struct pp_pool names; /* those that are not borrowed */
};

void pp_symbol_table_free(struct pp_symbol_table *table);

/* A copy of a name that lasts as long as the table. */
const char *pp_symbol_table_keep(struct pp_symbol_table *table, struct pp_bytes name);

/* For qsort: by address, and of aliases the one that people would write first: sized, few
 * underscores, public, long. */
int pp_symbol_compare(const void *left, const void *right);

/* Before finishing: the address of the symbol with a name, or 0. Takes linear time. */
uint64_t pp_symbol_table_address(const struct pp_symbol_table *table, const char *name);

/* Before finishing a kernel's table: sets `locking`. */
void pp_symbol_table_mark_locking(struct pp_symbol_table *table);

/* After adding: sorts, keeps one name for each address, and gives sizes to symbols without. */
void pp_symbol_table_finish(struct pp_symbol_table *table);

/* A step of that: of the sorted symbols at one address, the one to keep. */
struct pp_table_symbol pp_symbol_table_choose_alias(struct pp_symbol_table *table,
						    const struct pp_table_symbol *group,
						    size_t count);

/* The other names at an address that look like functions of their own. Returns how many. */
size_t pp_symbol_table_twins(const struct pp_symbol_table *table, uint64_t start,
			     const struct pp_twin **first);

/* After finishing: extends functions without a size over their labels. `file` may be NULL. */
void pp_symbol_table_join_labels(struct pp_symbol_table *table, const struct pp_elf *file);

/* The innermost symbol that covers the address, or NULL. */
const struct pp_table_symbol *pp_symbol_table_find(const struct pp_symbol_table *table,
						   uint64_t address);

/* The next address for which that may be another, or UINT64_MAX. */
uint64_t pp_symbol_table_next_edge(const struct pp_symbol_table *table, uint64_t address);

/* Adds the symbols of .symtab and .dynsym, by virtual address. The names are borrowed from the
 * file. Of a kernel module, which has no addresses yet, only those at the start of its code are
 * added, by offset. */
void pp_symbol_table_add_elf(struct pp_symbol_table *table, const struct pp_elf *file);

/* Adds NAME@plt for each stub. Add the file's own symbols first: they name its IFUNCs. */
void pp_symbol_table_add_plt(struct pp_symbol_table *table, const struct pp_elf *file);

/* Adds a symbol with an empty name for each function that .eh_frame describes. */
void pp_symbol_table_add_eh_frame(struct pp_symbol_table *table, const struct pp_elf *file);
