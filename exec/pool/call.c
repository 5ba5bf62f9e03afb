/* Running an engine's commands. */
#include "exec/pool/engine.h"

#define OUTPUT_BYTES_MAX (256 << 20)

int engine_run(EngineCall *call, const char *const *argv, char **output, GError **error)
{
    g_autofree char *unwanted = NULL;

    return user_file_run(call->files, "/", argv, OUTPUT_BYTES_MAX, output ? output : &unwanted,
                         NULL, error);
}
