/* Prints the name of every field in the table. */
#include "stream/fields/field.h"

#include <stdio.h>

int main(void)
{
	for (const struct pp_field *const *part = pp_field_table; *part; part++)
		for (const struct pp_field *field = *part; field->name; field++)
			puts(field->name);
	return 0;
}
