/* Tells the kinds of statement apart, and carries them out. */
#include "conf/submit/script.h"

#include "conf/refusal.h"
#include "conf/text.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Script, script_clear)

void script_init(Script *script, Reading *reading, const char *name, bool numbered)
{
    *script = (Script){.reading = reading, .block = g_string_new(NULL)};
    source_init(&script->source, name, numbered);
}

void script_clear(Script *script)
{
    source_clear(&script->source);
    g_free(script->block_name);
    g_free(script->block_end);
    g_string_free(script->block, TRUE);
}

static int run_without_queue(Script *script, GError **error)
{
    const char *queue;
    int result = script_run(script, &queue, error);

    if (result <= 0)
        return result;
    result = refuse(error, EINVAL, "`queue` belongs in the description itself");
    return place_blame(script->source.place, result, error);
}

int script_run_lines(Reading *reading, char **lines, GError **error)
{
    int result = 0;

    for (; result == 0 && lines && *lines; lines++) {
        g_autofree char *name = g_strdup_printf("\"%.60s\"", *lines);
        g_auto(Script) script;

        script_init(&script, reading, g_string_chunk_insert_const(reading->file_names, name),
                    false);
        source_feed(&script.source, *lines, strlen(*lines));
        script.source.ended = true;
        result = run_without_queue(&script, error);
    }
    return result;
}

/* `options` may have `ifexist` and `command`. `into FILE` only saves HTCondor a second run. */
static int include(Script *script, const char *options, char *name, GError **error)
{
    Reading *reading = script->reading;
    g_autoptr(GError) problem = NULL;
    const char *after_optional = after_keyword(options, "ifexist");
    const char *after_command = after_keyword(after_optional ? after_optional : options, "command");
    bool is_command = take_pipe_mark(name) || after_command;

    options = after_command ? after_command : after_optional ? after_optional : options;
    if (*options && !(after_command && after_keyword(options, "into")))
        return refuse(error, EINVAL, "`include` takes `ifexist` or `command`, not \"%.80s\"",
                      options);
    if (script->include_depth >= SUBMIT_INCLUDE_DEPTH_MAX)
        return refuse_with_cure(error, EFBIG, "look for a file that includes itself",
                                "includes are nested more than %d deep", SUBMIT_INCLUDE_DEPTH_MAX);
    if (++reading->includes > SUBMIT_INCLUDES_MAX)
        return refuse(error, EFBIG, "there are more than %d includes", SUBMIT_INCLUDES_MAX);

    g_auto(Script) inner;
    script_init(&inner, reading, g_string_chunk_insert_const(reading->file_names, name), true);
    inner.include_depth = script->include_depth + 1;
    int result = reading_load(reading, name, is_command, &inner.source, &problem);
    if (result == -ENOENT && after_optional)
        return 0;
    if (result == 0)
        return run_without_queue(&inner, error);
    g_propagate_error(error, g_steal_pointer(&problem));
    return result;
}

/* `keyword options : text` */
static int read_directive(Script *script, const char *keyword, const char *text, GError **error)
{
    g_autofree char *expanded = NULL;
    const char *options = after_keyword(keyword, "include");
    int result = macros_expand(&script->reading->macros, text, &expanded, error);

    if (result < 0)
        return result;
    if (options)
        return include(script, options, g_strstrip(expanded), error);
    if (after_keyword(keyword, "error"))
        return refuse(error, EINVAL, "%.400s", expanded);
    if (after_keyword(keyword, "use"))
        return refuse(error, EINVAL, "there are no templates here for `%.80s`", keyword);
    if (!after_keyword(keyword, "warning"))
        return refuse(error, EINVAL, "\"%.80s\" needs = after it, not a colon", keyword);
    reading_warn(script->reading, script->source.place, "%s", expanded);
    return 0;
}

static int define(Script *script, const char *key, const char *value, Place place, GError **error)
{
    Macros *macros = &script->reading->macros;
    g_autofree char *expanded = NULL;
    int result = macros_expand(macros, key, &expanded, error);

    if (result < 0)
        return result;
    g_autofree char *name =
        *expanded == '+' ? g_strconcat(CUSTOM_PREFIX, expanded + 1, NULL) : g_strdup(expanded);
    return macros_define(macros, name, value, place, error);
}

static int read_block_line(Script *script, const char *line, GError **error)
{
    if (strcmp(line, script->block_end) == 0) {
        g_autofree char *name = g_steal_pointer(&script->block_name);
        g_clear_pointer(&script->block_end, g_free);
        return define(script, name, script->block->str, script->block_place, error);
    }
    g_string_append_printf(script->block, "%s%s", script->block->len ? "\n" : "", line);
    if (script->block->len > SUBMIT_LINE_MAX)
        return refuse(error, EFBIG, "%.80s is longer than %d bytes", script->block_name,
                      SUBMIT_LINE_MAX);
    return 0;
}

static int read_statement(Script *script, const char *line, GError **error)
{
    const char *sign = line + strcspn(line, "=:");

    if (!*sign)
        return refuse(error, EINVAL, "\"%.80s\" is neither `name = value` nor a statement", line);

    bool opens_block = *sign == '=' && sign > line && sign[-1] == '@';
    g_autofree char *before = g_strndup(line, (gsize)(sign - line) - opens_block);
    g_autofree char *key = text_trimmed(before);
    g_autofree char *value = text_trimmed(sign + 1);

    if (*sign == ':')
        return read_directive(script, key, value, error);
    if (!opens_block)
        return define(script, key, value, script->source.place, error);
    script->block_name = g_steal_pointer(&key);
    script->block_end = g_strconcat("@", value, NULL);
    script->block_place = script->source.place;
    g_string_truncate(script->block, 0);
    return 0;
}

static int read_line(Script *script, const char *line, const char **queue, GError **error)
{
    Macros *macros = &script->reading->macros;

    macros->work = 0;
    if (script->block_name)
        return read_block_line(script, line, error);

    int result = conditions_filter(&script->conditions, macros, line, error);
    if (result != 0)
        return MIN(result, 0);
    *queue = after_keyword(line, "queue");
    return *queue ? 1 : read_statement(script, line, error);
}

int script_run(Script *script, const char **queue, GError **error)
{
    const char *line;
    int result;

    while ((result = source_next(&script->source, &line, error)) > 0) {
        result = read_line(script, line, queue, error);
        if (result != 0)
            return place_blame(script->source.place, result, error);
    }
    if (result < 0 || !script->source.ended)
        return result;
    if (script->block_name) {
        result = refuse(error, EINVAL, "no line says %.80s", script->block_end);
        return place_blame(script->block_place, result, error);
    }
    if (script->conditions.depth > 0)
        reading_warn(script->reading, script->source.place, "an `if` has no `endif`");
    return 0;
}
