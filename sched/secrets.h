/* A job's environment is for its owner and administrators, also where its ad repeats it. */
#pragma once

#include "sched/sched.h"

bool secrets_are_open_to(const Sched *sched, uid_t user, uid_t owner);
/* Whether this attribute, or attribute file, is one. */
bool secrets_include(const char *name);
bool secrets_are_in(const Ad *ad);
/* A reference to the ad as strangers have it, to read or to evaluate: secrets are undefined. */
Ad *secrets_hidden(const Ad *ad);
/* job_current_ad() and job_public_ad(), as that user has them. */
Ad *job_ad_seen_by(const Job *job, uid_t user);
Ad *job_public_ad_seen_by(const Job *job, uid_t user);
