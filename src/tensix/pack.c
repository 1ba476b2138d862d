#include "tensix/pack.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/conveyor.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/replacement.h"
#include "tensix/fusion.h"

enum { SEAL_BYTES = sizeof(uint64_t), SAMPLE_BYTES = 256 };

/* ---- Names and seals ---- */

/* A changed model has the same name, so that its pack is replaced and not left behind. */
static void name_pack(struct pack *pack, const struct plan *plan, const char *folder, uint32_t n_banks)
{
    if (!folder || !plan->origin)
        return;
    uint64_t name = hash_bytes(0, plan->origin, strlen(plan->origin));
    if (snprintf(pack->path, PATH_MAX, "%s/%016" PRIx64 "-%" PRIu32 "-banks.pack", folder, name, n_banks) >= PATH_MAX)
        pack->path[0] = '\0';
}

/* The build hashes the sources that decide a pack's bytes into TILING_VERSION. A sample of each tensor guards against
 * file systems whose times are coarse. */
static uint64_t key_of(const struct plan *plan, uint32_t n_banks)
{
    uint64_t whole[] = {TILING_VERSION, plan->stamp, plan->n_ops, n_banks};
    uint64_t key = hash_bytes(0, whole, sizeof whole);
    for (uint32_t op = 0; op < plan->n_ops; op++) {
        const struct tensor *weight = plan->ops[op].weight;
        if (!is_product(&plan->ops[op]))
            continue;
        uint32_t shape[] = {op, weight->type, weight->rows, weight->columns};
        key = hash_bytes(key, shape, sizeof shape);
        key = hash_bytes(key, weight->name, strlen(weight->name));
        key = hash_bytes(key, tensor_row(weight, 0), MIN(tensor_row_bytes(weight), SAMPLE_BYTES));
    }
    return key;
}

/* The encoding is the one that storage settled on, which depends on how ops were joined. */
static uint64_t seed_of(const struct pack *pack, size_t index)
{
    const struct parcel *parcel = &pack->parcels.list[index];
    const struct encoding *encoding = &pack->parcels.storage->ops[parcel->op].encoding;
    return hash_bytes(hash_bytes(pack->key, parcel, sizeof *parcel), encoding, sizeof *encoding);
}

/* ---- Reading ---- */

/* Read, not mapped: what is checked is then what is sent, and a failing disk raises no signal. */
static bool read_record(int descriptor, uint64_t offset, uint64_t seed, void *data, size_t bytes)
{
    uint64_t seal;
    struct iovec parts[] = {{data, bytes}, {&seal, SEAL_BYTES}};
    return preadv(descriptor, parts, COUNT_OF(parts), (off_t)offset) == (ssize_t)(bytes + SEAL_BYTES) &&
           seal == hash_bytes(seed, data, bytes);
}

static bool read_encodings(struct pack *pack, uint32_t n_ops)
{
    if (pack->descriptor >= 0)
        close(pack->descriptor);
    pack->descriptor = open(pack->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t bytes = n_ops * sizeof *pack->encodings;
    struct encoding *found = pack->descriptor >= 0 ? malloc(bytes) : NULL;
    bool is_good = found && read_record(pack->descriptor, 0, pack->key, found, bytes);
    if (is_good) {
        memcpy(pack->encodings, found, bytes);
    } else if (pack->descriptor >= 0) {
        close(pack->descriptor);
        pack->descriptor = -1;
    }
    free(found);
    pack->is_bad = !is_good && access(pack->path, F_OK) == 0;
    return is_good;
}

ingot_status pack_open(const struct plan *plan, const char *folder, uint32_t n_banks, uint32_t threads,
                       bool values_matter, struct pack *pack, ingot_error *err)
{
    *pack = (struct pack){.descriptor = -1, .threads = threads};
    if (!(pack->encodings = calloc(plan->n_ops, sizeof *pack->encodings)))
        return FAIL_NO_MEMORY(err);
    name_pack(pack, plan, folder, n_banks);
    if (pack->path[0]) {
        pack->key = key_of(plan, n_banks);
        if (read_encodings(pack, plan->n_ops))
            return INGOT_OK;
    }
    return choose_encodings(plan, values_matter, threads, pack->encodings, err);
}

void pack_close(struct pack *pack)
{
    if (pack->descriptor >= 0)
        close(pack->descriptor);
    free(pack->encodings);
    free(pack->parcels.list);
    free(pack->offsets);
}

static bool is_packed(const struct pack *pack, size_t index)
{
    return is_product(&pack->parcels.plan->ops[pack->parcels.list[index].op]);
}

ingot_status pack_cut(struct pack *pack, const struct plan *plan, const struct storage *storage, ingot_error *err)
{
    TRY(parcels_cut(plan, storage, &pack->parcels, err));
    if (!(pack->offsets = calloc(pack->parcels.count + 1, sizeof *pack->offsets)))
        return FAIL_NO_MEMORY(err);
    pack->offsets[0] = plan->n_ops * sizeof *pack->encodings + SEAL_BYTES;
    for (size_t i = 0; i < pack->parcels.count; i++)
        pack->offsets[i + 1] =
            pack->offsets[i] + (is_packed(pack, i) ? parcel_bytes(&pack->parcels.list[i]) + SEAL_BYTES : 0);
    return INGOT_OK;
}

static bool read_parcel(struct pack *pack, size_t index, void *out)
{
    if (pack->descriptor < 0 || !is_packed(pack, index))
        return false;
    if (read_record(pack->descriptor, pack->offsets[index], seed_of(pack, index), out,
                    parcel_bytes(&pack->parcels.list[index])))
        return true;
    pack->is_bad = true;
    return false;
}

void pack_fetch(struct pack *pack, size_t index, uint8_t *out)
{
    if (!read_parcel(pack, index, out))
        parcels_tilize(&pack->parcels, index, out);
}

static void check_parcel(void *pack, size_t index, void *slot)
{
    (void)read_parcel(pack, index, slot);
}

/* ---- Writing ---- */

struct writer {
    struct pack *pack;
    struct replacement file;
};

static void make_record(void *context, size_t index, void *slot)
{
    struct pack *pack = ((struct writer *)context)->pack;
    if (!is_packed(pack, index))
        return;
    size_t bytes = parcel_bytes(&pack->parcels.list[index]);
    pack_fetch(pack, index, slot);
    uint64_t seal = hash_bytes(seed_of(pack, index), slot, bytes);
    memcpy((uint8_t *)slot + bytes, &seal, SEAL_BYTES);
}

static ingot_status append_record(void *context, size_t index, const void *slot, ingot_error *err)
{
    struct writer *writer = context;
    const uint64_t *offsets = writer->pack->offsets;
    return replacement_append(&writer->file, slot, offsets[index + 1] - offsets[index], err);
}

static ingot_status write_records(struct writer *writer, ingot_error *err)
{
    const struct pack *pack = writer->pack;
    size_t bytes = pack->offsets[0] - SEAL_BYTES;
    uint64_t seal = hash_bytes(pack->key, pack->encodings, bytes);
    TRY(replacement_start(&writer->file, pack->offsets[pack->parcels.count], err));
    TRY(replacement_append(&writer->file, pack->encodings, bytes, err));
    TRY(replacement_append(&writer->file, &seal, SEAL_BYTES, err));
    struct conveyor records = {pack->parcels.count, pack->parcels.largest_bytes + SEAL_BYTES, make_record,
                               append_record, writer};
    TRY(conveyor_run(&records, pack->threads, err));
    return replacement_commit(&writer->file, err);
}

ingot_pack_use pack_mend(struct pack *pack)
{
    if (!pack->is_bad)
        return pack->descriptor >= 0 ? INGOT_PACK_USED : INGOT_PACK_NONE;
    struct writer writer = {.pack = pack};
    bool is_mended =
        replacement_open(pack->path, false, &writer.file, NULL) == INGOT_OK && write_records(&writer, NULL) == INGOT_OK;
    replacement_close(&writer.file);
    return is_mended ? INGOT_PACK_REPLACED : INGOT_PACK_PASSED_OVER;
}

/* The file is looked at again, since another process may have written it while this one waited. */
static ingot_status write_unless_good(struct writer *writer, bool *was_good, ingot_error *err)
{
    struct pack *pack = writer->pack;
    struct conveyor checks = {pack->parcels.count, pack->parcels.largest_bytes, check_parcel, .context = pack};
    TRY(replacement_open(pack->path, true, &writer->file, err));
    if (read_encodings(pack, pack->parcels.plan->n_ops))
        TRY(conveyor_run(&checks, pack->threads, err));
    *was_good = pack->descriptor >= 0 && !pack->is_bad;
    return *was_good ? INGOT_OK : write_records(writer, err);
}

ingot_status pack_ensure(struct pack *pack, ingot_pack_info *info, ingot_error *err)
{
    if (!pack->path[0])
        return FAIL(err, INGOT_IO, "the path of the folder for packs is too long");
    *info = (ingot_pack_info){.bytes = pack->offsets[pack->parcels.count]};
    snprintf(info->path, sizeof info->path, "%s", pack->path);
    struct writer writer = {.pack = pack};
    ingot_status status = write_unless_good(&writer, &info->was_good, err);
    replacement_close(&writer.file);
    return status;
}
