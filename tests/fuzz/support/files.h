/* Files and commands that exist only in the input. Form feeds part it into texts, and a path, a
 * pattern or a command that ends in a digit yields the text of that number, counting from 0. */
#pragma once

#include "conf/submit/submit.h"

/* `input` must outlast the result. */
SubmitFiles fuzz_files(const GString *input);
/* The length of text 0. */
gsize fuzz_first_length(const GString *input);
