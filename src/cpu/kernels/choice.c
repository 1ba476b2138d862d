#include <string.h>

#include "cpu/cpu.h"
#include "cpu/kernels/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

extern const struct kernels zen_kernels, avx512_bf16_kernels, avx512_kernels, avx_vnni_kernels, avx2_kernels;

/* F16C is older than AVX2, and every processor with these two has it. */
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/* Clang has no name for this one. */
static bool has_avx_vnni(void)
{
    unsigned features, unused;
    return has_avx2() && __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && features & bit_AVXVNNI;
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}

static bool has_avx512_bf16(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512bf16");
}

/* Its vector adders have ports of their own. Intel's share the multipliers' two, so pairs would only cost there. */
static bool is_zen(void)
{
    return has_avx512_bf16() && __builtin_cpu_is("amd");
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

extern const struct kernels neon_kernels;

static bool has_dot_products(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

extern const struct kernels portable_kernels;

static const struct instruction_set {
    const char *name;
    const struct kernels *kernels;
    bool (*is_present)(void); /* NULL if it always is */
} sets[] = {
#if defined(__x86_64__)
    {"zen", &zen_kernels, is_zen},           {"avx512-bf16", &avx512_bf16_kernels, has_avx512_bf16},
    {"avx512", &avx512_kernels, has_avx512}, {"avx-vnni", &avx_vnni_kernels, has_avx_vnni},
    {"avx2", &avx2_kernels, has_avx2},
#elif defined(__aarch64__)
    {"neon", &neon_kernels, has_dot_products},
#endif
    {"portable", &portable_kernels, NULL},
};

const char *instruction_set_at(size_t index)
{
    return index < COUNT_OF(sets) ? sets[index].name : NULL;
}

const struct kernels *kernels_for(const char *name)
{
    for (const struct instruction_set *set = sets; set < sets + COUNT_OF(sets); set++)
        if ((!name || strcmp(name, set->name) == 0) && (!set->is_present || set->is_present()))
            return set->kernels;
    return NULL;
}
