/* Preprocessed before a build: the libraries that pkg-config does not know, and those too old. */
#include <Zydis/Zydis.h>
#include <libiberty/demangle.h>
#include <perfmon/pfmlib.h>

#if !__has_include(<Zydis/Disassembler.h>)
#error "perfpipe needs Zydis 4"
#endif
