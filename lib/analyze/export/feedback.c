/* The text that create_gcov, llvm-profgen and perf2bolt read in place of a perf.data. */
#include "analyze/export/edges.h"

#include <inttypes.h>

/* What each calls an address outside the binary. */
enum {
	LLVM_OUTSIDE = 1,
	BOLT_OUTSIDE = 0,
};

struct feedback {
	struct pp_exporter exporter;
	struct pp_edges edges;
	void (*write)(struct pp_buf *out, const struct pp_edges *edges);
};

static uint64_t address_of(const struct pp_edges *edges, uint64_t place, uint64_t outside)
{
	uint64_t address;

	return place != PP_EDGE_OUTSIDE && pp_elf_vaddr(edges->file, place, &address) ? address
										      : outside;
}

/* A count, then "FROM-TO:COUNT" lines. Pairs that end outside the binary are of no use. */
static void add_section(struct pp_buf *out, const struct pp_edges *edges,
			const struct pp_map *pairs, const char *separator, bool as_addresses)
{
	struct pp_buf lines = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < pairs->entries.count; i++) {
		struct pp_map_entry pair = pairs->entries.items[i];

		if (pair.subkey == PP_EDGE_OUTSIDE ||
		    (pair.key == PP_EDGE_OUTSIDE && !as_addresses))
			continue;
		if (as_addresses) {
			pair.key = address_of(edges, pair.key, LLVM_OUTSIDE);
			pair.subkey = address_of(edges, pair.subkey, LLVM_OUTSIDE);
		}
		pp_buf_hex(&lines, pair.key);
		if (separator)
			pp_buf_printf(&lines, "%s%" PRIx64, separator, pair.subkey);
		pp_buf_printf(&lines, ":%" PRIu64 "\n", pair.value);
		count++;
	}
	pp_buf_printf(out, "%zu\n", count);
	pp_buf_bytes(out, pp_buf_view(&lines));
	pp_buf_free(&lines);
}

static void write_autofdo(struct pp_buf *out, const struct pp_edges *edges)
{
	add_section(out, edges, &edges->ranges, "-", false);
	add_section(out, edges, &edges->samples, NULL, false);
	add_section(out, edges, &edges->branches, "->", false);
}

static void write_llvm(struct pp_buf *out, const struct pp_edges *edges)
{
	add_section(out, edges, &edges->ranges, "-", true);
	add_section(out, edges, &edges->branches, "->", true);
}

static void add_bolt_pair(struct pp_buf *out, const struct pp_edges *edges, char type,
			  struct pp_map_entry pair)
{
	pp_buf_printf(out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64, type,
		      address_of(edges, pair.key, BOLT_OUTSIDE),
		      address_of(edges, pair.subkey, BOLT_OUTSIDE), pair.value);
}

static void write_bolt(struct pp_buf *out, const struct pp_edges *edges)
{
	for (size_t i = 0; i < edges->branches.entries.count; i++) {
		const struct pp_map_entry branch = edges->branches.entries.items[i];

		add_bolt_pair(out, edges, 'B', branch);
		pp_buf_printf(out, " %" PRIu64 "\n",
			      pp_map_get(&edges->mispredicted, branch.key, branch.subkey));
	}
	for (size_t i = 0; i < edges->ranges.entries.count; i++) {
		add_bolt_pair(out, edges, 'F', edges->ranges.entries.items[i]);
		pp_buf_byte(out, '\n');
	}
}

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	return pp_edges_put(&((struct feedback *)exporter)->edges, item, error);
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct feedback *feedback = (struct feedback *)exporter;

	if (pp_edges_finish(&feedback->edges, error) < 0)
		return -1;
	feedback->write(&feedback->edges.context->out->buf, &feedback->edges);
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	pp_edges_deinit(&((struct feedback *)exporter)->edges);
	free(exporter);
}

static struct pp_exporter *create(const struct pp_export_context *context,
				  void (*write)(struct pp_buf *, const struct pp_edges *),
				  struct pp_error *error)
{
	struct feedback *feedback = pp_alloc(1, sizeof(*feedback));

	*feedback = (struct feedback){ { put, finish, destroy }, .write = write };
	if (pp_edges_init(&feedback->edges, context, error) == 0)
		return &feedback->exporter;
	free(feedback);
	return NULL;
}

struct pp_exporter *pp_export_autofdo(const struct pp_export_context *context,
				      struct pp_error *error)
{
	return create(context, write_autofdo, error);
}

struct pp_exporter *pp_export_llvm(const struct pp_export_context *context, struct pp_error *error)
{
	return create(context, write_llvm, error);
}

struct pp_exporter *pp_export_bolt(const struct pp_export_context *context, struct pp_error *error)
{
	return create(context, write_bolt, error);
}
