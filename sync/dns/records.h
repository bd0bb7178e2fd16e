#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/schema/object.h"
#include "sync/dns/names.h"

namespace kubefed::dns {

// All that one name answers.
struct Record {
  std::string ns;  // The namespace that holds the name.
  int64_t ttl_seconds = 0;
  Addresses addresses;  // A and AAAA.
  std::string alias;    // A CNAME, in place of addresses.

  // The addresses, or the alias.
  [[nodiscard]] std::vector<std::string> Targets() const;
  // Ignores what is neither an address nor a name.
  void AddTarget(const std::string& target);

  bool operator==(const Record&) const = default;
};
using Records = std::map<std::string, Record>;

// What a provider holds.
struct Published {
  Records ours;
  // Those of ours that the hub has no note of, as after a restore.
  std::set<std::string> unknown;
  // Names that answer with someone else's records.
  std::set<std::string> foreign;
  // Names whose answer is not ours, and would change if a name below them had a record.
  std::set<std::string, std::less<>> closed;
  // That of the last hub to write here, if several hubs can.
  std::optional<int64_t> epoch;
  // Why ours may not be served yet.
  std::string pending;
};

struct Zone {
  std::string name;
  std::string federation;
  int64_t ttl_seconds = 0;
};

// A member.
struct Site {
  std::string region;
  std::vector<std::string> zones;
  bool draining = false;
};
using Sites = std::map<std::string, Site>;

enum class MemberAvailability {
  // The member is ready, and has ready endpoints behind the name.
  kServing,
  kDown,
  // Its state is not known yet, as after a restart.
  kUnknown,
};

// The way into one selected member.
struct MemberAddresses {
  std::string cluster;
  MemberAvailability health = MemberAvailability::kDown;
  Addresses addresses;
};

// One host of an Ingress, or with no host, a LoadBalancer Service.
struct Claim {
  api::Key key;
  std::string created;  // RFC 3339 in UTC, which sorts as text.
  std::string host;
  std::vector<MemberAddresses> member_addresses;
};

struct Refusal {
  api::Key key;
  std::string name;
  std::string why;
};

struct Plan {
  Records records;
  std::vector<Refusal> refusals;
  // As in Report.
  std::map<std::string, std::vector<std::string>> lingering;
  std::set<std::string> strays;
};

// What the zone should hold of ours. A name that nobody serves, or that is unknown, keeps what is published
// for it.
[[nodiscard]] Plan ComputeRecords(const Zone& zone, const Sites& sites, const std::vector<Claim>& claims,
                                  const Published& published);

// The records to write to get from one to the other. One with no target is a removal.
[[nodiscard]] Records Changes(const Records& from, const Records& to);

}  // namespace kubefed::dns
