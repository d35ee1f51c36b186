/* The field table. Each layer brings the fields of its subject, so the list stands above them. */
#include "stream/fields/field.h"

extern const struct pp_field pp_record_fields[], pp_location_fields[], pp_branch_fields[],
	pp_flow_fields[], pp_memory_fields[], pp_pcie_fields[], pp_spe_fields[], pp_wait_fields[];

const struct pp_field *const pp_field_table[] = {
	pp_record_fields, pp_location_fields, pp_branch_fields, pp_flow_fields, pp_memory_fields,
	pp_pcie_fields,   pp_spe_fields,      pp_wait_fields,   NULL,
};
