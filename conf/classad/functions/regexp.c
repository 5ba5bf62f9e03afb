/* Regular expressions, by PCRE2.
 *
 * PCRE2's own match limit starts afresh at each position of the subject, and does not count the
 * bytes that one item scans. So a callout before every item charges the evaluation as well. */
#include "conf/classad/bounds.h"
#include "conf/classad/functions/function.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MAX_HEAP_KIB 8192
#define STEPS_PER_COMPILATION 50
#define STEPS_PER_PATTERN_BYTE 4
/* For memchr() and memcpy(), which are far quicker than a loop over bytes. */
#define BULK_BYTES_PER_STEP 512

typedef struct {
    Evaluation *evaluation;
    const char *pattern;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    guint32 back_references;
    gsize frame_bytes;
    gsize position; /* at the last callout */
} Regexp;

static void regexp_clear(Regexp *regexp)
{
    pcre2_match_context_free(regexp->context);
    pcre2_match_data_free(regexp->match);
    pcre2_code_free(regexp->code);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Regexp, regexp_clear)

/* How far the next item may read and then fail, which no later callout would show. */
static gsize unseen_bytes(const Regexp *regexp, const pcre2_callout_block *block)
{
    const char *item = regexp->pattern + block->pattern_position;
    const char *repeat = memrchr(item, '{', block->next_item_length);
    gsize left = block->subject_length - block->current_position;

    if (regexp->back_references && (*item == '\\' || *item == '('))
        return left;
    return repeat ? MIN(left, strtoul(repeat + 1, NULL, 10)) : 0;
}

static int charge_item(pcre2_callout_block *block, void *data)
{
    Regexp *regexp = data;
    gsize at = block->current_position;
    gsize scanned = at > regexp->position ? at - regexp->position : 0;

    regexp->position = at;
    spend(regexp->evaluation, 1 + regexp->frame_bytes / BULK_BYTES_PER_STEP);
    return spend_bytes(regexp->evaluation,
                       scanned + block->next_item_length + unseen_bytes(regexp, block))
               ? 0
               : PCRE2_ERROR_MATCHLIMIT;
}

static bool has_option(const char *options, char letter)
{
    return strchr(options, letter) || strchr(options, g_ascii_toupper(letter));
}

/* Its code is NULL if the pattern is wrong. */
static Regexp regexp_compile(Evaluation *evaluation, const char *pattern, const char *options)
{
    Regexp regexp = {.evaluation = evaluation, .pattern = pattern};
    /* Unicode classes and the search for possessive repeats can take seconds to compile. */
    guint32 flags = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_UTF | PCRE2_NEVER_UCP | PCRE2_NO_AUTO_POSSESS |
                    (has_option(options, 'i') ? PCRE2_CASELESS : 0) |
                    (has_option(options, 'm') ? PCRE2_MULTILINE : 0) |
                    (has_option(options, 's') ? PCRE2_DOTALL : 0) |
                    (has_option(options, 'x') ? PCRE2_EXTENDED : 0);
    gsize length = strlen(pattern), offset, code_bytes;
    int problem;

    if (spend(evaluation, STEPS_PER_COMPILATION + STEPS_PER_PATTERN_BYTE * length))
        regexp.code = pcre2_compile((PCRE2_SPTR)pattern, length, flags, &problem, &offset, NULL);
    if (!regexp.code)
        return regexp;
    pcre2_pattern_info(regexp.code, PCRE2_INFO_BACKREFMAX, &regexp.back_references);
    pcre2_pattern_info(regexp.code, PCRE2_INFO_FRAMESIZE, &regexp.frame_bytes);
    pcre2_pattern_info(regexp.code, PCRE2_INFO_SIZE, &code_bytes);
    spend_bytes(evaluation, code_bytes);
    regexp.match = pcre2_match_data_create_from_pattern(regexp.code, NULL);
    regexp.context = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(regexp.context, EVAL_MAX_STEPS);
    pcre2_set_heap_limit(regexp.context, MAX_HEAP_KIB);
    return regexp;
}

/* One more than the last group that matched; 0 for no match; negative when over a limit. */
static int regexp_search(Regexp *regexp, const char *subject, gsize length, gsize start)
{
    regexp->position = start;
    pcre2_set_callout(regexp->context, charge_item, regexp);
    if (!spend(regexp->evaluation, 2 + (length - start) / BULK_BYTES_PER_STEP))
        return -1;
    int groups = pcre2_match(regexp->code, (PCRE2_SPTR)subject, length, start, 0, regexp->match,
                             regexp->context);
    if (groups < 0 && groups != PCRE2_ERROR_NOMATCH)
        abandon(regexp->evaluation);
    return groups == PCRE2_ERROR_NOMATCH ? 0 : groups;
}

Value regexp_search_list(Evaluation *evaluation, const char *pattern, const char *options,
                         const Value *list)
{
    g_auto(Regexp) regexp = regexp_compile(evaluation, pattern, options);
    Value otherwise = value_bool(false);

    if (!regexp.code)
        return ERROR_VALUE;
    for (guint i = 0; i < list->list->count; i++) {
        g_auto(Value) item = evaluate_item(evaluation, list, i);

        if (item.type == VALUE_UNDEFINED)
            otherwise = UNDEFINED_VALUE;
        else if (item.type != VALUE_STRING)
            return ERROR_VALUE;
        else if (regexp_search(&regexp, item.string, strlen(item.string), 0) > 0)
            return value_bool(true);
    }
    return otherwise;
}

static Value matches(const Call *call)
{
    g_auto(Value) list = value_new_list(1);

    list.list->items[0] = value_steal(&call->args[1]);
    return regexp_search_list(call->evaluation, call->args[0].string, optional_string(call, 2, ""),
                              &list);
}

static Value any_matches(const Call *call)
{
    if (call->args[0].type != VALUE_STRING || call->args[1].type != VALUE_LIST ||
        !optional_string(call, 2, call->count == 2 ? "" : NULL))
        return ERROR_VALUE;
    return regexp_search_list(call->evaluation, call->args[0].string, optional_string(call, 2, ""),
                              &call->args[1]);
}

/* False if the template names a group beyond the last that matched. */
static bool append_replacement(const Regexp *regexp, int groups, const char *subject,
                               const char *template, GString *out)
{
    const gsize *bounds = pcre2_get_ovector_pointer(regexp->match);

    if (!spend(regexp->evaluation, strlen(template)))
        return false;
    for (const char *c = template; *c; c++) {
        if (*c != '\\' || !g_ascii_isdigit(c[1])) {
            g_string_append_c(out, *c);
            continue;
        }
        int group = *++c - '0';
        if (group >= groups)
            return false;
        gsize start = bounds[2 * group], end = bounds[2 * group + 1];
        if (end > start && spend_bytes(regexp->evaluation, end - start))
            g_string_append_len(out, subject + start, (gssize)(end - start));
    }
    return true;
}

enum {
    KEEP_UNMATCHED = 1,
    EVERY_MATCH = 2
};

static Value substitute(const Call *call)
{
    const char *subject = call->args[1].string, *options = optional_string(call, 3, "");
    bool keep = call->variant & KEEP_UNMATCHED || has_option(options, 'f');
    bool every = call->variant & EVERY_MATCH || strchr(options, 'g');
    g_auto(Regexp) regexp = regexp_compile(call->evaluation, call->args[0].string, options);
    g_autoptr(GString) out = g_string_new(NULL);
    gsize length = strlen(subject), copied = 0, start = 0;
    int groups;

    if (!regexp.code)
        return ERROR_VALUE;
    while (start <= length && (groups = regexp_search(&regexp, subject, length, start)) > 0) {
        const gsize *bounds = pcre2_get_ovector_pointer(regexp.match);

        if (keep && bounds[0] > copied)
            g_string_append_len(out, subject + copied, (gssize)(bounds[0] - copied));
        if (!append_replacement(&regexp, groups, subject, call->args[2].string, out))
            return ERROR_VALUE;
        copied = bounds[1];
        start = bounds[1] > bounds[0] ? copied : copied + 1;
        if (!every)
            break;
    }
    return value_take_string(g_strconcat(out->str, keep ? subject + copied : "", NULL));
}

const Function regexp_functions[] = {
    {"regexp", matches, 2, 3, ERROR_WINS | STRINGS, 0},
    {"regexpMember", any_matches, 2, 3, ERROR_WINS, 0},
    {"regexps", substitute, 3, 4, ERROR_WINS | STRINGS, 0},
    {"replace", substitute, 3, 4, ERROR_WINS | STRINGS, KEEP_UNMATCHED},
    {"replaceAll", substitute, 3, 4, ERROR_WINS | STRINGS, KEEP_UNMATCHED | EVERY_MATCH},
    {0},
};
