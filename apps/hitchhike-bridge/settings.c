// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "settings.h"

struct settings settings;

static uint64_t next_number(const char **text)
{
	char *end;
	uint64_t number = strtoull(*text, &end, 10);

	*text = end;
	return number;
}

bool read_settings(void)
{
	const char *files = secure_getenv(FILES_VARIABLE), *numbers = secure_getenv(NUMBERS_VARIABLE);

	if (!files || !numbers)
		return false;
	settings.p99_ns = next_number(&numbers);
	settings.batch = next_number(&numbers);
	settings.urgent_port = next_number(&numbers);
	settings.zero_copy = next_number(&numbers);
	settings.all = next_number(&numbers);
	settings.files_length =
		snprintf(settings.files, sizeof(settings.files), "%s/", files[0] && files[1] ? files : "");
	return settings.files_length < sizeof(settings.files);
}
