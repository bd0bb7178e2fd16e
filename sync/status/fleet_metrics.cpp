#include "sync/status/fleet_metrics.h"

#include "federation/auth/certificates.h"
#include "federation/client/tokens.h"
#include "sync/status/pacer.h"

namespace kubefed::sync {
namespace {

std::optional<base::WallTime> ExpiryOf(const client::Endpoint& endpoint) {
  if (const auto claims = client::ClaimsOf(endpoint.token)) return claims->expires;
  if (endpoint.certificate.empty()) return std::nullopt;
  try {
    return auth::ValidityOf(endpoint.certificate).not_after;
  } catch (const std::runtime_error&) {
    // The member's readiness reports a certificate that cannot be read.
    return std::nullopt;
  }
}

base::Task<> WriteCopies(const StatusSnapshot& snapshot, Pacer& pacer, base::Exposition& page) {
  std::vector<StateCounts> tallies(snapshot.clusters.size());
  for (const StatusSnapshot::Row& row : snapshot.rows) {
    for (const StatusSnapshot::Cell& cell : row.cells) ++tallies[cell.cluster].counts[cell.state];
    co_await pacer.Yield();
  }
  page.Begin("kubefed_objects", "gauge", "Objects that are meant for members, or still have copies.");
  page.Add({}, static_cast<double>(snapshot.rows.size()));
  page.Begin("kubefed_copies", "gauge", "Copies in a member, by state. A state with none has no series.");
  for (size_t i = 0; i < tallies.size(); ++i) {
    for (const auto& [state, count] : tallies[i].Named())
      page.Add({{"cluster", snapshot.clusters[i]}, {"state", state}}, static_cast<double>(count));
    co_await pacer.Yield();
  }
}

base::Task<> WriteExpiries(const StatusSnapshot& snapshot, const MemberSyncers& syncers, Pacer& pacer,
                           base::Exposition& page) {
  page.Begin("kubefed_member_credential_expiry_timestamp_seconds", "gauge",
             "When the hub's token or certificate for the member ends.");
  for (const std::string& name : snapshot.clusters) {
    co_await pacer.Yield();
    const auto syncer = syncers.find(name);
    if (syncer == syncers.end() || !syncer->second.Target()) continue;
    if (const auto expiry = ExpiryOf(*syncer->second.Target()))
      page.Add({{"cluster", name}}, static_cast<double>(expiry->time_since_epoch().count()));
  }
}

}  // namespace

base::Task<> WriteFleetMetrics(const Fleet& fleet, const MemberSyncers& syncers,
                               StatusSnapshotter& snapshotter, base::Exposition& page) {
  const StatusSnapshotPtr snapshot = co_await snapshotter.Latest();
  Pacer pacer(fleet.clock);
  co_await WriteCopies(*snapshot, pacer, page);
  co_await WriteExpiries(*snapshot, syncers, pacer, page);

  const auto by_member = [&](std::string_view family, std::string_view help, const auto& read) {
    page.Begin(family, "gauge", help);
    for (const auto& [name, syncer] : syncers)
      page.Add({{"cluster", name}}, static_cast<double>(read(syncer)));
  };
  by_member(
      "kubefed_member_ready", "1 if the member answers and its watches are alive.",
      [](const MemberSyncer& syncer) { return syncer.GetHealth().readiness == Readiness::kClusterReady; });
  by_member("kubefed_member_paused", "1 if the member is paused.",
            [](const MemberSyncer& syncer) { return syncer.Cluster().paused; });
  by_member("kubefed_queue_depth", "Copies that wait for their turn, or are being worked on.",
            [](const MemberSyncer& syncer) { return syncer.GetQueueDepth().active; });
  by_member("kubefed_queue_delayed", "Copies that wait for a retry or another look.",
            [](const MemberSyncer& syncer) { return syncer.GetQueueDepth().delayed; });
  page.Begin("kubefed_delivery_duration_seconds", "histogram",
             "From queueing a copy until its member has taken the write, with retries.");
  page.Add({}, fleet.delivery_times);
}

}  // namespace kubefed::sync
