/* Where the options that a perf user types from habit have gone. */
#pragma once

/* What to do in place of an option that this tool lacks, such as "-i" or "--stdio"; or NULL. */
const char *pp_advice_for(const char *option);
