/* The forms for scripts that condor_q, condor_history and condor_status share: -long, -json,
 * -autoformat and -format. */
#pragma once

#include "conf/classad/classad.h"
#include "fs/clients/htcondor/tool.h"

typedef struct {
    bool is_long, is_json;
    const char *attributes;
    GString *modifiers; /* of -autoformat */
    GPtrArray *fields;
} Output;

Output output_new(void);
void output_clear(Output *output);

int flag_autoformat(FlagUse *use, void *output, GError **error);
int flag_format(FlagUse *use, void *output, GError **error);

/* clang-format off */
#define OUTPUT_FLAGS(output)                                                                       \
    {"long", 1, "", flag_switch, &(output).is_long},                                               \
    {"json", 2, "", flag_switch, &(output).is_json},                                               \
    {"attributes", 2, "NAME,...", flag_text, &(output).attributes},                                \
    {"af", 2, "[:jlhVr,tng] EXPR...", flag_autoformat, &(output)},                                 \
    {"autoformat", 5, "[:jlhVr,tng] EXPR...", flag_autoformat, &(output)},                         \
    {"format", 1, "FORMAT EXPR", flag_format, &(output)},                                          \
    {"wide", 1, "[:WIDTH]", flag_always_so, NULL}
/* clang-format on */

bool output_is_chosen(const Output *output);
void output_print(const Output *output, const GPtrArray *ads);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)
