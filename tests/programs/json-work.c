/* A workload for cJSON: builds a document, then prints, parses and searches it. */
#include "cJSON.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	RECORDS = 150,
	ROUNDS = 6
};

static cJSON *make_document(void)
{
	static const char *const keys[] = { "street", "district", "city",
					    "region", "country",  "remark" };
	cJSON *records = cJSON_CreateArray();

	for (int i = 0; i < RECORDS; i++) {
		cJSON *record = cJSON_CreateObject();

		cJSON_AddNumberToObject(record, "id", i);
		for (size_t k = 0; k < sizeof(keys) / sizeof(*keys); k++)
			cJSON_AddStringToObject(record, keys[k],
						k % 3 ? "a value of a usual length"
						      : "one with \"quotes\"\n");
		cJSON_AddBoolToObject(record, "active", i % 2);
		cJSON_AddItemToArray(records, record);
	}
	return records;
}

int main(void)
{
	long sum = 0;

	for (int round = 0; round < ROUNDS; round++) {
		cJSON *document = make_document(), *record;
		char *text = cJSON_Print(document);
		cJSON *parsed = cJSON_Parse(text);

		cJSON_ArrayForEach(record, parsed) sum +=
			cJSON_GetObjectItem(record, "ID")->valueint +
			cJSON_IsTrue(cJSON_GetObjectItem(record, "Active"));
		cJSON_Delete(parsed);
		cJSON_Delete(document);
		free(text);
	}
	printf("%ld\n", sum);
	return 0;
}
