/* The `report` table. */
#pragma once

#include "conf/period.h"
#include "fs/tree/entry.h"

/* What the file is about: the period that its directory is named after, or all time in the root. */
Period report_period_of(const Call *call);

extern const Source report_table;
extern const Source report_json;
