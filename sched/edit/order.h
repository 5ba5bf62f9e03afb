/* The verbs, for one job at a time. */
#pragma once

#include "sched/core/model.h"

typedef struct Verb Verb;

/* NULL if there is none. */
const Verb *verb_find(const char *word);
int verb_refuse(const char *word, GError **error);
/* Whether its argument comes before the selectors of a root `ctl` line. */
bool verb_needs_argument(const Verb *verb);
int verb_check_argument(const Verb *verb, const char *argument, GError **error);
/* A refusal changes nothing. `argument` may be empty. */
int verb_apply(const Verb *verb, uid_t user, Job *job, const char *argument, GError **error);
