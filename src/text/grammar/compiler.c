#include "text/grammar/compiler.h"

enum { MAX_STEPS = 1 << 25, MAX_PLACE = 200 };

ingot_status compiler_spend(struct compiler *compiler, size_t steps)
{
    compiler->steps += steps;
    return compiler->steps <= MAX_STEPS
               ? INGOT_OK
               : FAIL(compiler->err, INGOT_UNSUPPORTED,
                      "the schema is too complex: its choices and patterns take more than %d steps to combine",
                      MAX_STEPS);
}

static void release(void *value)
{
    json_decref(value);
}

ingot_status compiler_keep(struct compiler *compiler, json_t *value)
{
    return value && arena_adopt(compiler->arena, value, release) ? compiler_spend(compiler, 16 * STEPS_OF_A_KEYWORD)
                                                                 : FAIL_NO_MEMORY(compiler->err);
}

void *compiler_recall(const json_t *known, const void *key, size_t length)
{
    return (void *)(intptr_t)json_integer_value(json_object_getn(known, key, length));
}

ingot_status compiler_remember(struct compiler *compiler, json_t *known, const void *key, size_t length, void *thing)
{
    return json_object_setn_new_nocheck(known, key, length, json_integer((intptr_t)thing)) == 0
               ? compiler_spend(compiler, 4 * STEPS_OF_A_KEYWORD + length / 2)
               : FAIL_NO_MEMORY(compiler->err);
}

/* Extends `place`, which has `length` bytes, with the way from `from` to `wanted`. False if there is none that fits. */
static bool find_place(json_t *from, const json_t *wanted, char place[MAX_PLACE], size_t length)
{
    if (from == wanted || length >= MAX_PLACE)
        return length < MAX_PLACE;
    const char *key;
    size_t index;
    json_t *member;
    json_object_foreach (from, key, member)
        if (find_place(member, wanted, place,
                       length + (size_t)snprintf(place + length, MAX_PLACE - length, "/%s", key)))
            return true;
    json_array_foreach (from, index, member)
        if (find_place(member, wanted, place,
                       length + (size_t)snprintf(place + length, MAX_PLACE - length, "/%zu", index)))
            return true;
    return false;
}

ingot_status compiler_refuse(struct compiler *compiler, const json_t *schema, const char *keyword, const char *reason)
{
    if (compiler->is_lenient)
        return INGOT_OK;
    char place[MAX_PLACE] = " at #";
    bool is_found = find_place(compiler->root, schema, place, strlen(place));
    return FAIL(compiler->err, INGOT_UNSUPPORTED, "the schema's \"%s\"%s cannot be enforced%s%s", keyword,
                is_found ? place : "", reason ? ": " : "", reason ? reason : "");
}
