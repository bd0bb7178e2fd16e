#include "sync/fleet_metrics.h"

#include "federation/auth/certificates.h"
#include "federation/client/tokens.h"
#include "sync/pacer.h"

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

base::Task<> WriteCopies(const Census& census, Pacer& pacer, base::Exposition& page) {
  std::vector<Tally> tallies(census.clusters.size());
  for (const Census::Row& row : census.rows) {
    for (const Census::Cell& cell : row.cells) ++tallies[cell.cluster].counts[cell.state];
    co_await pacer.Breathe();
  }
  page.Begin("kubefed_objects", "gauge", "Objects that are meant for members, or still have copies.");
  page.Add({}, static_cast<double>(census.rows.size()));
  page.Begin("kubefed_copies", "gauge", "Copies in a member, by state. A state with none has no series.");
  for (size_t i = 0; i < tallies.size(); ++i) {
    for (const auto& [state, count] : tallies[i].Named())
      page.Add({{"cluster", census.clusters[i]}, {"state", state}}, static_cast<double>(count));
    co_await pacer.Breathe();
  }
}

base::Task<> WriteExpiries(const Census& census, const Lanes& lanes, Pacer& pacer, base::Exposition& page) {
  page.Begin("kubefed_member_credential_expiry_timestamp_seconds", "gauge",
             "When the hub's token or certificate for the member ends.");
  for (const std::string& name : census.clusters) {
    co_await pacer.Breathe();
    const auto lane = lanes.find(name);
    if (lane == lanes.end() || !lane->second.Target()) continue;
    if (const auto expiry = ExpiryOf(*lane->second.Target()))
      page.Add({{"cluster", name}}, static_cast<double>(expiry->time_since_epoch().count()));
  }
}

}  // namespace

base::Task<> WriteFleetMetrics(const Fleet& fleet, const Lanes& lanes, Surveyor& surveyor,
                               base::Exposition& page) {
  const CensusPtr census = co_await surveyor.Latest();
  Pacer pacer(fleet.scheduler);
  co_await WriteCopies(*census, pacer, page);
  co_await WriteExpiries(*census, lanes, pacer, page);

  const auto by_member = [&](std::string_view family, std::string_view help, const auto& read) {
    page.Begin(family, "gauge", help);
    for (const auto& [name, lane] : lanes) page.Add({{"cluster", name}}, static_cast<double>(read(lane)));
  };
  by_member("kubefed_member_ready", "1 if the member answers and its watches are alive.",
            [](const Lane& lane) { return lane.GetHealth().readiness == Readiness::kClusterReady; });
  by_member("kubefed_member_paused", "1 if the member is paused.",
            [](const Lane& lane) { return lane.Cluster().paused; });
  by_member("kubefed_queue_depth", "Copies that wait for their turn, or are being worked on.",
            [](const Lane& lane) { return lane.Queue().Ready() + lane.Queue().Taken(); });
  by_member("kubefed_queue_delayed", "Copies that wait for a retry or another look.",
            [](const Lane& lane) { return lane.Queue().Delayed(); });
  page.Begin("kubefed_delivery_duration_seconds", "histogram",
             "From queueing a copy until its member has taken the write, with retries.");
  page.Add({}, fleet.delivery_times);
}

}  // namespace kubefed::sync
