/* What submit files and slots both say of this machine, by HTCondor's names. */
#pragma once

#include "conf/classad/classad.h"

/* Arch, OpSys and its variants, and HasContainer and its variants. Found once, and never changed.
 */
const Ad *host_ad(void);
/* The path of apptainer or singularity, as PATH had it at the first call; NULL if it had neither.
 */
const char *host_container_runtime(void);
