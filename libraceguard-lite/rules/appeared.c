/* Rule `appeared`: a name that was missing is opened to create or truncate, and an entry is there.
 * The entry is refused if it is suspect and not excused.
 *
 * A symlink that was there at the probe and still dangles has not appeared. If it is a trusted link
 * in a directory that is not exposed, what has appeared at its target is judged in its place.
 *
 * In strict mode every entry is refused. Once another process has cleared the name there, which
 * an untrusted child can do at will, the rule above still holds for all but trusted symlinks.
 */
#include "libraceguard-lite/rules/rules.h"

static struct verdict object(const char *reason, const struct sighting *entry,
                             const struct facts *facts)
{
    struct verdict verdict = {reason, RULE_APPEARED, NULL};
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++)
        if (entry->mark && link->mark == entry->mark)
            verdict.link = link;
    return verdict;
}

/* Workers under several accounts append to one log, and any of them may be the first. */
static bool is_shared_log(const struct sighting *entry, const struct facts *facts)
{
    return facts->appends_to_shared_file && S_ISREG(entry->mode) &&
           !(entry->directory_mode & S_ISVTX) && !facts->misses->temp_name;
}

static const char *suspicion(const struct sighting *entry, const struct facts *facts)
{
    if (entry->is_in_procfs)
        return NULL;
    if (S_ISLNK(entry->mode) && entry->is_trusted && facts->strict_mode)
        return NULL;
    if (S_ISLNK(entry->mode))
        return "a symlink appeared under a name that was missing";
    if (entry->has_second_link)
        return "a hard link appeared under a name that was missing";
    if (!entry->is_trusted && entry->is_exposed && !is_shared_log(entry, facts))
        return "another user's file appeared under a name that was missing";
    return NULL;
}

/* The other half of an excuse is a wait for a child, or a minute, since the probe. */
static bool place_allows_excuse(const struct sighting *entry, const struct facts *facts)
{
    bool is_link = S_ISLNK(entry->mode) || entry->has_second_link;
    return !facts->set_id && !(entry->directory_mode & S_IWOTH) &&
           (!is_link || entry->belongs_to_directorys_owner);
}

static bool is_link_from_before(const struct sighting *entry, struct probe probe)
{
    bool was_seen = entry->mark && !(probe_link_bits(entry->mark) & ~probe.links);
    return S_ISLNK(entry->mode) && (was_seen || is_older(entry->changed, probe.time));
}

struct verdict appeared_judge(const struct facts *facts)
{
    if (facts->sighting_count == 0)
        return NO_OBJECTION;
    if (facts->misses->strict)
        return object("an entry appeared under a name that was missing", facts->sightings, facts);

    struct probe probe = facts->misses->earliest;
    bool must_dangle = false;
    for (int i = 0; i < facts->sighting_count; i++) {
        const struct sighting *entry = &facts->sightings[i];
        const char *reason = "the name is a symlink, and its target appeared";
        if (!must_dangle) {
            reason = suspicion(entry, facts);
            if (place_allows_excuse(entry, facts))
                probe = facts->misses->earliest_inexcusable;
        }
        if (!reason || probe.time == NEVER)
            break;
        if (!is_link_from_before(entry, probe))
            return object(reason, entry, facts);
        must_dangle |= entry->is_exposed || !entry->is_trusted;
    }
    return NO_OBJECTION;
}
