/* HTCondor's job attributes that jobfs does not store: those that follow from others, and those
 * that it does not keep at all. */
#pragma once

#include "conf/classad/classad.h"

/* Expressions over a job's public attributes. It is the ancestor of every job's ad, so they take no
 * room. It lasts for ever, and must not be changed. */
Ad *jobad_implied(void);
/* The initial values, with that as their parent. */
Ad *jobad_new_defaults(void);
/* Makes the implied ad the last ancestor of `ad`. */
void jobad_inherit(Ad *ad);
/* Until then they say nothing, and would double the size of a long queue's JSON. */
bool jobad_has_started(const Ad *ad);
/* Gives an ad the values of those that it does not have itself. */
void jobad_imply(Ad *ad);

/* The listed spelling if HTCondor would set this attribute and jobfs never does, else NULL. */
const char *jobad_unkept(const char *name);

/* Some variables, such as TMPDIR, describe the host that they were set on. On a pool's machine its
 * own value counts, unless KeepVariables names it. `entries` are NAME=value, or NULL. */
void jobad_note_host_variables(Ad *ad, char *const *entries);
bool jobad_inherits_host_variable(const Ad *ad, const char *name);
