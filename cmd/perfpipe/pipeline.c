#include "pipeline.h"

#include "cli/shell.h"

void pipeline_free(struct pipeline *pipeline)
{
	for (size_t s = 0; s < pipeline->stages.count; s++) {
		struct stage *stage = &pipeline->stages.items[s];

		for (size_t i = 0; i < stage->words.count; i++) {
			if (stage->words.items[i].substitution)
				pipeline_free(stage->words.items[i].substitution);
			free(stage->words.items[i].substitution);
			free(stage->words.items[i].text);
		}
		PP_VEC_FREE(&stage->words);
	}
	PP_VEC_FREE(&pipeline->stages);
}

static void add_word(struct pipeline *pipeline, struct word word)
{
	PP_VEC_PUSH(&pipeline->stages.items[pipeline->stages.count - 1].words, word);
}

void pipeline_begin(struct pipeline *pipeline, const char *tool)
{
	PP_VEC_EXTEND(&pipeline->stages, pipeline->stages.count + 1);
	pipeline_add(pipeline, tool);
}

void pipeline_add(struct pipeline *pipeline, const char *word)
{
	add_word(pipeline, (struct word){ .text = pp_strdup(word) });
}

struct pipeline *pipeline_substitute(struct pipeline *pipeline)
{
	struct pipeline *inner = pp_alloc(1, sizeof(*inner));

	add_word(pipeline, (struct word){ .substitution = inner });
	return inner;
}

void pipeline_show(struct pp_buf *out, const struct pipeline *pipeline)
{
	for (size_t s = 0; s < pipeline->stages.count; s++) {
		const struct stage *stage = &pipeline->stages.items[s];

		pp_buf_text(out, s ? " |" : "");
		for (size_t i = 0; i < stage->words.count; i++) {
			const struct word word = stage->words.items[i];

			if (word.text) {
				pp_shell_word(out, word.text);
				continue;
			}
			pp_buf_text(out, " <(");
			pipeline_show(out, word.substitution);
			pp_buf_byte(out, ')');
		}
	}
}
