#include "common/config/modes.h"

#include "common/sys/hash.h"

#include <string.h>

uint64_t config_hash_add(uint64_t hash, const struct config_value *value)
{
    if ((value->key == KEY_MODE && value->number == RACEGUARD_AUDIT) || value->key == KEY_LEVEL ||
        value->key == KEY_QUIET)
        return hash;
    return hash_bytes(hash + value->key, value->text, strlen(value->text));
}

static void add_link_glob(struct exemptions *list, const char *glob, size_t length)
{
    length = config_glob_length(glob, length);
    memcpy(list->links + list->links_length, glob, length);
    list->links_length += length + 1;
}

bool exemptions_add(struct exemptions *list, const struct config_value *value)
{
    size_t size = strlen(value->text) + 1;
    if (value->key == KEY_TRUST) {
        const char *accounts = value->text;
        for (uint32_t uid; list->uid_count < MAX_UIDS && config_next_account(&accounts, &uid);)
            list->uids[list->uid_count++] = uid;
        return !*accounts;
    }
    if (value->key == KEY_LINK && list->links_length + size < LIST_SIZE) {
        add_link_glob(list, value->text, value->number);
        add_link_glob(list, value->target, strlen(value->target));
        return true;
    }
    if (value->key == KEY_ALLOW && list->globs_length + size < LIST_SIZE) {
        memcpy(list->globs + list->globs_length, value->text, size);
        list->globs_length += size;
        return true;
    }
    return false;
}
