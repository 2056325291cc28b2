/* Rule `appeared`: a name that was missing is opened to create or truncate, and an entry is there.
 * It is refused if it is a symlink, a hard link, or an untrusted account's file.
 *
 * - A miss goes stale after a minute or a wait(), as a child may have made the entry. That does not
 *   hold in a set-id program or a world-writable directory, or for a stranger's link.
 * - A symlink that was there at the miss and still dangles has not appeared. If it is a trusted
 * link in a directory that is not exposed, its target is judged instead.
 * - In strict mode every entry is refused. An untrusted child can erase a miss from that mode's
 *   shared ring, but not from the private one. The above then holds for all but trusted links.
 */
#include "libraceguard-lite/rules/rules.h"

static struct verdict refuse(const char *reason, const struct found_entry *entry,
                             const struct facts *facts)
{
    struct verdict verdict = VERDICT(REFUSE, RULE_APPEARED, reason);
    for (int i = 0; i < facts->link_count; i++)
        if (entry->link_id && facts->links[i].id == entry->link_id)
            verdict.link = &facts->links[i];
    return verdict;
}

/* Workers under several accounts share logs and caches, and any of them may be the first. */
static bool is_shared_file(const struct found_entry *entry, const struct facts *facts)
{
    bool is_log = facts->appends_to_shared_file && !(entry->directory_mode & S_ISVTX);
    return (is_log || entry->was_seen) && S_ISREG(entry->mode) && !facts->misses->temp_name;
}

static const char *reason_to_refuse(const struct found_entry *entry, const struct facts *facts)
{
    if (entry->is_in_procfs)
        return NULL;
    if (S_ISLNK(entry->mode) && entry->ownership == OWNER_TRUSTED && facts->strict_mode)
        return NULL;
    if (S_ISLNK(entry->mode))
        return "a symlink appeared under a name that was missing";
    if (entry->has_second_link)
        return "a hard link appeared under a name that was missing";
    if (entry->ownership != OWNER_TRUSTED && entry->is_exposed && !is_shared_file(entry, facts))
        return "another user's file appeared under a name that was missing";
    return NULL;
}

static bool may_ignore_stale_misses(const struct found_entry *entry, const struct facts *facts)
{
    bool is_link = S_ISLNK(entry->mode) || entry->has_second_link;
    bool is_open_to_all =
        (entry->directory_mode & S_IWOTH) && (is_link || entry->ownership != OWNER_MAY_BE_MAPPED);
    return !facts->set_id && !is_open_to_all && (!is_link || entry->belongs_to_directorys_owner);
}

static bool is_link_from_before(const struct found_entry *entry, struct probe probe)
{
    bool was_there = entry->link_id && !(probe_link_bits(entry->link_id) & ~probe.links);
    return S_ISLNK(entry->mode) && (was_there || is_older(entry->changed, probe.time));
}

struct verdict appeared_judge(const struct facts *facts)
{
    if (!facts->misses || facts->creates_exclusively)
        return VERDICT(ALLOW, RULE_APPEARED);
    if (facts->misses->strict && facts->found_count)
        return refuse("an entry appeared under a name that was missing", facts->found, facts);

    struct probe probe = facts->misses->earliest;
    bool target_must_be_missing = false;
    for (int i = 0; i < facts->found_count; i++) {
        const struct found_entry *entry = &facts->found[i];
        const char *reason = "the name is a symlink, and its target appeared";
        if (!target_must_be_missing) {
            reason = reason_to_refuse(entry, facts);
            if (may_ignore_stale_misses(entry, facts))
                probe = facts->misses->earliest_fresh;
        }
        if (!reason || probe.time == NEVER)
            break;
        if (!is_link_from_before(entry, probe))
            return refuse(reason, entry, facts);
        target_must_be_missing |= entry->is_exposed || entry->ownership != OWNER_TRUSTED;
    }
    return VERDICT(DEPENDS_ON_ENTRY, RULE_APPEARED);
}
