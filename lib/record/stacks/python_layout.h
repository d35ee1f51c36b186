/* Where CPython has things, for all that read its memory. Define __u32 and its like first. */
#pragma once

/* What every version shares. */
enum {
	PP_PY_TYPE = 8,
	PP_PY_LENGTH = 16,
	PP_PY_STRING_STATE = 32,
	PP_PY_BYTES_DATA = 32,
	PP_PY_THREAD_PREVIOUS = 0,
	PP_PY_THREAD_NEXT = 8,
	PP_PY_THREAD_INTERPRETER = 16,

	PP_PY_WIDTH_SHIFT = 2, /* in a string's state */
	PP_PY_IS_COMPACT = 0x20,
	PP_PY_IS_ASCII = 0x40,
	PP_PY_OWNED_BY_EVALUATOR = 3, /* and above */
	PP_PY_REFERENCE_TAGS = 3,
};

/* How much is read. */
enum {
	PP_PY_CODE_HEAD = 160,
	PP_PY_LINES_MAX = 65536,
	PP_PY_THREADS_MAX = 8192,
};

/* Of one build. All but the first two are offsets in its structures. */
struct pp_python {
	__u64 runtime, code_type; /* from where the file's offset 0 would be, by its code's place */
	__u16 first_interpreter, next_interpreter, first_thread;
	__u16 thread_id, thread_frame;
	__u16 cframe_frame, cframe_previous; /* the second is 0 if there are no _PyCFrames */
	__u16 frame_previous, frame_code, frame_instruction;
	__u16 frame_entry;   /* the byte that marks where the evaluator was entered */
	__u16 entry_is_shim; /* that frame is on the C stack, and runs no code of the program's */
	__u16 code_name, code_file, code_lines, code_first_line, code_instructions;
	__u16 ascii_size, compact_size; /* of the heads of strings */
	__u16 reserved;
};
