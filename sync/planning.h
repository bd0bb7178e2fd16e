#pragma once

#include "sync/catalog.h"
#include "sync/combine.h"
#include "sync/waves.h"

// From an object, its history and how it stands in the clusters: what each is to run, and what to report.
namespace kubefed::sync {

// Null for a revision that is lost.
using EditionLookup = std::function<EditionPtr(api::Revision)>;

// Brings the history up to the entry's edition and the news. `object` is the entry's, parsed. Returns why
// the object is not done even if every cluster is healthy, or nothing.
std::string Advance(History& history, Soak& soak, const Entry& entry, const api::Json& object,
                    std::span<const Standing> standings, const EditionLookup& edition_of, base::Instant now);

// The clusters that run a lost revision get no order.
[[nodiscard]] Orders OrdersOf(const History& history, const Entry& entry, const api::Json& object,
                              const EditionLookup& edition_of);

[[nodiscard]] Chorus ChorusOf(const History& history, const Entry& entry, std::span<const Standing> standings,
                              std::string holdup);

}  // namespace kubefed::sync
