/* C++ names without their template arguments. */
#pragma once

/* Each outermost <...> becomes `mark`. A name that is not of that form stays whole. The caller
 * frees. */
char *without_templates(const char *name, const char *mark);
