/* All that the recorder knows of CPython 3.11 to 3.14. bpf/python.h walks its frames. */
#pragma once

#include "code/elf/file.h"
#include "stream/notes.h"

#include <linux/types.h>

#include "record/stacks/shared.h"

/* The module that Python's frames lie in. */
#define PP_PYTHON_MODULE "[python]"

/* False unless the file is an interpreter whose frames can be read. Any other gets a note. */
bool pp_python_recognise(const struct pp_elf *file, struct pp_python *python,
			 struct pp_notes *notes);

/* Whether a module's name is that of an interpreter, for when the file is not looked into. */
bool pp_python_is_named(const char *name);

/* Appends a string's characters as UTF-8. */
void pp_python_add_text(struct pp_buf *out, struct pp_bytes characters, size_t width);

/* Whether a code object is the interpreter's own device, which tracebacks do not show. */
bool pp_python_is_hidden(const char *name, const char *file);

/* The line of the instruction at an offset, by a code object's co_linetable; 0 if it is cut. */
uint32_t pp_python_line(struct pp_bytes table, uint32_t first_line, int64_t offset);
