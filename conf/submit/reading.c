/* Files, commands and warnings on behalf of a reader. */
#include "conf/submit/reading.h"

#include "conf/refusal.h"
#include "conf/text.h"

#define WARNINGS_MAX 20
#define WARNING_BYTES_MAX 400

void reading_init(Reading *reading, const SubmitSetup *setup)
{
    *reading = (Reading){
        .files = setup->files,
        .for_pool = setup->for_pool,
        .file_names = g_string_chunk_new(256),
        .warnings = g_string_new(NULL),
    };
    macros_init(&reading->macros, setup);
}

void reading_clear(Reading *reading)
{
    macros_clear(&reading->macros);
    g_string_chunk_free(reading->file_names);
    g_string_free(reading->warnings, TRUE);
}

int reading_count(Reading *reading, gsize length, GError **error)
{
    if (length > SUBMIT_TEXT_MAX - reading->text_bytes)
        return refuse(error, EFBIG, "the description and its files have more than %d bytes",
                      SUBMIT_TEXT_MAX);
    reading->text_bytes += length;
    return 0;
}

static int refuse_files(const char *name, GError **error)
{
    return refuse(error, EINVAL, "no files or commands can be used here, so not \"%.200s\"", name);
}

int reading_load(Reading *reading, const char *name, bool is_command, Source *source,
                 GError **error)
{
    const SubmitFiles *files = &reading->files;
    const char *directory = reading->macros.directory;
    gsize most = SUBMIT_TEXT_MAX - reading->text_bytes;
    g_autofree char *path = path_from(directory, name);
    g_autofree char *text = NULL;
    g_auto(GStrv) argv = NULL;
    gsize length = 0;

    if (!*name)
        return refuse(error, EINVAL, "no %s is named", is_command ? "command" : "file");
    if (is_command ? !files->run : !files->read)
        return refuse_files(name, error);
    if (is_command && !g_shell_parse_argv(name, NULL, &argv, NULL))
        return refuse(error, EINVAL, "a quote is not closed in the command: %.200s", name);

    int result = is_command ? files->run(files->data, directory, (const char *const *)argv, most,
                                         &text, &length, error)
                            : files->read(files->data, path, most, &text, &length, error);
    if (result < 0)
        return result;
    source_feed(source, text, length);
    source->ended = true;
    return reading_count(reading, length, error);
}

int reading_glob(Reading *reading, const char *pattern, char ***paths, GError **error)
{
    if (!reading->files.glob)
        return refuse_files(pattern, error);
    return reading->files.glob(reading->files.data, reading->macros.directory, pattern, paths,
                               error);
}

bool reading_can_warn(const Reading *reading)
{
    return reading->warning_count <= WARNINGS_MAX;
}

void reading_warn(Reading *reading, Place place, const char *format, ...)
{
    char message[WARNING_BYTES_MAX];
    va_list arguments;

    if (!reading_can_warn(reading))
        return;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    g_autofree char *where = place_text(place);
    g_autofree char *line = g_strdup_printf("%.200s: %s", where, message);
    if (strstr(reading->warnings->str, g_strdelimit(line, "\n", ' ')))
        return;
    if (reading->warning_count++ > 0)
        g_string_append_c(reading->warnings, '\n');
    g_string_append(reading->warnings,
                    reading_can_warn(reading) ? line : "further warnings are left out");
}

bool take_pipe_mark(char *name)
{
    if (!g_str_has_suffix(name, "|"))
        return false;
    name[strlen(name) - 1] = '\0';
    g_strchomp(name);
    return true;
}
