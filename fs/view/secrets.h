/* A job's environment is for its owner and administrators, also where its ad repeats it. */
#pragma once

#include "fs/tree/entry.h"

bool secrets_are_open_to(const Call *call, uid_t owner);
/* Whether this attribute, or attribute file, is one. */
bool secrets_include(const char *name);
bool secrets_may_be_read_by(const Expr *expr);
bool secrets_are_in(const Ad *ad);
void secrets_remove(Ad *ad);
/* job_public_ad(), less what the caller may not see. */
Ad *secrets_visible_ad(const Call *call, const Job *job);
