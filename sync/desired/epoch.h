#pragma once

#include <set>

#include "federation/api/json/reflect.h"
#include "federation/registry/registry.h"

// What a hub must remember of having been restored from a backup.
namespace kubefed::sync {

struct Epoch {
  // The highest of its Clusters' epochs. Zero for a hub that was never restored.
  int64_t value = 0;
  // False from a restore until a member is resumed. Until then it may be only a drill, and it leaves DNS
  // alone.
  bool resumed = true;
  bool operator==(const Epoch&) const = default;
};
BOOST_DESCRIBE_STRUCT(Epoch, (), (value, resumed))

inline constexpr std::string_view kEpochRecord = "epoch";
[[nodiscard]] Epoch ReadEpoch(const registry::Registry& registry);
// An epoch above `latest`. It is the time where possible, so that it is also above any that the hub has not
// seen.
[[nodiscard]] int64_t NextEpoch(int64_t latest, base::Clock& clock);

// The copies in one member that only the backup's selectors and labels exclude. Someone may have changed
// those after the backup, so these copies are not deleted.
struct UnconfirmedCopies {
  // Until the member has been resumed and listed, it is any copy that the hub has not wanted since it
  // started.
  bool unlisted = false;
  // After that, the copies of the objects with these UIDs.
  std::set<std::string> uids;
  bool operator==(const UnconfirmedCopies&) const = default;
};

[[nodiscard]] std::string UnconfirmedCopiesRecord(std::string_view cluster_uid);
// Empty if there are none, so that no record is stored.
[[nodiscard]] std::optional<std::string> Encode(const UnconfirmedCopies& copies);
[[nodiscard]] UnconfirmedCopies ReadUnconfirmedCopies(const registry::Registry& registry,
                                                      std::string_view cluster_uid);

// For the store of a backup, before any hub runs on it: pauses every member, and begins a new epoch. Returns
// the number of members.
base::Task<size_t> MarkRestored(registry::Registry& registry, base::Clock& clock);

}  // namespace kubefed::sync
