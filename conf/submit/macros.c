/* The table of macros, and their expansion within the limits on depth, work and size. */
#include "conf/submit/macros.h"

#include <time.h>

#include "conf/attributes.h"
#include "conf/classad/name.h"
#include "conf/host.h"
#include "conf/refusal.h"
#include "conf/submit/functions.h"

/* Reading this many bytes is as much work as one reference. */
#define STEPS_PER_REFERENCE 8
#define BYTES_PER_REFERENCE 64
#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_."

static void macro_free(gpointer data)
{
    Macro *macro = data;

    g_free(macro->name);
    g_free(macro->definition);
    g_free(macro);
}

void macros_init(Macros *macros, const SubmitSetup *setup)
{
    *macros = (Macros){
        .by_name = g_hash_table_new(name_hash, name_equal),
        .in_order = g_ptr_array_new_with_free_func(macro_free),
        .budget = setup->files.budget,
        .directory = g_strdup(setup->directory),
        .file_name = g_strdup(setup->file_name),
        .environment =
            setup->environment ? g_strdupv((char **)setup->environment) : g_new0(char *, 1),
        .now = setup->now,
        .cluster = setup->cluster,
    };
}

void macros_clear(Macros *macros)
{
    budget_hold(macros->budget, &macros->charged, 0, NULL);
    g_hash_table_unref(macros->by_name);
    g_ptr_array_unref(macros->in_order);
    g_free(macros->directory);
    g_free(macros->file_name);
    g_strfreev(macros->environment);
}

bool macro_name_is_valid(const char *name)
{
    return *name && !name[strspn(name, NAME_CHARACTERS)];
}

Macro *macros_find(const Macros *macros, const char *name)
{
    return g_hash_table_lookup(macros->by_name, name);
}

static int account(Macros *macros, gsize added, gsize freed, GError **error)
{
    macros->defined_bytes += added - freed;
    if (macros->defined_bytes > SUBMIT_DEFINED_MAX)
        return refuse(error, EFBIG, "the macros hold more than %d bytes", SUBMIT_DEFINED_MAX);
    return budget_hold(macros->budget, &macros->charged,
                       macros->defined_bytes + macros->in_order->len * sizeof(Macro), error);
}

int macros_declare(Macros *macros, const char *name, Place place, Macro **macro, GError **error)
{
    *macro = macros_find(macros, name);
    if (!*macro) {
        *macro = g_new0(Macro, 1);
        (*macro)->name = g_strdup(name);
        g_ptr_array_add(macros->in_order, *macro);
        g_hash_table_insert(macros->by_name, (*macro)->name, *macro);
        macros->defined_bytes += strlen(name);
    }
    (*macro)->place = place;
    if (!macro_name_is_valid(name))
        return refuse(error, EINVAL, "\"%.80s\" is no name: use letters, digits, _ and .", name);
    if (macros->in_order->len > SUBMIT_MACROS_MAX)
        return refuse(error, EFBIG, "more than %d names are defined", SUBMIT_MACROS_MAX);
    return account(macros, 0, 0, error);
}

static int charge(Macros *macros, gsize bytes, GError **error)
{
    macros->work += 1 + bytes / BYTES_PER_REFERENCE;
    if (macros->work > SUBMIT_REFERENCES_MAX)
        return refuse(error, EFBIG, "this takes more than %d macro expansions",
                      SUBMIT_REFERENCES_MAX);
    return 0;
}

/* The parenthesis that closes the one at `open`, or else the end of the text. */
static const char *closing(const char *open)
{
    guint depth = 0;

    for (; *open; open++) {
        depth += *open == '(';
        if (*open == ')' && --depth == 0)
            break;
    }
    return open;
}

static int replace_self(Macros *macros, const Macro *macro, const char *text, GString *out,
                        GError **error)
{
    gsize length = strlen(macro->name);

    for (const char *start; (start = strstr(text, "$("));) {
        bool is_self = g_ascii_strncasecmp(start + 2, macro->name, length) == 0 &&
                       (start[2 + length] == ')' || start[2 + length] == ':') &&
                       (start == text || start[-1] != '$');
        const char *end = is_self ? closing(start + 1) : start + 2;
        int result = is_self ? charge(macros, (gsize)(end - start), error) : 0;

        if (result < 0)
            return result;
        if (!is_self || !*end) {
            g_string_append_len(out, text, start + 2 - text);
            text = start + 2;
            continue;
        }
        g_string_append_len(out, text, start - text);
        if (macro->definition && *macro->definition)
            g_string_append(out, macro->definition);
        else if (start[2 + length] == ':')
            g_string_append_len(out, start + 3 + length, end - (start + 3 + length));
        if (out->len > SUBMIT_LINE_MAX)
            return refuse(error, EFBIG, "%s grows past %d bytes", macro->name, SUBMIT_LINE_MAX);
        text = end + 1;
    }
    g_string_append(out, text);
    return 0;
}

int macros_define(Macros *macros, const char *name, const char *definition, Place place,
                  GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    Macro *macro;
    int result = macros_declare(macros, name, place, &macro, error);

    if (result == 0)
        result = replace_self(macros, macro, definition, value, error);
    if (result == 0)
        result =
            account(macros, value->len, macro->definition ? strlen(macro->definition) : 0, error);
    if (result < 0)
        return result;
    g_free(macro->definition);
    macro->definition = g_strdup(value->str);
    return 0;
}

const char *macros_value(Macros *macros, const Macro *macro)
{
    if (!macro->item)
        return macro->definition ? macro->definition : "";
    macros->varied = true;
    return macro->item;
}

static char *job_macro(const Macros *macros, const char *name)
{
    if (name_equal(name, "Process") || name_equal(name, ATTR_ProcId))
        return g_strdup_printf("%u", macros->proc);
    if (name_equal(name, "Step"))
        return g_strdup_printf("%u", macros->step);
    if (name_equal(name, "ItemIndex") || name_equal(name, "Row"))
        return g_strdup_printf("%u", macros->item_index);
    if (name_equal(name, ATTR_JobId))
        return g_strdup_printf("%u.%u", macros->cluster, macros->proc);
    return NULL;
}

static char *date_macro(const Macros *macros, const char *name)
{
    time_t now = macros->now;
    struct tm date;

    if (name_equal(name, "SUBMIT_TIME"))
        return g_strdup_printf("%" G_GINT64_FORMAT, macros->now);
    if (name_equal(name, "YEAR") && localtime_r(&now, &date))
        return g_strdup_printf("%d", date.tm_year + 1900);
    if (name_equal(name, "MONTH") && localtime_r(&now, &date))
        return g_strdup_printf("%02d", date.tm_mon + 1);
    if (name_equal(name, "DAY") && localtime_r(&now, &date))
        return g_strdup_printf("%02d", date.tm_mday);
    return NULL;
}

static char *cluster_macro(const Macros *macros, const char *name)
{
    static const char *const constants[][2] = {
        {"DOLLAR", "$"}, {"IsLinux", "1"}, {"IsWindows", "0"}};
    static const char *const of_host[] = {"Arch", "OpSys", "OpSysAndVer", "OpSysMajorVer",
                                          "OpSysVer"};

    if (name_equal(name, "Cluster") || name_equal(name, ATTR_ClusterId))
        return g_strdup_printf("%u", macros->cluster);
    if (name_equal(name, "SUBMIT_FILE") && macros->file_name)
        return g_strdup(macros->file_name);
    for (gsize i = 0; i < G_N_ELEMENTS(of_host); i++) {
        const Expr *fact = name_equal(name, of_host[i]) ? ad_get(host_ad(), name) : NULL;
        if (fact)
            return expr_string(fact) ? g_strdup(expr_string(fact)) : expr_text(fact);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(constants); i++)
        if (name_equal(name, constants[i][0]))
            return g_strdup(constants[i][1]);
    return date_macro(macros, name);
}

int macros_lookup(Macros *macros, const char *name, char **value, GError **error)
{
    static const char *const synonyms[][2] = {{"request_cpus", ATTR_RequestCpus},
                                              {"request_memory", ATTR_RequestMemory},
                                              {"VM_VCPUS", "request_cpus"},
                                              {"VM_MEMORY", "request_memory"}};
    Macro *macro = macros_find(macros, name);

    if (macro && (macro->item || macro->definition)) {
        macro->referenced = true;
        return macros_expand(macros, macros_value(macros, macro), value, error);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (name_equal(name, synonyms[i][0]))
            return macros_lookup(macros, synonyms[i][1], value, error);
    *value = job_macro(macros, name);
    if (*value)
        macros->varied = true;
    else
        *value = cluster_macro(macros, name);
    return 0;
}

/* `name` or `name:default`, where the name may itself be made of macros. `*value` stays NULL if
 * this is no reference, such as a shell's $(date +%s). */
static int expand_reference(Macros *macros, char *body, char **value, GError **error)
{
    g_autofree char *name = NULL;
    g_autofree char *found = NULL;
    char *colon = body;

    while (*colon && *colon != ':') {
        colon = *colon == '(' ? (char *)closing(colon) : colon;
        colon += *colon != '\0';
    }
    const char *fallback = *colon ? colon + 1 : "";
    *colon = '\0';

    int result = macros_expand(macros, body, &name, error);
    if (result < 0 || (*name && !macro_name_is_valid(name)))
        return result;
    result = macros_lookup(macros, name, &found, error);
    if (result == 0 && !(found && *found))
        return macros_expand(macros, fallback, value, error);
    *value = g_steal_pointer(&found);
    return result;
}

/* Moves `*cursor` past the $ that it points at, and whatever that introduces. */
static int expand_dollar(Macros *macros, const char **cursor, GString *out, GError **error)
{
    const char *start = *cursor + 1;
    const char *open = start + strspn(start, G_CSET_A_2_Z G_CSET_a_2_z "_");
    const char *close = *open == '(' ? closing(open) : open;
    g_autofree char *value = NULL;
    int result = charge(macros, (gsize)(close - start), error);

    if (result == 0 && *open == '(' && *close) {
        g_autofree char *function = g_strndup(start, (gsize)(open - start));
        g_autofree char *body = g_strndup(open + 1, (gsize)(close - open - 1));
        result = *function ? macros_call(macros, function, body, &value, error)
                           : expand_reference(macros, body, &value, error);
    }
    g_string_append(out, value ? value : "$");
    *cursor = value ? close + 1 : start;
    return result;
}

static int expand_into(Macros *macros, const char *text, GString *out, GError **error)
{
    int result = 0;

    while (result == 0 && *text) {
        gsize plain = strcspn(text, "$");

        if (plain == 0 && text[1] == '$') {
            macros->match_time |= text[2] == '(';
            plain = 2;
        }
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        result = plain ? charge(macros, plain, error) : expand_dollar(macros, &text, out, error);
        if (result == 0 && out->len > SUBMIT_VALUE_MAX)
            result = refuse(error, EFBIG, "the value is longer than %d bytes", SUBMIT_VALUE_MAX);
    }
    return result;
}

int macros_expand(Macros *macros, const char *text, char **expanded, GError **error)
{
    *expanded = NULL;
    if (macros->depth >= SUBMIT_NESTING_MAX) {
        refuse_with_cure(error, EFBIG, "look for macros that are defined by each other",
                         "macros are nested more than %d deep", SUBMIT_NESTING_MAX);
        return -EFBIG;
    }

    GString *out = g_string_new(NULL);
    macros->depth++;
    int result = expand_into(macros, text, out, error);
    macros->depth--;
    *expanded = g_string_free(out, result < 0);
    return result;
}

int macros_evaluate(Macros *macros, const char *text, Value *value, GError **error)
{
    g_autoptr(Expr) expr = NULL;
    int result = expr_parse(text, &expr, error);
    gsize steps = 0;

    if (result == 0)
        *value = expr_eval_counted(expr, NULL, NULL, macros->now, &steps);
    macros->work += steps / STEPS_PER_REFERENCE;
    return result;
}

int macros_evaluate_int(Macros *macros, const char *text, gint64 *number, GError **error)
{
    g_auto(Value) value = {0};
    double real;

    *number = 0;
    if (macros_evaluate(macros, text, &value, NULL) < 0 || !value_as_real(&value, &real) ||
        (value.type == VALUE_REAL && !(ABS(real) < 0x1p63)))
        return refuse(error, EINVAL, "\"%.80s\" does not give a whole number", text);
    *number = value.type == VALUE_INT ? value.integer : (gint64)real;
    return 0;
}
