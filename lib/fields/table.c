/* The parts of the field table. The manuals list every field, and a test holds them to that. */
#include "fields/field.h"

extern const struct pp_field pp_record_fields[];
extern const struct pp_field pp_location_fields[];
extern const struct pp_field pp_branch_fields[];
extern const struct pp_field pp_flow_fields[];
extern const struct pp_field pp_memory_fields[];
extern const struct pp_field pp_pcie_fields[];
extern const struct pp_field pp_spe_fields[];
extern const struct pp_field pp_wait_fields[];

const struct pp_field *const pp_field_table[] = {
	pp_record_fields, pp_location_fields, pp_branch_fields, pp_flow_fields, pp_memory_fields,
	pp_pcie_fields,   pp_spe_fields,      pp_wait_fields,   NULL,
};
