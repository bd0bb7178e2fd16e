#pragma once

#include "sync/controllers/sources.h"
#include "sync/member/member_syncer.h"

namespace kubefed::sync {

// As MemberSyncer::StatusOf, but it also knows of an object's source.
[[nodiscard]] SyncStatus StatusIn(const MemberSyncer& syncer, const Sources& sources,
                                  const DesiredObject& desired, bool explain);

// One copy, with its share and wave.
[[nodiscard]] api::CopyStatus Describe(const DesiredObject& desired, const MemberSyncer& syncer,
                                       SyncStatus status);

// What the parameters below name, of all that the caller may get.
[[nodiscard]] std::vector<DesiredObjectPtr> AskedAbout(const DesiredState& desired_state,
                                                       const api::StringMap& query,
                                                       const std::function<bool(const api::Key&)>& may_get);

// Answers a request to api::kDeliveriesPath. Its parameters narrow what is asked about: `resource`,
// `namespace` and `name`, or a Helm `release` with its `namespace`.
base::Task<api::DeliveryReport> ReportDeliveries(const registry::Registry& registry, const Fleet& fleet,
                                                 const MemberSyncers& syncers, const Sources& sources,
                                                 api::StringMap query,
                                                 std::function<bool(const api::Key&)> may_get);

}  // namespace kubefed::sync
